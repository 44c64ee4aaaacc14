//! The prompt that arms an event to overflow at a period or a frequency.

use std::sync::Arc;

use crossterm::event::KeyCode;

use super::{Outcome, open_page, row_ink};
use crate::collect::Request;
use crate::events::{Trigger, parse_count};
use crate::machine::Board;
use crate::sample::Setup;
use crate::tui::draw::{Canvas, Ink};
use crate::tui::keys::{self, Action};

const USUAL: &str = "1000 Hz";

pub struct Arming {
    board: Arc<Board>,
    setup: Arc<Setup>,
    /// The series that can be armed.
    choices: Vec<usize>,
    selected: usize,
    typed: String,
}

impl Arming {
    pub fn open(board: &Arc<Board>, setup: &Arc<Setup>) -> Option<Self> {
        let choices: Vec<_> = setup.counted().map(|(index, _)| index).collect();
        (!choices.is_empty()).then(|| Self {
            board: board.clone(),
            setup: setup.clone(),
            choices,
            selected: 0,
            typed: String::new(),
        })
    }

    /// What Enter does when nothing is typed.
    fn suggestion(&self) -> &'static str {
        if self.setup.series[self.choices[self.selected]].event.trigger.is_some() {
            "off"
        } else {
            USUAL
        }
    }

    pub fn key(&mut self, key: KeyCode) -> Outcome {
        // No period or frequency begins with a q.
        if (key != KeyCode::Char('q') || !self.typed.is_empty()) && keys::edit(&mut self.typed, key)
        {
            return Outcome::Used;
        }
        match keys::action(key) {
            Some(Action::Scroll(by)) => {
                self.selected = keys::select(self.selected, by, self.choices.len());
                Outcome::Used
            }
            Some(Action::Choose) => self.request().map_or_else(Outcome::Refuse, Outcome::Ask),
            _ => Outcome::Unused,
        }
    }

    fn request(&self) -> Result<Request, String> {
        let trigger =
            trigger(if self.typed.trim().is_empty() { self.suggestion() } else { &self.typed })?;
        let mut events: Vec<_> =
            self.setup.chosen().map(|(_, series)| series.event.clone()).collect();
        let event = &mut events[self.choices[self.selected]];
        *event = event.with_trigger(trigger, &self.board).map_err(|error| error.to_string())?;
        Ok(Request::Events(events))
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let mut page = open_page(canvas, 60, self.choices.len() + 5);
        page.heading("arm an overflow event", "");
        if let Some(mut pen) = page.line() {
            pen.text("overflow at ", Ink::PLAIN)
                .text(&self.typed, Ink::STRONG)
                .text(" ", Ink::SELECTED);
            pen.text(if self.typed.is_empty() { self.suggestion() } else { "" }, Ink::MUTED);
        }
        if let Some(mut pen) = page.line() {
            pen.fitted("a frequency (1 kHz), a period in events (10M), or off", Ink::MUTED);
        }
        page.heading("event", "");
        for index in keys::window(self.selected, page.rows_left(), self.choices.len()) {
            let ink = row_ink(index == self.selected, Ink::PLAIN);
            if let Some(mut pen) = page.line() {
                pen.fill(' ', ink).fitted(&self.setup.series[self.choices[index]].event.name, ink);
            }
        }
    }
}

fn trigger(text: &str) -> Result<Option<Trigger>, String> {
    let text = text.to_ascii_lowercase().replace(' ', "");
    let number = |digits: &str| {
        parse_count(digits)
            .map_err(|_| "give a frequency like 1000 Hz, a period like 10M, or off".to_owned())
    };
    Ok(match text.strip_suffix("hz").or(text.strip_prefix("freq=")) {
        Some(hertz) => Some(Trigger::Frequency(number(hertz)?)),
        None if text == "off" => None,
        None => Some(Trigger::Period(number(text.trim_start_matches("period="))?)),
    })
}
