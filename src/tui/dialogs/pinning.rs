//! The chooser of CPUs to pin the target to.

use crossterm::event::KeyCode;

use super::{Outcome, open_page, row_ink};
use crate::collect::Request;
use crate::machine::Board;
use crate::model::Frame;
use crate::text::{percent, whole};
use crate::tui::app::App;
use crate::tui::draw::{Canvas, Ink};
use crate::tui::keys::{self, Action};

pub struct Pinning {
    /// Each CPU of the board, and whether it is marked.
    cpus: Vec<(u32, bool)>,
    selected: usize,
    /// The digits typed in a row, which name a CPU.
    typed: u32,
}

impl Pinning {
    /// Starts on the CPU where the target is now, so that `a` Enter keeps it there.
    pub fn open(board: &Board, frame: &Frame) -> Self {
        let busiest = frame
            .setup
            .cpus
            .iter()
            .zip(&frame.cpus)
            .max_by_key(|(_, cpu)| (cpu.busy.unwrap_or(0.0) * 1e6) as u32);
        let selected = busiest.and_then(|(&cpu, _)| board.index_of(cpu)).unwrap_or(0);
        Self { cpus: board.cpus.iter().map(|cpu| (cpu.id, false)).collect(), selected, typed: 0 }
    }

    pub fn key(&mut self, key: KeyCode) -> Outcome {
        let typed = std::mem::take(&mut self.typed);
        match (key, keys::action(key)) {
            (KeyCode::Char('u' | 'U'), _) => return Outcome::Ask(Request::Pin(None)),
            (KeyCode::Char(' '), _) => self.cpus[self.selected].1 ^= true,
            (KeyCode::Char(digit @ '0'..='9'), _) => {
                let digit = digit as u32 - '0' as u32;
                let find = |id| self.cpus.iter().position(|&(cpu, _)| cpu == id);
                self.selected =
                    find(typed * 10 + digit).or_else(|| find(digit)).unwrap_or(self.selected);
                self.typed = self.cpus[self.selected].0;
            }
            (_, Some(Action::Scroll(by) | Action::Step(by))) => {
                self.selected = keys::select(self.selected, by, self.cpus.len())
            }
            (_, Some(Action::Choose)) => {
                let marked: Vec<_> =
                    self.cpus.iter().filter(|(_, marked)| *marked).map(|&(cpu, _)| cpu).collect();
                return Outcome::Ask(Request::Pin(Some(if marked.is_empty() {
                    vec![self.cpus[self.selected].0]
                } else {
                    marked
                })));
            }
            _ => return Outcome::Unused,
        }
        Outcome::Used
    }

    pub fn draw(&self, canvas: &mut Canvas, app: &App) {
        let (frame, board) = (app.timeline.newest(), app.timeline.board());
        let mut page = open_page(canvas, 56, self.cpus.len() + 2);
        page.heading("pin to CPU", "every thread; put back on quitting");
        for index in keys::window(self.selected, page.rows_left(), self.cpus.len()) {
            let Some(mut pen) = page.line() else { break };
            let ((cpu, marked), ink) =
                (self.cpus[index], |usual| row_ink(index == self.selected, usual));
            let figures = frame.setup.cpus.binary_search(&cpu).ok().map(|at| &frame.cpus[at]);
            let state = match figures {
                Some(figures) if figures.offline => "offline".into(),
                _ if frame.pinned.as_ref().is_some_and(|pinned| pinned.contains(&cpu)) => {
                    "pinned".into()
                }
                _ => figures
                    .and_then(|figures| figures.busy)
                    .map(|busy| percent(busy) + " here")
                    .unwrap_or_default(),
            };
            pen.fill(' ', ink(Ink::PLAIN))
                .text(if marked { "[x]" } else { "[ ]" }, ink(Ink::MUTED));
            pen.right(&whole(cpu.into()), 4, ink(Ink::PLAIN)).skip(2).take_end(10).right(
                &state,
                10,
                ink(Ink::PLAIN),
            );
            pen.fitted(&board.clusters[board.cpus[index].cluster].core_name, ink(Ink::MUTED));
        }
    }
}
