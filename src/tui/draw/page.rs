//! A view's rows, of which a window is on the screen, inside a frame.

use ratatui::layout::Rect;
use ratatui::symbols::line;

use super::canvas::Canvas;
use super::pen::Pen;
use super::theme::Ink;

pub struct Page<'a> {
    canvas: &'a mut Canvas,
    /// The window, with the frame's sides but not its foot.
    area: Rect,
    scroll: usize,
    /// The number of the next row.
    row: usize,
}

impl<'a> Page<'a> {
    pub fn new(canvas: &'a mut Canvas, area: Rect, scroll: usize) -> Self {
        for y in area.top()..area.bottom() {
            canvas.put(area.x, y, '│', Ink::MUTED);
            canvas.put(area.right().saturating_sub(1), y, '│', Ink::MUTED);
        }
        Self { canvas, area, scroll, row: 0 }
    }

    /// The width of a row, inside the frame and its margins.
    pub fn width(&self) -> u16 {
        self.area.width.saturating_sub(4)
    }

    /// The rows that would still be in the window if it were not scrolled.
    pub fn rows_left(&self) -> usize {
        usize::from(self.area.height).saturating_sub(self.row)
    }

    pub fn rows_used(&self) -> usize {
        self.row
    }

    /// Steps over the next `rows` if none of them is in the window, and says so.
    pub fn skips(&mut self, rows: usize) -> bool {
        let hidden = self.row + rows <= self.scroll
            || self.row >= self.scroll + usize::from(self.area.height);
        self.row += if hidden { rows } else { 0 };
        hidden
    }

    fn next_row(&mut self) -> Option<Pen<'_>> {
        self.row += 1;
        let offset = (self.row - 1)
            .checked_sub(self.scroll)
            .filter(|&offset| offset < self.area.height.into())?;
        Some(Pen::new(self.canvas, Rect { y: self.area.y + offset as u16, height: 1, ..self.area }))
    }

    /// The next row, if it is in the window.
    pub fn line(&mut self) -> Option<Pen<'_>> {
        let mut pen = self.next_row()?;
        pen.skip(2).take_end(2);
        Some(pen)
    }

    /// The next row as a rule to write headings on. It starts one cell before a [`Self::line`].
    pub fn rule(&mut self) -> Option<Pen<'_>> {
        let corners = line::ROUNDED;
        let (left, right) = match self.row == self.scroll {
            true => (corners.top_left, corners.top_right),
            false => (corners.vertical_right, corners.vertical_left),
        };
        self.next_row().map(|pen| pen.rule(left, right))
    }

    pub fn heading(&mut self, title: &str, note: &str) {
        if let Some(mut pen) = self.rule() {
            pen.label(title, Ink::STRONG).label(note, Ink::MUTED);
        }
    }

    pub fn paragraph(&mut self, text: &str, ink: Ink) {
        wrap(text, self.width()).iter().for_each(|line| self.one_line(line, ink));
    }

    pub fn one_line(&mut self, text: &str, ink: Ink) {
        if let Some(mut pen) = self.line() {
            pen.fitted(text, ink);
        }
    }
}

pub fn wrap(text: &str, width: u16) -> Vec<std::borrow::Cow<'_, str>> {
    let options = textwrap::Options::new(usize::from(width).max(1));
    textwrap::wrap(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}
