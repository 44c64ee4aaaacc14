//! The Wraps view: computed 32-bit registers, beside what the PMU was measured to do.

use super::figures::{self, cpu_column, marked, missing, open_series, plain};
use super::{overflows, series};
use crate::model::wraps::{Register, drift, events_per_tick};
use crate::model::{Figure, Frame};
use crate::sample::DividerBit;
use crate::text::{count, duration, nanoseconds, scaled};
use crate::tui::app::App;
use crate::tui::draw::{Chart, Column, Ink, Page, Point, Table};

/// The safe gap allows for the fastest rate in this many intervals.
const RECENT: usize = 60;

pub fn draw(page: &mut Page, app: &App) {
    let frame = app.timeline.frame();
    overflows::draw(page, app);
    let hardware =
        || open_series(frame).enumerate().filter(|(_, (_, series))| series.is_hardware());
    if hardware().next().is_none() {
        page.heading("registers", "");
        page.paragraph("No hardware event is being counted, so no register fills or wraps. The o key arms real overflows, on a software event too.", Ink::PLAIN);
        return series::draw_refusals(page, frame);
    }
    for (position, (hue, (index, _))) in hardware().enumerate() {
        if !page.skips(2 + frame.cpus.len()) {
            draw_registers(page, app, index, hue, position == 0);
        }
    }
    page.heading("how to read this", "");
    page.paragraph(
        "Each register is computed: 32 bits, zero when counting began. Read a raw one within the safe gap, or lose a wrap. \
         irqs and PMCR.D are measured. Writing the PMU's registers yourself corrupts perf's counts.",
        Ink::MUTED,
    );
}

fn draw_registers(page: &mut Page, app: &App, index: usize, hue: usize, with_pmu: bool) {
    let frame = app.timeline.frame();
    let (series, cells) = (&frame.setup.series[index], frame.row(index));
    let per_tick = events_per_tick(series, app.divided);
    if let Some(mut pen) = page.rule() {
        series::title(&mut pen, series, hue);
        pen.text(if per_tick > 1 { "/64, computed " } else { "computed " }, Ink::MUTED);
        pen.end_label(&jump(frame, index, per_tick).unwrap_or_default(), Ink::PLAIN);
    }
    let register = move |cpu: usize| Register::of(&cells[cpu], per_tick);
    let timed = move |cpu: usize, seconds: Option<f32>| {
        marked(
            seconds.zip(cells[cpu].figure()).map(|(value, rate)| Figure { value, ..rate }),
            duration,
        )
    };
    let past = move |cpu: usize| {
        app.timeline.frames().map(move |earlier| {
            series::position_in(earlier, &frame.setup, index).map(|index| &earlier.row(index)[cpu])
        })
    };
    let mut columns = vec![
        cpu_column(frame),
        Column::drawn("register", 8, page.width().saturating_sub(76) / 4, 1, move |pen, cpu| {
            if cells[cpu].lifetime > 0 || cells[cpu].rate.is_some() {
                pen.gauge(register(cpu).fill, Some(Ink::shade(hue, 2)));
            }
        }),
        Column::number("wraps", 5, 1, move |cpu| match register(cpu) {
            Register { wrapped: true, wraps, .. } => {
                (compact_str::CompactString::const_new("▼") + &*count(wraps), Ink::FLASH)
            }
            _ if cells[cpu].lifetime == 0 && cells[cpu].rate.is_none() => missing(),
            Register { wraps, .. } => plain(Some(count(wraps))),
        }),
        Column::number("ticks/s", 7, 1, move |cpu| figures::rate(series, &cells[cpu], per_tick)),
        Column::number("next", 8, 3, move |cpu| timed(cpu, register(cpu).seconds_to_wrap())),
        Column::number("period", 8, 2, move |cpu| timed(cpu, register(cpu).period())),
        Column::number("safe gap", 8, 4, move |cpu| {
            let periods =
                past(cpu).take(RECENT).filter_map(|cell| Register::of(cell?, per_tick).period());
            timed(cpu, periods.reduce(f32::min).map(|shortest| shortest / 2.0))
        }),
    ];
    // Every table keeps the columns, so that they line up.
    let title = |title| if with_pmu { title } else { "" };
    columns.push(Column::number(title("irqs"), 4, 3, move |cpu| {
        match frame.cpus[cpu].interrupts {
            _ if !with_pmu => ("".into(), Ink::PLAIN),
            None => ("none".into(), Ink::MUTED),
            interrupts => plain(interrupts.map(count)),
        }
    }));
    if frame.cpus.iter().any(|cpu| cpu.divider.is_some()) {
        columns.push(Column::number(title("PMCR.D"), 6, 2, move |cpu| {
            match frame.cpus[cpu].divider {
                _ if !with_pmu => ("".into(), Ink::PLAIN),
                Some(DividerBit::Off) => ("off".into(), Ink::PLAIN),
                Some(DividerBit::On) => ("on".into(), Ink::WARNING),
                Some(DividerBit::Likely) => ("likely".into(), Ink::WARNING),
                Some(DividerBit::Changed) => ("moved".into(), Ink::TROUBLE),
                None => missing(),
            }
        }));
    }
    columns.push(Column::drawn("history", 7, u16::MAX, 5, move |pen, cpu| {
        let chart = Chart::new(1, pen.room().into(), past(cpu), |cell, points| {
            points.extend(cell.map(|cell| match Register::of(cell, per_tick) {
                Register { wrapped: true, .. } => Point::Mark('▼'),
                Register { fill, ticks_per_second: Some(_), .. } => Point::Value(fill),
                _ => figures::point(cell),
            }));
        });
        chart.with_top(1.0).draw_row(pen, 0, 0, 1, hue);
    }));
    let table = Table::new(page, columns).titles(page, false);
    table.rows(page, cells.len());
    if per_tick > 1 {
        let clock = frame.cpus.iter().find_map(|cpu| cpu.clock);
        let tick = clock.map_or(String::new(), |clock| {
            format!(
                ", {} at {}",
                duration(per_tick as f32 / clock.value),
                scaled(clock.value, "Hz")
            )
        });
        page.paragraph(&format!("resolution: one tick is {per_tick} cycles{tick}"), Ink::MUTED);
    }
}

/// The jump that a program sees if it reads the raw register.
fn jump(frame: &Frame, index: usize, per_tick: u64) -> Option<String> {
    let Some(process) = &frame.process else {
        return Some(format!("CPUs {} ticks apart", count(drift(frame.row(index), per_tick)?)));
    };
    let gap = nanoseconds(process.longest_off_ns);
    let rates = process.on_cpu.iter().filter_map(|tally| tally.rate(index));
    let rate = rates.map(|rate| rate.value).reduce(f32::max).filter(|_| process.followed_ns > 0)?;
    let ticks = rate * process.longest_off_ns as f32 / 1e9 / per_tick as f32;
    Some(format!("longest gap {gap}: ~{} ticks", count(ticks as u64)))
}
