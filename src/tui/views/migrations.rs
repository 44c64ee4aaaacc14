//! The Migrations view: where a target's threads ran and how they moved, or each CPU's traffic.

use std::collections::BTreeMap;

use super::effects;
use super::figures::{self, cpu_column, cpu_name, plain};
use super::series::{self, Layout, Panel};
use crate::model::{CpuFigures, Frame, ProcessFigures};
use crate::sample::{SLOTS, Slot};
use crate::text::{count, nanoseconds, percent, scaled, whole};
use crate::tui::app::App;
use crate::tui::draw::{Column, Ink, Page, Point, Table, width_of};

const MOST_ROUTES: usize = 24;

pub fn draw(page: &mut Page, app: &App) {
    let frame = app.timeline.frame();
    let Some(process) = &frame.process else { return draw_machine(page, app) };
    if process.lanes.is_some() {
        draw_timeline(page, app, process);
        draw_routes(page, app, process);
    } else {
        page.heading("timeline", "");
        page.paragraph("Context-switch records are off, so single migrations are not seen. The m key turns them on.", Ink::MUTED);
    }
    effects::draw(page, frame, process, app.timeline.board().cpus.len());
}

fn draw_machine(page: &mut Page, app: &App) {
    type Quantity = fn(&CpuFigures) -> Option<f32>;
    let frame = app.timeline.frame();
    let quantities: [(&str, Quantity); 2] =
        [("migrations", |cpu| cpu.migrations), ("switches", |cpu| cpu.switches)];
    if frame.interval_ns > 0 && frame.cpus.iter().all(|cpu| cpu.migrations.is_none()) {
        page.heading("migrations", "");
        page.paragraph("The machine's migrations cannot be counted. The p key chooses a process, whose own can.", Ink::PLAIN);
        return series::draw_refusals(page, frame);
    }
    let cpus = frame.cpus.len();
    if cpus < page.rows_left() / 2 {
        let mut columns = vec![cpu_column(frame)];
        for (hue, (name, quantity)) in quantities.into_iter().enumerate() {
            let recent = app.timeline.frames().take(60).flat_map(|frame| &frame.cpus);
            let peak = recent.filter_map(quantity).fold(1.0, f32::max);
            columns.push(Column::drawn(
                name,
                8,
                page.width().saturating_sub(42) / 2,
                1,
                move |pen, cpu| {
                    quantity(&frame.cpus[cpu])
                        .into_iter()
                        .for_each(|rate| pen.gauge(rate / peak, Some(Ink::shade(hue + 2, 2))));
                },
            ));
            columns.push(Column::number("/s", 6, 0, move |cpu| {
                plain(quantity(&frame.cpus[cpu]).map(|rate| scaled(rate, "")))
            }));
        }
        Table::new(page, columns).titles(page, true).rows(page, cpus);
    }
    let layout = Layout::fit(cpus, (page.rows_left() / 2).saturating_sub(1), page.width());
    for (hue, (name, quantity)) in (2..).zip(quantities) {
        let sum = frame.cpus.iter().filter_map(quantity).reduce(|sum, rate| sum + rate);
        let points = |frame: &Frame, points: &mut Vec<Point>| {
            points
                .extend(frame.cpus.iter().map(|cpu| quantity(cpu).map_or(Point::Gap, Point::Value)))
        };
        let figure = |cpu: usize| {
            plain(frame.cpus.get(cpu).map_or(sum, quantity).map(|rate| scaled(rate, "")))
        };
        Panel { timeline: &app.timeline, layout, hue, points: &points, figure: &figure }.draw(
            page,
            &|pen, top| {
                pen.label(name, Ink::title(hue)).end_label(
                    &format!("all {}", plain(sum.map(|sum| scaled(sum, "/s"))).0),
                    Ink::PLAIN,
                );
                pen.end_label(&format!("top {}", scaled(top, "")), Ink::MUTED)
                    .text(if hue == 2 { "arriving; p follows a process " } else { "" }, Ink::MUTED);
            },
        );
    }
}

/// A CPU's slots, newest first, each with the mark of its frame.
fn slots(app: &App, cpu: usize) -> impl Iterator<Item = (Option<&Slot>, Option<Point>)> {
    app.timeline.frames().flat_map(move |frame| {
        let lane = frame
            .process
            .as_ref()
            .and_then(|process| process.lanes.as_ref())
            .map(|lanes| &lanes[cpu]);
        (0..SLOTS).rev().map(move |slot| {
            (
                lane.and_then(|lane| lane.slots[slot].as_ref()),
                figures::mark(frame).filter(|_| slot == 0),
            )
        })
    })
}

fn draw_timeline(page: &mut Page, app: &App, process: &ProcessFigures) {
    let (frame, board) = (app.timeline.frame(), app.timeline.board());
    let length = usize::from(page.width().saturating_sub(4));
    let visible = |cpu| slots(app, cpu).take(length).filter_map(|(slot, _)| slot);
    // With very many CPUs, only those that the target has been on get a lane.
    let lanes: Vec<_> = (0..frame.cpus.len())
        .filter(|&cpu| frame.cpus.len() <= 16 || visible(cpu).next().is_some())
        .collect();
    let mut names = BTreeMap::new();
    for slot in lanes.iter().flat_map(|&cpu| visible(cpu)) {
        names.entry(slot.tid).or_insert(&slot.name);
    }
    let tids: Vec<u32> = names.keys().copied().collect();
    let rank = |tid: u32| tids.binary_search(&tid).unwrap_or(0);
    let letter = |rank: usize| if rank < 26 { char::from(b'a' + rank as u8) } else { '*' };
    if let Some(mut pen) = page.rule() {
        pen.label("timeline", Ink::STRONG);
        let off = process.off_cpu_ns as f32 / process.followed_ns.max(1) as f32;
        pen.end_label(
            &format!(
                "off CPU {}, longest gap {}",
                percent(off),
                nanoseconds(process.longest_off_ns)
            ),
            Ink::PLAIN,
        );
        pen.text(&format!("{} a cell ", nanoseconds(frame.pace_ns / SLOTS as u64)), Ink::MUTED);
    }
    for (position, &cpu) in lanes.iter().enumerate() {
        let cluster = |cpu: usize| board.cluster_of(frame.setup.cpus[cpu]);
        if position > 0
            && cluster(lanes[position - 1]) != cluster(cpu)
            && let Some(mut pen) = page.line()
        {
            pen.skip(4).fill('·', Ink::MUTED).text("another cluster ", Ink::MUTED);
        }
        let Some(mut pen) = page.line() else { continue };
        let earlier =
            slots(app, cpu).skip(1).map(|(slot, _)| slot.map(|slot| slot.tid)).chain([None]);
        pen.right(&cpu_name(frame, cpu), 3, Ink::MUTED).skip(1).strip(
            slots(app, cpu).zip(earlier).map(|cell| match cell {
                ((_, Some(Point::Mark(mark))), _) => (mark, Ink::FLASH),
                ((None, _), _) => (' ', Ink::PLAIN),
                // Each run begins with its thread's letter, so colour is not all that tells them apart.
                ((Some(slot), _), before) if tids.len() > 1 && before != Some(slot.tid) => {
                    (letter(rank(slot.tid)), Ink::title(rank(slot.tid)))
                }
                ((Some(slot), _), _) => (
                    ['▁', '▂', '▃', '▄', '▅', '▆', '▇'][usize::from(slot.percent.min(100) / 15)],
                    Ink::shade(rank(slot.tid), 2),
                ),
            }),
        );
    }
    if let Some(mut pen) = page.line() {
        pen.skip(4);
        for (rank, (&tid, name)) in names.iter().enumerate() {
            let text = format!(" {name}[{tid}]  ");
            if width_of(&text) >= pen.room() {
                pen.text("…", Ink::MUTED);
                break;
            }
            pen.text(
                if tids.len() > 1 { letter(rank) } else { '▇' }.encode_utf8(&mut [0; 4]),
                Ink::title(rank),
            )
            .text(&text, Ink::MUTED);
        }
    }
}

fn draw_routes(page: &mut Page, app: &App, process: &ProcessFigures) {
    let board = app.timeline.board();
    let mut routes: Vec<_> = process.routes.iter().collect();
    routes.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let crosses = |(from, to): &(u32, u32)| board.cluster_of(*from) != board.cluster_of(*to);
    let sum = |only_crossing: bool| {
        let counted = routes.iter().filter(|(route, _)| !only_crossing || crosses(route));
        counted.fold(0u64, |sum, (_, count)| sum.saturating_add(**count))
    };
    if let Some(mut pen) = page.rule() {
        pen.label("migrations", Ink::STRONG)
            .text(&whole(sum(false)), Ink::PLAIN)
            .text(" ", Ink::PLAIN);
        if process.lost_records > 0 {
            pen.end_label(
                &format!("and more: {} records lost", count(process.lost_records)),
                Ink::TROUBLE,
            );
        }
        if process.went_unrecorded {
            pen.end_label("not counting the time with records off", Ink::WARNING);
        }
        if sum(true) > 0 {
            pen.end_label(&format!("* {} between clusters", count(sum(true))), Ink::WARNING);
        }
    }
    const ENTRY_WIDTH: u16 = 18;
    for line in routes[..routes.len().min(MOST_ROUTES)]
        .chunks(usize::from(page.width() / ENTRY_WIDTH).max(1))
    {
        let Some(mut pen) = page.line() else { continue };
        for (route, moves) in line {
            let mut entry = pen.take(ENTRY_WIDTH);
            entry
                .right(&whole(route.0.into()), 3, Ink::MUTED)
                .text(" → ", Ink::MUTED)
                .text(&whole(route.1.into()), Ink::MUTED);
            entry
                .text(if crosses(route) { "*" } else { " " }, Ink::WARNING)
                .skip(1)
                .text(&count(**moves), Ink::PLAIN);
        }
    }
    if routes.len() > MOST_ROUTES {
        page.paragraph(&format!("and {} rarer routes", routes.len() - MOST_ROUTES), Ink::MUTED);
    }
}
