//! A table that drops its least important columns as the screen narrows.

use compact_str::CompactString;

use super::page::Page;
use super::pen::{Pen, width_of};
use super::theme::Ink;

pub type Text = (CompactString, Ink);

type DrawRow<'a> = dyn Fn(&mut Pen, usize) + 'a;

const GAP: u16 = 2;

pub struct Column<'a> {
    title: &'a str,
    width: u16,
    /// How much wider it may grow.
    stretch: u16,
    /// Columns of the highest rank are dropped first, and of those the last.
    rank: u8,
    is_number: bool,
    draw: Box<DrawRow<'a>>,
}

impl<'a> Column<'a> {
    pub fn number(title: &'a str, width: u16, rank: u8, text: impl Fn(usize) -> Text + 'a) -> Self {
        let draw = move |pen: &mut Pen, row| {
            let (text, ink) = text(row);
            pen.right(&text, pen.room(), ink);
        };
        Self { is_number: true, ..Self::drawn(title, width, 0, rank, draw) }
    }

    pub fn words(
        title: &'a str,
        width: u16,
        rank: u8,
        text: impl Fn(usize) -> String + 'a,
    ) -> Self {
        Self::drawn(title, width, 0, rank, move |pen, row| {
            pen.fitted(&text(row), Ink::PLAIN);
        })
    }

    pub fn drawn(
        title: &'a str,
        width: u16,
        stretch: u16,
        rank: u8,
        draw: impl Fn(&mut Pen, usize) + 'a,
    ) -> Self {
        Self {
            title,
            width: width.max(width_of(title).min(14)),
            stretch,
            rank,
            is_number: false,
            draw: Box::new(draw),
        }
    }
}

pub struct Table<'a> {
    columns: Vec<Column<'a>>,
    gap: u16,
}

impl<'a> Table<'a> {
    pub fn new(page: &Page, mut columns: Vec<Column<'a>>) -> Self {
        let width = usize::from(page.width());
        let gap = if width < 56 { 1 } else { GAP };
        let needed = |columns: &[Column]| {
            columns
                .iter()
                .map(|column| usize::from(column.width + gap))
                .sum::<usize>()
                .saturating_sub(gap.into())
        };
        while needed(&columns) > width && columns.len() > 1 {
            let least_wanted = columns.iter().enumerate().max_by_key(|(_, column)| column.rank);
            columns.remove(least_wanted.map_or(0, |(index, _)| index));
        }
        let mut spare = width.saturating_sub(needed(&columns)) as u16;
        for column in &mut columns {
            let more = column.stretch.min(spare);
            column.width += more;
            spare -= more;
        }
        Self { columns, gap }
    }

    /// The titles, on a rule or on a line of their own.
    pub fn titles(self, page: &mut Page, on_rule: bool) -> Self {
        let Some(mut pen) = (if on_rule { page.rule() } else { page.line() }) else { return self };
        if on_rule {
            pen.text(" ", Ink::PLAIN);
        }
        for (index, column) in self.columns.iter().enumerate() {
            let title = width_of(column.title).min(column.width);
            let before = if column.is_number { column.width - title } else { 0 };
            // On a rule each title needs a space before it, which may lie in the gap.
            let space = if title == 0 { "" } else { " " };
            if index == 0 {
                pen.skip(before);
            } else {
                pen.skip(before + self.gap - 1).take(1).text(space, Ink::PLAIN);
            }
            pen.take(title).fitted(column.title, Ink::MUTED);
            pen.peek().text(space, Ink::PLAIN);
            pen.skip(column.width - before - title);
        }
        self
    }

    pub fn row(&self, page: &mut Page, row: usize) {
        let Some(mut pen) = page.line() else { return };
        for column in &self.columns {
            (column.draw)(&mut pen.take(column.width), row);
            pen.skip(self.gap);
        }
    }

    pub fn rows(&self, page: &mut Page, count: usize) {
        (0..count).for_each(|row| self.row(page, row));
    }
}
