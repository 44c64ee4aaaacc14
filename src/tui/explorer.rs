//! The state of the Events view: the search, the highlighted event, and what each has been seen to do.

use std::collections::BTreeMap;
use std::sync::Arc;

use crossterm::event::KeyCode;

use super::dialogs::Outcome;
use super::keys::{self, Action};
use super::timeline::Timeline;
use crate::collect::Request;
use crate::events::search::{Offer, code_in, offers, search};
use crate::events::{self, Event, MAX_EVENTS, catalogue};
use crate::machine::{Board, Driver};
use crate::model::Frame;
use crate::probe::sweep::{Sweep, Verdict};
use crate::sample::{Sample, Setup};
use crate::text;

/// What an event has been seen to do, since opening it proves nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seen {
    Untried,
    Refused,
    Silent,
    Counting,
}

enum List {
    Matches(Vec<usize>),
    /// Every code below this one, documented or not.
    Codes(usize),
    /// No offer matches, but the text may still name an event.
    Typed,
}

pub struct Explorer {
    board: Arc<Board>,
    pub cluster: usize,
    offers: Vec<Offer>,
    pub query: String,
    pub typing: bool,
    list: List,
    pub selected: usize,
    /// By cluster, and by code or else name.
    seen: BTreeMap<(usize, String), Seen>,
    pub preview: Option<Preview>,
}

pub struct Preview {
    event: Event,
    key: (usize, String),
    pub timeline: Timeline,
    pub refusal: Option<String>,
}

impl Explorer {
    pub fn new(board: Arc<Board>) -> Self {
        let cluster = board.clusters.iter().position(|cluster| cluster.pmu.is_some()).unwrap_or(0);
        let (offers, query, seen) = (offers(&board, cluster), String::new(), BTreeMap::new());
        let list = List::Matches((0..offers.len()).collect());
        Self {
            board,
            cluster,
            offers,
            query,
            typing: false,
            list,
            selected: 0,
            seen,
            preview: None,
        }
    }

    pub fn start_typing(&mut self) {
        self.query.clear();
        self.typing = true;
        self.refresh();
    }

    pub fn length(&self) -> usize {
        match &self.list {
            List::Matches(matches) => matches.len(),
            List::Codes(end) => *end,
            List::Typed => 1,
        }
    }

    /// What is on a row of the list, and its name for `-e`.
    pub fn row(&self, row: usize) -> (Offer, String) {
        let plain = |name: &str, code, description: &str| Offer {
            name: name.into(),
            code,
            category: "",
            description: description.into(),
            caveat: None,
        };
        match &self.list {
            List::Matches(matches) => {
                (self.offers[matches[row]].clone(), self.offers[matches[row]].name.clone())
            }
            List::Codes(_) => {
                let (code, raw) = (Some(row as u64), format!("r{row:02x}"));
                let core = catalogue::for_cluster(&self.board.clusters[self.cluster]);
                let undocumented = match core.and_then(|core| core.by_code(row as u64)) {
                    Some(_) => "documented, but this PMU does not offer it",
                    None => "not documented for this core",
                };
                let documented = self.offers.iter().find(|offer| offer.code == code);
                (documented.cloned().unwrap_or_else(|| plain(&raw, code, undocumented)), raw)
            }
            List::Typed => (plain(self.query.trim(), None, "as typed"), self.query.clone()),
        }
    }

    pub fn event(&self, row: usize) -> Result<Event, String> {
        let events =
            events::resolve(&self.row(row).1, &self.board).map_err(|error| error.to_string())?;
        <[Event; 1]>::try_from(events)
            .map(|[event]| event)
            .map_err(|_| "give one event at a time".into())
    }

    /// Its position in the setup, if it is one of the chosen events.
    pub fn chosen(event: &Event, setup: &Setup) -> Option<usize> {
        setup
            .chosen()
            .find(|(_, series)| {
                series.event.shares_mode(event)
                    && (series.event.codes == event.codes
                        || series.event.shared_code(event).is_some())
            })
            .map(|(index, _)| index)
    }

    pub fn seen(&self, offer: &Offer) -> Seen {
        self.seen.get(&self.key_of(offer)).copied().unwrap_or(Seen::Untried)
    }

    fn key_of(&self, offer: &Offer) -> (usize, String) {
        (
            self.cluster,
            offer.code.map_or_else(|| offer.name.clone(), |code| text::code(code).into()),
        )
    }

    /// What a series has done on this cluster.
    pub fn seen_in(&self, frame: &Frame, series: usize, cluster: usize) -> Seen {
        let cells = frame
            .row(series)
            .iter()
            .zip(&frame.setup.cpus)
            .filter(|(_, cpu)| self.board.cluster_of(**cpu) == Some(cluster));
        let refused = frame.setup.series[series].refusals[cluster].is_some();
        let of_cell = cells.map(|(cell, _)| match cell.count {
            _ if cell.lifetime > 0 => Seen::Counting,
            Some(0) => Seen::Silent,
            _ if refused => Seen::Refused,
            _ => Seen::Untried,
        });
        of_cell.max().unwrap_or(Seen::Untried)
    }

    fn note(&mut self, key: (usize, String), seen: Seen) {
        let known = self.seen.entry(key).or_insert(seen);
        *known = seen.max(*known);
    }

    pub fn key(&mut self, key: KeyCode, setup: &Setup) -> Outcome {
        // No other key begins with a zero, so a code can be typed straight away.
        if !self.typing && key == KeyCode::Char('0') {
            self.start_typing();
        }
        if self.typing && keys::edit(&mut self.query, key) {
            self.refresh();
            return Outcome::Used;
        }
        match keys::action(key) {
            Some(Action::Scroll(by)) => {
                self.selected = keys::select(self.selected, by, self.length())
            }
            Some(Action::Step(by)) if matches!(self.list, List::Codes(_)) => {
                self.selected = keys::select(self.selected, by, self.length())
            }
            Some(Action::Choose) => {
                self.typing = false;
                return self
                    .toggle(setup)
                    .map_or_else(Outcome::Refuse, |events| Outcome::Ask(Request::Events(events)));
            }
            Some(Action::Back) if self.typing => self.typing = false,
            Some(Action::Back) if !self.query.is_empty() => {
                self.query.clear();
                self.refresh();
            }
            Some(Action::NextCore) => {
                self.cluster = (self.cluster + 1) % self.board.clusters.len();
                self.offers = offers(&self.board, self.cluster);
                self.refresh();
            }
            _ => {
                self.typing &= !matches!(key, KeyCode::Tab | KeyCode::BackTab);
                return Outcome::Unused;
            }
        }
        Outcome::Used
    }

    fn refresh(&mut self) {
        let codes = match self.board.clusters[self.cluster].driver() {
            None => 0,
            Some(Driver::Armv6 | Driver::Armv7 | Driver::Mips) => 1 << 8,
            Some(_) => 1 << 16,
        };
        let matches = search(&self.offers, &self.query);
        (self.list, self.selected) = match code_in(&self.query) {
            Some(code) if code < codes => (List::Codes(codes as usize), code as usize),
            _ if matches.is_empty() => (List::Typed, 0),
            _ => (List::Matches(matches), 0),
        };
    }

    /// The chosen events with the highlighted one added or removed.
    fn toggle(&self, setup: &Setup) -> Result<Vec<Event>, String> {
        let event = self.event(self.selected)?;
        let mut events: Vec<_> = setup.chosen().map(|(_, series)| series.event.clone()).collect();
        match Self::chosen(&event, setup) {
            Some(index)
                if setup.chosen().all(|(other, series)| other == index || !series.is_open()) =>
            {
                return Err("that is the last event being counted; add another first".into());
            }
            Some(index) => drop(events.remove(index)),
            None if events.len() >= MAX_EVENTS => {
                return Err(format!("at most {MAX_EVENTS} events can be counted"));
            }
            None => events.push(event),
        }
        Ok(events)
    }

    /// What to tell the sampler, if the event to preview is no longer the one that it has. A chosen
    /// event needs no preview.
    pub fn change_of_preview(&mut self, wanted: bool, setup: &Setup) -> Option<Option<Event>> {
        let event = wanted
            .then(|| self.event(self.selected).ok())
            .flatten()
            .filter(|event| Self::chosen(event, setup).is_none());
        let event = event.map(|event| Event { trigger: None, ..event });
        if event.as_ref() == self.preview.as_ref().map(|preview| &preview.event) {
            return None;
        }
        let key = self.key_of(&self.row(self.selected).0);
        self.preview = event.clone().map(|event| Preview {
            event,
            key,
            timeline: Timeline::new(self.board.clone()),
            refusal: None,
        });
        Some(event)
    }

    pub fn forget_preview(&mut self) {
        self.preview = None;
    }

    pub fn preview_sample(&mut self, sample: Sample) {
        let Some(mut preview) = self.preview.take() else { return };
        if sample.setup.series.first().is_some_and(|series| series.event == preview.event) {
            preview.timeline.push(sample, false);
            self.note(
                preview.key.clone(),
                self.seen_in(preview.timeline.newest(), 0, preview.key.0),
            );
        }
        self.preview = Some(preview);
    }

    pub fn preview_refused(&mut self, event: &Event, why: String) {
        if let Some(preview) = self.preview.as_mut().filter(|preview| preview.event == *event) {
            preview.refusal = Some(why);
            let key = preview.key.clone();
            self.note(key, Seen::Refused);
        }
    }

    pub fn learn(&mut self, sweep: &Sweep) {
        for row in &sweep.rows {
            let seen = match row.verdict {
                Verdict::Counting => Seen::Counting,
                Verdict::Silent => Seen::Silent,
                Verdict::Refused => Seen::Refused,
                Verdict::NotCounted | Verdict::Suspect => continue,
            };
            self.note(
                (
                    sweep.cluster,
                    if row.by_name { row.name.clone() } else { text::code(row.code).into() },
                ),
                seen,
            );
        }
    }
}
