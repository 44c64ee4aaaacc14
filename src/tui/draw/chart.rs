//! Sparklines, one for each CPU on a shared scale.

use compact_str::CompactString;

use super::page::Page;
use super::pen::{Pen, width_of};
use super::table::Text;
use super::theme::Ink;

const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// A CPU's number and its figure.
const LABEL_WIDTH: u16 = 13;
/// A label and a sparkline worth looking at; below that, labels are squeezed.
const ROOMY: u16 = 24;
const NARROWEST: u16 = 19;
const TALLEST: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Point {
    /// No reading, which is never drawn as zero.
    Gap,
    Doubt,
    Value(f32),
    /// Something happened here.
    Mark(char),
}

/// How a number of sparklines is laid out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub columns: usize,
    /// Of each sparkline.
    pub height: usize,
}

impl Shape {
    /// The roomiest layout of `count` sparklines in so many rows, if there is one.
    pub fn fit(count: usize, rows: usize, width: u16) -> Option<Self> {
        let most_columns = usize::from(width / NARROWEST);
        let columns = (1..=most_columns).find(|&columns| count.div_ceil(columns) <= rows)?;
        Some(Self { columns, height: (rows / count.div_ceil(columns).max(1)).min(TALLEST) })
    }

    /// The layout that takes the fewest rows.
    pub fn densest(count: usize, width: u16) -> Self {
        let rows = count.div_ceil(usize::from(width / NARROWEST).max(1));
        Self { columns: count.div_ceil(rows.max(1)).max(1), height: 1 }
    }

    pub fn rows(self, count: usize) -> usize {
        count.div_ceil(self.columns) * self.height
    }

    /// How many points each sparkline shows.
    pub fn points(self, width: u16) -> usize {
        self.column_width(width).saturating_sub(LABEL_WIDTH - 2 * self.squeeze(width)).into()
    }

    /// How much narrower both a name and a figure are.
    fn squeeze(self, width: u16) -> u16 {
        (self.columns > 1 && self.column_width(width) < ROOMY).into()
    }

    fn column_width(self, width: u16) -> u16 {
        (width + 2) / self.columns as u16 - 2.min((width + 2) / self.columns as u16)
    }
}

/// Some sparklines' points, and the scale that they share.
pub struct Chart {
    lines: usize,
    /// Newest first; for each moment, a point for every line.
    points: Vec<Point>,
    pub top: f32,
}

impl Chart {
    /// `moments` go back in time, and `add` appends a point for every line.
    pub fn new<M>(
        lines: usize,
        length: usize,
        moments: impl Iterator<Item = M>,
        mut add: impl FnMut(M, &mut Vec<Point>),
    ) -> Self {
        let mut points = Vec::with_capacity(lines * length);
        for (index, moment) in moments.take(length).enumerate() {
            add(moment, &mut points);
            points.resize(lines * (index + 1), Point::Gap);
        }
        let peak = points.iter().fold(0.0, |peak, point| match *point {
            Point::Value(value) if value > peak => value,
            _ => peak,
        });
        Self { lines, points, top: round_up(peak) }
    }

    pub fn with_top(self, top: f32) -> Self {
        Self { top, ..self }
    }

    /// One row of a line that is `height` rows tall; row 0 is its foot.
    pub fn draw_row(&self, pen: &mut Pen, line: usize, row: usize, height: usize, hue: usize) {
        // The top eighth stays empty, so that full lines do not merge into one slab.
        let eighths = height * 8 - 1;
        let per_unit = eighths as f32 / self.top;
        let ink = Ink::shade(hue, if height == 1 { 2 } else { (row * 3 + 2) / height }.min(2));
        pen.strip(self.points.iter().skip(line).step_by(self.lines.max(1)).map(
            |point| match *point {
                Point::Value(value) if value > 0.0 => {
                    let level = ((value * per_unit + 0.5) as usize).clamp(1, eighths);
                    (BARS[level.saturating_sub(row * 8).min(8)], ink)
                }
                Point::Mark(_) if row > 0 => ('┊', Ink::WARNING),
                _ if row > 0 => (' ', ink),
                Point::Value(_) => (BARS[1], Ink::MUTED),
                Point::Gap => (' ', ink),
                Point::Doubt => ('?', Ink::TROUBLE),
                Point::Mark(mark) => (mark, Ink::WARNING),
            },
        ));
    }

    /// Every line, each beside its name and its figure.
    pub fn draw(
        &self,
        page: &mut Page,
        shape: Shape,
        hue: usize,
        label: &dyn Fn(usize) -> (CompactString, Text),
    ) {
        let (rows, width) = (self.lines.div_ceil(shape.columns), shape.column_width(page.width()));
        let squeeze = shape.squeeze(page.width());
        for (place, row) in
            (0..rows).flat_map(|place| (0..shape.height).rev().map(move |row| (place, row)))
        {
            let Some(mut pen) = page.line() else { continue };
            for line in (place..self.lines).step_by(rows) {
                let mut column = pen.take(width);
                self.draw_row(
                    column.peek().skip(LABEL_WIDTH - 2 * squeeze),
                    line,
                    row,
                    shape.height,
                    hue,
                );
                if row == 0 {
                    let (name, (figure, ink)) = label(line);
                    // A long figure, such as a state's name, covers the oldest points.
                    let figure_width = width_of(&figure).max(LABEL_WIDTH - 5 - squeeze);
                    column
                        .right(&name, width_of(&name).max(3 - squeeze), Ink::MUTED)
                        .skip(1)
                        .right(&figure, figure_width, ink)
                        .text(" ", Ink::PLAIN);
                }
                pen.skip(2);
            }
        }
    }

    /// The newest point of every line, side by side: for more CPUs than there are rows.
    pub fn draw_heat_strip(&self, page: &mut Page, ids: &[u32], hue: usize) {
        let (per_row, cell_width) = heat_strip_layout(self.lines, page.width());
        for (points, ids) in self.points[..self.lines.min(self.points.len())]
            .chunks(per_row)
            .zip(ids.chunks(per_row))
        {
            let Some(mut pen) = page.line() else { continue };
            let range = compact_str::format_compact!("{}-{}", ids[0], ids[ids.len() - 1]);
            pen.right(&range, LABEL_WIDTH - 4, Ink::MUTED).skip(1);
            for point in points {
                let (bar, ink) = match *point {
                    Point::Value(value) if value > 0.0 => {
                        let level = ((value / self.top * 7.0 + 0.5) as usize).clamp(1, 7);
                        (BARS[level], Ink::shade(hue, level / 3))
                    }
                    Point::Value(_) => (BARS[1], Ink::MUTED),
                    Point::Doubt => ('?', Ink::TROUBLE),
                    _ => (' ', Ink::PLAIN),
                };
                pen.take(cell_width).fill(bar, ink);
            }
        }
    }
}

pub fn heat_strip_rows(count: usize, width: u16) -> usize {
    count.div_ceil(heat_strip_layout(count, width).0)
}

/// How many CPUs go on a row, in whole eights where they can, and how wide each is.
fn heat_strip_layout(count: usize, width: u16) -> (usize, u16) {
    let room = usize::from(width.saturating_sub(LABEL_WIDTH - 3)).max(1);
    let per_row = if count <= room || room < 8 { count.clamp(1, room) } else { room / 8 * 8 };
    (per_row, (room / per_row) as u16)
}

/// The next round number. A peak a hair above one keeps it, as 1.001 GHz should.
fn round_up(peak: f32) -> f32 {
    let mut decade = 1.0;
    while decade * 10.3 < peak && decade < 1e30 {
        decade *= 10.0;
    }
    [1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.5]
        .map(|step| step * decade)
        .into_iter()
        .find(|top| top * 1.03 >= peak)
        .unwrap_or(decade * 10.0)
}
