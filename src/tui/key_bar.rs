//! The bottom row: the keys that matter most at this moment, as many as fit.

use super::app::App;
use super::draw::{Ink, Pen, width_of};
use super::views::View;

impl App {
    pub(super) fn draw_key_bar(&self, pen: &mut Pen) {
        const TYPING: &[(&str, &str)] =
            &[("↑↓", "select"), ("Enter", "add or remove"), ("Esc", "stop typing")];
        const LAST: &[(&str, &str)] = &[("?", "help"), ("q", "quit")];
        let typing = self.view == View::Events
            && self.explorer.as_ref().is_some_and(|explorer| explorer.typing);
        let (keys, last): (&[_], &[_]) = match (&self.dialog, self.view) {
            (Some(dialog), _) => (dialog.keys(), &[]),
            _ if typing => (TYPING, &[]),
            _ if self.timeline.paused_at.is_some() || self.live().is_none() => (
                &[
                    ("Space", "play/pause"),
                    ("←→", "step"),
                    ("[ ]", "minute"),
                    ("End", "newest"),
                    ("d", "divider"),
                ],
                LAST,
            ),
            (_, View::Events) => (
                &[
                    ("/", "search"),
                    ("Enter", "add or remove"),
                    ("s", "set"),
                    ("w", "sweep"),
                    ("o", "overflow"),
                ],
                LAST,
            ),
            (_, View::Migrations) => (
                &[
                    ("p", "process"),
                    ("a", "pin"),
                    ("m", "records"),
                    ("r", "reset"),
                    ("Space", "pause"),
                ],
                LAST,
            ),
            (_, View::Threads) => (
                &[("p", "process"), ("< >", "sort"), ("Enter", "split threads"), ("r", "reset")],
                LAST,
            ),
            _ => (
                &[
                    ("e", "events"),
                    ("p", "process"),
                    ("a", "pin"),
                    ("d", "divider"),
                    ("o", "overflow"),
                    ("Space", "pause"),
                    ("s", "set"),
                    ("+ -", "interval"),
                    ("r", "reset"),
                ],
                LAST,
            ),
        };
        let width = |(key, name): &(&str, &str)| width_of(key) + width_of(name) + 3;
        let mut spare = (pen.room() + 1).saturating_sub(last.iter().map(width).sum());
        let fitting = keys
            .iter()
            .take_while(|hint| spare.checked_sub(width(hint)).map(|left| spare = left).is_some());
        pen.skip(1);
        for (key, name) in fitting.chain(last) {
            pen.text(key, Ink::KEY).skip(1).text(name, Ink::MUTED).skip(2);
        }
    }
}
