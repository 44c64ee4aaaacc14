//! What opens over a view and takes the keys until it closes, a file each.

mod arming;
mod help;
mod picker;
mod pinning;
mod sweep;

use crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::widgets::{Block, BorderType, Borders};

pub use arming::Arming;
pub use picker::Picker;
pub use pinning::Pinning;
pub use sweep::{SweepNews, Sweeping};

use super::app::App;
use super::draw::{Canvas, Ink, Page};
use super::keys::{self, Action};
use crate::collect::Request;

pub enum Dialog {
    Help { scroll: usize },
    Picker(Picker),
    Pinning(Pinning),
    Arming(Arming),
    Sweep(Sweeping),
}

/// What came of a key.
pub enum Outcome {
    Used,
    Unused,
    Close,
    Refuse(String),
    /// Close, and ask this of the sampler.
    Ask(Request),
}

impl Dialog {
    pub fn key(&mut self, key: KeyCode) -> Outcome {
        match (self, keys::action(key)) {
            (Self::Sweep(sweep), action) => sweep.act(action),
            (_, Some(Action::Back)) | (Self::Help { .. }, Some(Action::Help | Action::Choose)) => {
                Outcome::Close
            }
            (Self::Help { scroll }, Some(Action::Scroll(by))) => {
                *scroll = keys::select(*scroll, by, usize::MAX);
                Outcome::Used
            }
            (Self::Help { .. }, _) => Outcome::Unused,
            (Self::Picker(picker), _) => picker.key(key),
            (Self::Pinning(pinning), _) => pinning.key(key),
            (Self::Arming(arming), _) => arming.key(key),
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas, app: &App) {
        match self {
            Self::Help { scroll } => help::draw(canvas, app, scroll),
            Self::Picker(picker) => picker.draw(canvas, app),
            Self::Pinning(pinning) => pinning.draw(canvas, app),
            Self::Arming(arming) => arming.draw(canvas),
            Self::Sweep(sweep) => sweep.draw(canvas),
        }
    }

    /// For the key bar.
    pub fn keys(&self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Help { .. } => &[("Esc", "close"), ("↑↓", "scroll"), ("q", "quit")],
            Self::Picker(_) => &[
                ("Enter", "watch"),
                ("Esc", "close"),
                ("↑↓", "select"),
                ("letters", "filter"),
                ("Ctrl-C", "quit"),
            ],
            Self::Pinning(_) => &[
                ("Enter", "pin"),
                ("u", "unpin"),
                ("Esc", "close"),
                ("↑↓", "select"),
                ("Space", "mark several"),
            ],
            Self::Arming(_) => &[("Enter", "arm"), ("Esc", "close"), ("↑↓", "event")],
            Self::Sweep(_) => &[("Esc", "cancel or close"), ("↑↓", "scroll"), ("q", "quit")],
        }
    }
}

/// Clears a box of about this size in the middle of the view, and gives the area for its page.
fn open_box(canvas: &mut Canvas, width: u16, height: usize) -> Rect {
    let screen = canvas.area();
    // The header and the message line stay in sight where there is room for them.
    let (above, below) = if screen.height < 16 { (0, 1) } else { (2, 2) };
    let room = screen.height.saturating_sub(above + below);
    let frame = Block::bordered().border_type(BorderType::Rounded);
    if width >= screen.width && above > 0 {
        // As wide as the view, it takes the view's place and shares its foot.
        let area = Rect { y: above, height: room, ..screen };
        canvas.widget(frame.borders(Borders::ALL - Borders::BOTTOM), area, Ink::MUTED);
        return area;
    }
    let (width, height) = (width.min(screen.width), height.min(room.into()) as u16);
    let area = Rect::new((screen.width - width) / 2, above + (room - height) / 3, width, height);
    canvas.widget(frame, area, Ink::MUTED);
    Rect { height: height.saturating_sub(1), ..area }
}

fn open_page(canvas: &mut Canvas, width: u16, height: usize) -> Page<'_> {
    let area = open_box(canvas, width, height);
    Page::new(canvas, area, 0)
}

/// The ink of a row in a list.
fn row_ink(is_selected: bool, usual: Ink) -> Ink {
    if is_selected { Ink::SELECTED } else { usual }
}
