//! One thread's counters on every CPU, which all that it starts inherits.
//!
//! They are single events, because inherited groups fail under thread churn. Their `time_enabled`
//! covers every CPU, so the time that they were due comes from a dummy event beside them.

use std::io;
use std::sync::Arc;

use perf_event::{Builder, Counter};

use super::open::{self, Place};
use super::rings::{OverflowRings, TargetRings};
use super::{nanos, plan, ring};
use crate::machine::Board;
use crate::sample::{Reading, Setup, ThreadWork};

/// Everything needed to open a thread's counters.
pub struct Pattern<'a> {
    pub setup: &'a Setup,
    pub board: &'a Board,
    pub overflows: &'a OverflowRings,
    /// Absent on a kernel too old for the records.
    pub records: Option<&'a TargetRings>,
    pub switches: bool,
    /// Count nothing until the thread, or one that inherits from it, calls exec.
    pub from_exec: bool,
}

impl Pattern<'_> {
    /// How many descriptors one thread's counters hold.
    pub fn descriptors(&self) -> usize {
        let clusters = self.setup.cpus.iter().filter_map(|&cpu| self.board.cluster_of(cpu));
        let taps = clusters.flat_map(|cluster| {
            self.setup.series.iter().filter_map(move |series| series.open_code(cluster))
        });
        self.board.cpus.len() + taps.count()
    }
}

pub struct ThreadCounters {
    pub name: Arc<str>,
    pub has_offspring: bool,
    seats: Vec<Seat>,
    /// Since the last [`Self::take_work`].
    cpu_ns: u64,
    counts: Vec<(u64, u64)>,
}

/// The thread on one CPU.
struct Seat {
    /// The CPU's position in the setup, unless it is watched only for migrations.
    index: Option<usize>,
    dummy: Counter,
    due_ns: u64,
    taps: Vec<Tap>,
}

struct Tap {
    series: usize,
    counter: Counter,
    value: u64,
    running_ns: u64,
    /// How far it was ahead of the dummy at the last read, for being read after it.
    lead_ns: u64,
}

/// A dummy event that reports the births and deaths in a thread's family, on one CPU.
pub fn herald(tid: u32, cpu: u32) -> Builder<'static> {
    let mut builder = open::dummy(Place::Family { tid, cpu });
    ring::stamp(builder.task(true));
    builder
}

impl ThreadCounters {
    pub fn open(pattern: &Pattern, tid: u32, name: &str) -> io::Result<Self> {
        let Pattern { setup, board, .. } = pattern;
        let build = |mut builder: Builder| {
            builder.enabled(!pattern.from_exec).enable_on_exec(pattern.from_exec).build()
        };
        let mut seats = Vec::with_capacity(board.cpus.len());
        for (position, cpu) in board.cpus.iter().enumerate() {
            let place = Place::Family { tid, cpu: cpu.id };
            let dummy = match pattern.records {
                Some(records) => {
                    let mut builder = herald(tid, cpu.id);
                    builder.comm(true).context_switch(pattern.switches);
                    let dummy = build(builder)?;
                    records.rings[position].attach(&dummy)?;
                    dummy
                }
                None => build(open::dummy(place))?,
            };
            let index = setup.cpus.binary_search(&cpu.id).ok();
            let mut taps = Vec::new();
            for (series, event) in setup.series.iter().enumerate() {
                if let (Some(index), Some(builder)) =
                    (index, plan::builder(event, cpu.cluster, place))
                {
                    let counter = build(builder)?;
                    pattern.overflows.attach(series, index, &counter)?;
                    taps.push(Tap { series, counter, value: 0, running_ns: 0, lead_ns: 0 });
                }
            }
            seats.push(Seat { index, dummy, due_ns: 0, taps });
        }
        let counts = vec![(0, 0); setup.series.len()];
        Ok(Self { name: name.into(), has_offspring: false, seats, cpu_ns: 0, counts })
    }

    /// Adds what was counted since the last read to `totals`, in the setup's cell order, and tells
    /// `ran` each CPU, by its position on the board, where the thread's family ran, and how long.
    pub fn read(&mut self, setup: &Setup, totals: &mut [Reading], mut ran: impl FnMut(usize, u64)) {
        for (position, seat) in self.seats.iter_mut().enumerate() {
            let Ok(dummy) = seat.dummy.read_full() else { continue };
            let due = advance(&mut seat.due_ns, nanos(dummy.time_running()));
            // Most threads sleep, or stay on one CPU, and then their events cannot have moved.
            if due == 0 {
                continue;
            }
            ran(position, due);
            let Some(index) = seat.index else { continue };
            self.cpu_ns += due;
            for tap in &mut seat.taps {
                let total = &mut totals[setup.cell(tap.series, index)];
                total.due_ns += due;
                let Ok(data) = tap.counter.read_full() else { continue };
                let count =
                    data.count().wrapping_sub(std::mem::replace(&mut tap.value, data.count()));
                let counted = advance(&mut tap.running_ns, nanos(data.time_running()));
                // Only hardware events can be short of a counter.
                let running = if setup.series[tap.series].is_hardware() {
                    due.min(counted + tap.lead_ns)
                } else {
                    due
                };
                tap.lead_ns = counted.saturating_sub(due);
                total.value = total.value.wrapping_add(count);
                total.running_ns += running;
                let own = &mut self.counts[tap.series];
                *own = (own.0.wrapping_add(count), own.1 + running);
            }
        }
    }

    pub fn take_work(&mut self, tid: u32) -> Option<ThreadWork> {
        (self.cpu_ns > 0).then(|| ThreadWork {
            tid,
            name: self.name.clone(),
            has_offspring: self.has_offspring,
            cpu_ns: std::mem::take(&mut self.cpu_ns),
            counts: self.counts.iter_mut().map(std::mem::take).collect(),
        })
    }

    /// Frees or takes back the PMU's counters. The dummy runs on, so that its records do too.
    pub fn set_enabled(&mut self, enabled: bool) {
        let taps = self.seats.iter_mut().flat_map(|seat| &mut seat.taps);
        taps.for_each(|tap| super::set_enabled(&mut tap.counter, enabled));
    }
}

/// Moves a running total on, and gives the step.
fn advance(total: &mut u64, to: u64) -> u64 {
    to.saturating_sub(std::mem::replace(total, to.max(*total)))
}
