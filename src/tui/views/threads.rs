//! The Threads view: which thread did the work, and which one misses.

use super::figures::{self, number, open_series, plain, ratios};
use crate::model::Thread;
use crate::text::{nanoseconds, whole};
use crate::tui::app::App;
use crate::tui::draw::{Column, Ink, Page, Table};

pub fn draw(page: &mut Page, app: &App) {
    let frame = app.timeline.frame();
    let Some(process) = &frame.process else {
        page.heading("threads", "");
        return page.paragraph("The p key chooses a process, and this table then shows the counts of each of its threads.", Ink::PLAIN);
    };
    let sorted_by = app.sort.checked_sub(1).and_then(|column| open_series(frame).nth(column));
    let weight = |thread: &Thread| match sorted_by {
        Some((index, _)) => thread.work.count(index).map_or(-1.0, |count| count.value),
        None => thread.work.cpu_ns as f32,
    };
    let mut threads: Vec<_> = process.threads.iter().collect();
    threads.sort_by(|a, b| weight(b.1).total_cmp(&weight(a.1)));
    let sort_name = sorted_by.map_or("CPU time", |(_, series)| &series.event.name);
    page.heading("threads", &format!("{} have run; totals, sorted by {sort_name}", threads.len()));
    if threads.iter().any(|(_, thread)| thread.has_offspring) {
        page.paragraph(
            "+ includes threads that it started later; Enter counts them apart from now.",
            Ink::MUTED,
        );
    }
    let threads = &threads;
    let mut columns = vec![
        Column::number("TID", 7, 1, |row| (whole((*threads[row].0).into()), Ink::MUTED)),
        Column::drawn("name", 9, 7, 0, |pen, row| {
            let thread = threads[row].1;
            let mark = if thread.has_offspring { "+" } else { " " };
            pen.text(mark, Ink::WARNING).fitted(&thread.name, Ink::PLAIN);
        }),
        Column::number("CPU time", 8, u8::from(sorted_by.is_some()) * 2, |row| {
            plain(Some(nanoseconds(threads[row].1.work.cpu_ns)))
        }),
    ];
    for (index, series) in open_series(frame) {
        let rank = if sorted_by.is_some_and(|(sorted, _)| sorted == index) { 0 } else { 3 };
        columns.push(Column::number(&series.event.name, 7, rank, move |row| {
            figures::total(series, threads[row].1.work.count(index))
        }));
    }
    columns.extend(ratios(frame).map(|ratio| {
        Column::number(&ratio.label, 5, 2, |row| {
            number(threads[row].1.work.ratio(&frame.setup, ratio))
        })
    }));
    Table::new(page, columns).titles(page, false).rows(page, threads.len());
}
