//! A sweep from the Events view: its progress, then its table.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ratatui::layout::Rect;
use ratatui::widgets::Clear;

use super::{Outcome, open_page};
use crate::collect::Request;
use crate::machine::Board;
use crate::mailbox::Mailbox;
use crate::probe::sweep::{self, Progress, Sweep};
use crate::tui::app::{Live, Message};
use crate::tui::draw::{Canvas, Ink, Pen};
use crate::tui::keys::{self, Action};

pub enum SweepNews {
    Progress(Progress),
    Done(Result<Sweep, String>),
}

pub struct Sweeping {
    cpu: Option<u32>,
    stage: Stage,
    cancelled: Arc<AtomicBool>,
    scroll: usize,
}

enum Stage {
    /// For the sampler to free the counters.
    Waiting,
    Running(Progress),
    Done(String),
    Failed(String),
}

impl Sweeping {
    pub fn open(cpu: Option<u32>) -> Self {
        Self { cpu, stage: Stage::Waiting, cancelled: Arc::default(), scroll: 0 }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Waiting)
    }

    pub fn begin(&mut self, live: &Live, board: &Arc<Board>, inbox: &Arc<Mailbox<Message>>) {
        self.stage = Stage::Running(Progress { done: 0, total: 0 });
        let (root, control, board, inbox) =
            (live.root.clone(), live.control.clone(), board.clone(), inbox.clone());
        let (cpu, cancelled) = (self.cpu, self.cancelled.clone());
        std::thread::spawn(move || {
            let mut told = None;
            let result = sweep::run(&root, &board, cpu, |progress| {
                // Drawing disturbs the loads, so it is kept to fifty frames.
                let step = Some(progress.done * 50 / progress.total.max(1));
                if std::mem::replace(&mut told, step) != step {
                    inbox.post(Message::Sweep(SweepNews::Progress(progress)));
                }
                if cancelled.load(Ordering::Relaxed) {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
            control.send(Request::Resume);
            inbox.post(Message::Sweep(SweepNews::Done(
                result.map_err(|error| format!("{error:#}")),
            )));
        });
    }

    pub fn hear(&mut self, news: SweepNews, board: &Board) {
        self.stage = match news {
            SweepNews::Progress(progress) => Stage::Running(progress),
            SweepNews::Done(Ok(sweep)) => Stage::Done(sweep::report(board, &sweep)),
            SweepNews::Done(Err(why)) => Stage::Failed(why),
        };
    }

    pub fn act(&mut self, action: Option<Action>) -> Outcome {
        match (action, &self.stage) {
            (Some(Action::Back), Stage::Waiting | Stage::Running(_)) => {
                self.cancelled.store(true, Ordering::Relaxed)
            }
            (Some(Action::Back | Action::Choose), Stage::Done(_) | Stage::Failed(_)) => {
                return Outcome::Close;
            }
            (Some(Action::Scroll(by)), _) => {
                self.scroll = keys::select(self.scroll, by, usize::MAX)
            }
            _ => return Outcome::Unused,
        }
        Outcome::Used
    }

    pub fn draw(&mut self, canvas: &mut Canvas) {
        let Progress { done, total } = match &self.stage {
            Stage::Waiting => Progress { done: 0, total: 0 },
            Stage::Running(progress) => *progress,
            Stage::Failed(why) => {
                let mut page = open_page(canvas, 70, 7);
                page.heading("no sweep", "");
                return page.paragraph(why, Ink::TROUBLE);
            }
            Stage::Done(report) => {
                // The table needs all of 80 columns, so it has no frame.
                let screen = canvas.area();
                let area = Rect { y: 2, height: screen.height.saturating_sub(3), ..screen };
                canvas.widget(Clear, area, Ink::PLAIN);
                self.scroll =
                    self.scroll.min(report.lines().count().saturating_sub(area.height.into()));
                for (row, line) in area.rows().zip(report.lines().skip(self.scroll)) {
                    Pen::new(canvas, row).fitted(line, Ink::PLAIN);
                }
                return;
            }
        };
        let mut page = open_page(canvas, 60, 4);
        page.heading("sweep", &format!("{done} of {total} codes"));
        if let Some(mut pen) = page.line() {
            pen.gauge(done as f32 / total.max(1) as f32, Some(Ink::GOOD));
        }
        page.paragraph("Live counting is suspended. Esc cancels.", Ink::MUTED);
    }
}
