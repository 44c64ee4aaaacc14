//! The screen as a grid of one word a cell, and the bytes that bring the terminal up to date.
//!
//! ratatui's `Terminal` rebuilds and measures every cell of every frame, which alone would cost
//! nearly half of what htop does. Here a frame costs a store and a compare for each cell, and only
//! the cells that changed become ratatui cells for its backend.

use std::io::{self, Write};

use crossterm::cursor::{MoveRight, MoveTo};
use crossterm::queue;
use crossterm::terminal::{Clear, ClearType};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Rect, Size};
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthChar;

use super::theme::{Colours, Ink, Theme};

/// A character, with its ink in the top byte.
pub(super) type Glyph = u32;

pub(super) const BLANK: Glyph = ' ' as Glyph;
/// The right half of a wide character.
pub(super) const TAIL: Glyph = 0;

pub(super) fn glyph(character: char, ink: Ink) -> Glyph {
    // A blank looks the same in any ink that is not reversed.
    if character == ' ' && !ink.is_reversed() {
        BLANK
    } else {
        Glyph::from(character) | Glyph::from(ink.0) << 24
    }
}

fn character(glyph: Glyph) -> char {
    char::from_u32(glyph & 0xff_ffff).unwrap_or('?')
}

pub struct Canvas {
    pub theme: Theme,
    size: Size,
    next: Vec<Glyph>,
    /// What the terminal has; empty when that is unknown.
    shown: Vec<Glyph>,
    /// One-row spans that may have moved left by a cell since the last frame.
    strips: Vec<Rect>,
    runs: Vec<Run>,
    cells: Vec<(u16, u16, Cell)>,
}

/// Changed cells that lie side by side in one ink. The backend gets them as one symbol, since it
/// spends more on each symbol than on its text.
struct Run {
    ink: Ink,
    y: u16,
    x: u16,
    end: u16,
}

impl Run {
    fn add(runs: &mut Vec<Self>, x: u16, y: u16, glyph: Glyph, theme: Theme) {
        let ink = theme.simplest(Ink((glyph >> 24) as u8));
        match runs.last_mut().filter(|run| (run.y, run.end) == (y, x)) {
            Some(run) if run.ink == ink || (glyph == BLANK && !run.ink.is_reversed()) => {
                run.end += 1
            }
            _ => runs.push(Self { ink, y, x, end: x + 1 }),
        }
    }
}

impl Canvas {
    pub fn new(theme: Theme, size: Size) -> Self {
        // Otherwise crossterm, under NO_COLOR, sends a reset where a colour should be.
        crossterm::style::force_color_output(theme.colours != Colours::None);
        let next = vec![BLANK; usize::from(size.width) * usize::from(size.height)];
        Self {
            theme,
            size,
            next,
            shown: Vec::new(),
            strips: Vec::new(),
            runs: Vec::new(),
            cells: Vec::new(),
        }
    }

    pub fn area(&self) -> Rect {
        Rect::new(0, 0, self.size.width, self.size.height)
    }

    pub fn clear(&mut self) {
        self.next.fill(BLANK);
        self.strips.clear();
    }

    /// The cells of the first row of `area` that are on the screen.
    pub(super) fn span(&mut self, area: Rect) -> &mut [Glyph] {
        if area.y >= self.size.height || area.height == 0 {
            return &mut [];
        }
        let (width, start) = (self.size.width, usize::from(area.y) * usize::from(self.size.width));
        &mut self.next
            [start + usize::from(area.x.min(width))..start + usize::from(area.right().min(width))]
    }

    pub fn put(&mut self, x: u16, y: u16, character: char, ink: Ink) {
        self.span(Rect::new(x, y, 1, 1)).fill(glyph(character, ink));
    }

    pub(super) fn note_strip(&mut self, strip: Rect) {
        self.strips.push(strip);
    }

    /// Draws one of ratatui's widgets in one ink, over whatever was there.
    pub fn widget(&mut self, widget: impl Widget, area: Rect, ink: Ink) {
        let area = area.intersection(self.area());
        let mut buffer = Buffer::empty(area);
        widget.render(area, &mut buffer);
        for position in area.positions() {
            self.put(
                position.x,
                position.y,
                buffer[position].symbol().chars().next().unwrap_or(' '),
                ink,
            );
        }
    }

    /// The frame as plain text.
    pub fn text(&self) -> String {
        let spell = |&glyph: &Glyph| (glyph != TAIL).then(|| self.theme.spell(character(glyph)));
        let rows = self.next.chunks(usize::from(self.size.width).max(1));
        rows.map(|row| {
            row.iter().filter_map(spell).collect::<String>().trim_end().to_owned() + "\n"
        })
        .collect()
    }

    /// Appends what turns the last frame into this one.
    pub fn flush(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        if self.shown.is_empty() {
            queue!(out, Clear(ClearType::All))?;
            self.shown = vec![BLANK; self.next.len()];
        }
        self.scroll_strips(out)?;
        self.runs.clear();
        let width = usize::from(self.size.width).max(1);
        for (y, (next, shown)) in
            (0..).zip(self.next.chunks_mut(width).zip(self.shown.chunks_mut(width)))
        {
            let Some(first) = next.iter().zip(&*shown).position(|(next, shown)| next != shown)
            else {
                continue;
            };
            let mut add = |x, y, glyph| Run::add(&mut self.runs, x, y, glyph, self.theme);
            if next.contains(&TAIL) || shown.contains(&TAIL) {
                mend_wide_characters(next);
                // Overwriting half of a wide character wipes its other half too.
                let all = (0..).zip(&*next).filter(|(_, glyph)| **glyph != TAIL);
                all.for_each(|(x, &glyph)| add(x, y, glyph));
            } else {
                find_changes(next, shown, first, |x| add(x as u16, y, next[x]));
            }
            shown.copy_from_slice(next);
        }
        if self.runs.is_empty() {
            return Ok(());
        }
        // A change of colour takes more bytes than a jump of the cursor, so each ink is sent once.
        self.cells.clear();
        let mut text = String::new();
        let mut present = self.runs.iter().fold(0u32, |inks, run| inks | 1 << run.ink.0);
        while present != 0 {
            let ink = Ink(present.trailing_zeros() as u8);
            present &= present - 1;
            let mut styled = Cell::EMPTY;
            styled.set_style(self.theme.style(ink));
            for run in self.runs.iter().filter(|run| run.ink == ink) {
                let glyphs = &self.next[usize::from(run.y) * width..][run.x.into()..run.end.into()];
                text.clear();
                glyphs.iter().for_each(|&glyph| text.push(self.theme.spell(character(glyph))));
                let mut cell = styled.clone();
                cell.set_symbol(&text);
                self.cells.push((run.x, run.y, cell));
            }
        }
        CrosstermBackend::new(out).draw(self.cells.iter().map(|(x, y, cell)| (*x, *y, cell)))
    }

    /// Has the terminal shift a sparkline by deleting a cell, which costs a tenth of sending it again.
    fn scroll_strips(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        /// The escapes take as many bytes as this many cells.
        const COST: usize = 5;
        let width = usize::from(self.size.width);
        for strip in &self.strips {
            let row = usize::from(strip.y) * width..usize::from(strip.y + 1) * width;
            let span = usize::from(strip.x)..usize::from(strip.right());
            let (next, shown_row) = (&self.next[row.clone()][span.clone()], &mut self.shown[row]);
            let differences = |shown: &[Glyph]| {
                next.iter().zip(shown).filter(|(next, shown)| next != shown).count()
            };
            let in_place = differences(&shown_row[span.clone()]);
            if in_place > COST
                && in_place > COST + differences(&shown_row[span.clone()][1..])
                && !shown_row.contains(&TAIL)
            {
                queue!(out, MoveTo(strip.x, strip.y))?;
                out.write_all(b"\x1b[P")?;
                queue!(out, MoveRight(strip.width - 1))?;
                out.write_all(b"\x1b[@")?;
                shown_row.copy_within(span.start + 1..span.end, span.start);
                shown_row[span.end - 1] = BLANK;
            }
        }
        Ok(())
    }
}

/// Each changed position, and the unchanged ones in a gap too short to be worth a jump.
fn find_changes(next: &[Glyph], shown: &[Glyph], first: usize, mut each: impl FnMut(usize)) {
    const SHORT_GAP: usize = 4;
    let mut last = first;
    each(first);
    for (x, (glyph, old)) in next.iter().zip(shown).enumerate().skip(first + 1) {
        if glyph != old {
            let gap = last + 1..x;
            let is_cheap =
                |&between: &Glyph| between >> 24 == glyph >> 24 && character(between).is_ascii();
            if gap.len() <= SHORT_GAP
                && next[last] >> 24 == glyph >> 24
                && next[gap.clone()].iter().all(is_cheap)
            {
                gap.for_each(&mut each);
            }
            each(x);
            last = x;
        }
    }
}

/// Blanks what is left of a wide character that something else was drawn over.
fn mend_wide_characters(row: &mut [Glyph]) {
    let is_wide = |glyph: Glyph| character(glyph).width() == Some(2);
    for x in 0..row.len() {
        let lacks_tail = is_wide(row[x]) && row.get(x + 1) != Some(&TAIL);
        if lacks_tail || (row[x] == TAIL && (x == 0 || !is_wide(row[x - 1]))) {
            row[x] = BLANK;
        }
    }
}
