//! Writing along one row. Whatever does not fit is cut off, so no size needs special care.

use ratatui::layout::Rect;
use ratatui::symbols::line;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::canvas::{Canvas, Glyph, TAIL, glyph};
use super::theme::Ink;
use crate::text::is_control;

pub struct Pen<'a> {
    canvas: &'a mut Canvas,
    /// What is left of the row.
    area: Rect,
}

pub fn width_of(text: &str) -> u16 {
    (if text.is_ascii() { text.len() } else { text.width() }).min(u16::MAX.into()) as u16
}

impl<'a> Pen<'a> {
    /// On the first row of `area`.
    pub fn new(canvas: &'a mut Canvas, area: Rect) -> Self {
        Self { canvas, area }
    }

    pub fn room(&self) -> u16 {
        self.area.width
    }

    pub fn skip(&mut self, cells: u16) -> &mut Self {
        let cells = cells.min(self.area.width);
        self.area.x += cells;
        self.area.width -= cells;
        self
    }

    /// A pen for the next `cells`, which this one steps over.
    pub fn take(&mut self, cells: u16) -> Pen<'_> {
        let area = Rect { width: cells.min(self.area.width), ..self.area };
        self.skip(cells);
        Pen { canvas: self.canvas, area }
    }

    /// A pen for the rest of the row, which this one keeps too.
    pub fn peek(&mut self) -> Pen<'_> {
        Pen { canvas: self.canvas, area: self.area }
    }

    /// A pen for the last `cells`, which this one gives up.
    pub fn take_end(&mut self, cells: u16) -> Pen<'_> {
        let width = cells.min(self.area.width);
        self.area.width -= width;
        Pen {
            canvas: self.canvas,
            area: Rect { x: self.area.x + self.area.width, width, ..self.area },
        }
    }

    /// Every character on the screen comes through here, so other people's text stays text.
    pub fn text(&mut self, text: &str, ink: Ink) -> &mut Self {
        let ascii = self.canvas.theme.ascii;
        let span = self.canvas.span(self.area);
        let mut used = 0;
        for character in text.chars() {
            let (character, width) = match character {
                ' '..='~' => (character, 1),
                _ if is_control(character) => ('?', 1),
                _ => (character, character.width().unwrap_or(0)),
            };
            match (span.get_mut(used..used + width), width) {
                (None, _) => break,
                (Some([]), _) => {}
                (Some([cell]), _) => *cell = glyph(character, ink),
                (Some([head, tail]), _) if !ascii => (*head, *tail) = (glyph(character, ink), TAIL),
                (Some(cells), _) => cells.fill(glyph('?', ink)),
            }
            used += width;
        }
        self.skip(used as u16)
    }

    /// Like [`Self::text`], but shows that it was cut.
    pub fn fitted(&mut self, text: &str, ink: Ink) -> &mut Self {
        if width_of(text) <= self.room() {
            return self.text(text, ink);
        }
        self.take(self.room().saturating_sub(1)).text(text, ink);
        self.text("…", ink)
    }

    /// Right-aligned in the next `cells`. A number that does not fit is never shown in part.
    pub fn right(&mut self, text: &str, cells: u16, ink: Ink) -> &mut Self {
        let mut field = self.take(cells);
        match field.room().checked_sub(width_of(text)) {
            Some(padding) => field.skip(padding).text(text, ink),
            None => field.text("…", ink),
        };
        self
    }

    /// Text with a space on each side, as on a rule; left out if it does not fit.
    pub fn label(&mut self, text: &str, ink: Ink) -> &mut Self {
        if !text.is_empty() && width_of(text) + 2 <= self.room() {
            self.text(" ", Ink::PLAIN).text(text, ink).text(" ", Ink::PLAIN);
        }
        self
    }

    /// A [`Self::label`] at the end of the row, with a cell before it.
    pub fn end_label(&mut self, text: &str, ink: Ink) -> &mut Self {
        let width = width_of(text).saturating_add(3);
        if !text.is_empty() && width <= self.room() {
            self.take_end(width).skip(1).label(text, ink);
        }
        self
    }

    /// Fills the rest of the row without moving.
    pub fn fill(&mut self, character: char, ink: Ink) -> &mut Self {
        self.canvas.span(self.area).fill(glyph(character, ink));
        self
    }

    /// Fills the rest of the row with a meter. Without an ink it goes from green to red.
    pub fn gauge(&mut self, share: f32, ink: Option<Ink>) {
        let span = self.canvas.span(self.area);
        let length = span.len();
        let lit = ((share.clamp(0.0, 1.0) * length as f32 + 0.5) as usize)
            .max((share >= 0.005).into())
            .min(length);
        span.fill(glyph('·', Ink::MUTED));
        for (tenths, heat) in [(10, Ink::TROUBLE), (9, Ink::WARNING), (6, Ink::GOOD)] {
            span[..lit.min(length * tenths / 10)].fill(glyph('■', ink.unwrap_or(heat)));
        }
    }

    /// Fills the rest of the row from the right, newest first, with what moves left as time passes.
    pub fn strip(&mut self, marks: impl Iterator<Item = (char, Ink)>) {
        let span = self.canvas.span(self.area);
        let strip = Rect { width: span.len() as u16, height: 1, ..self.area };
        span.iter_mut()
            .rev()
            .zip(marks)
            .for_each(|(cell, (character, ink)): (&mut Glyph, _)| *cell = glyph(character, ink));
        if strip.width > 1 {
            self.canvas.note_strip(strip);
        }
    }

    /// Draws a horizontal line through the row, with these ends, and keeps what lies between.
    pub fn rule(mut self, left: &str, right: &str) -> Self {
        self.fill(line::HORIZONTAL.chars().next().unwrap_or('-'), Ink::MUTED)
            .text(left, Ink::MUTED);
        self.take_end(1).text(right, Ink::MUTED);
        self
    }
}
