//! Collection: the only code that names perf-event2.

mod attach;
pub mod bench;
mod collector;
mod control;
mod counters;
mod divider;
mod family;
mod grouping;
mod launch;
mod limits;
pub mod open;
pub mod overflow;
mod per_cpu;
mod per_thread;
mod pin;
mod plan;
pub mod record;
pub mod registers;
pub mod ring;
mod rings;
mod sampler;
mod switching;
mod target;
mod vitals;

use std::sync::Arc;
use std::time::Duration;

pub use collector::{Collector, Options, Target};
pub use control::{Control, Listener, Reply, Request};
pub use launch::{Launch, Streams};
pub use plan::{Wish, why_nothing_counts};
pub use sampler::{Pace, Sampler};

use crate::events::Kind;
use crate::machine::{Access, Board, Root};
use crate::sample::{Reading, Setup, Status};

/// The machine that is being counted.
pub struct Host {
    pub root: Root,
    pub board: Arc<Board>,
    pub access: Access,
    /// When the run began, on the records' clock.
    origin: u64,
}

impl Host {
    pub fn new(root: Root, mut board: Board) -> Self {
        bench::count_counters(&mut board);
        Self { access: Access::read(&root), root, board: Arc::new(board), origin: record::now() }
    }
}

/// Puts back the target's affinity and the divider bit. Any thread may call it, even in a panic.
pub fn undo() {
    pin::release();
    divider::restore();
}

/// Each series's reading on a CPU before anything is counted.
fn refused_readings(setup: &Setup, cpu: u32, cluster: usize) -> Vec<Reading> {
    let statuses =
        setup.series.iter().map(|series| match (&series.event.kind, &series.refusals[cluster]) {
            (Kind::Shared(readers), _) if !readers.contains(&cpu) => Status::Elsewhere,
            (_, Some(refusal)) => refusal.status,
            _ => Status::Open,
        });
    statuses.map(|status| Reading { status, ..Reading::default() }).collect()
}

/// A counter that will not start again shows as not counted, so failure needs no other report.
fn set_enabled(counter: &mut perf_event::Counter, enabled: bool) {
    let _ = if enabled { counter.enable() } else { counter.disable() };
}

fn nanos(time: Option<Duration>) -> u64 {
    time.map_or(0, |time| time.as_nanos() as u64)
}
