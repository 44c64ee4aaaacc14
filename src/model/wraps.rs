//! A computed 32-bit register that was zero when counting began. perf reports no wraps.

use super::frame::{Cell, Frame};
use super::judge::DIVIDER;
use crate::events::Role;
use crate::sample::Series;

const SPAN: u64 = 1 << 32;
/// Above what a day-long interval can hold, so that only a damaged recording meets it.
const MOST_WRAPS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wrap {
    /// Estimated, taking the rate as steady over the interval.
    pub time_ns: u64,
    pub cpu: u32,
    pub series: usize,
    /// 1 for the register's first wrap.
    pub ordinal: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Register {
    pub wraps: u64,
    /// From 0 to 1.
    pub fill: f32,
    pub ticks_per_second: Option<f32>,
    pub wrapped: bool,
}

/// How many events make one tick of a series's register.
pub fn events_per_tick(series: &Series, divided: bool) -> u64 {
    if divided && series.event.role == Role::Cycles { DIVIDER } else { 1 }
}

impl Register {
    pub fn of(cell: &Cell, events_per_tick: u64) -> Self {
        let ticks = cell.lifetime / events_per_tick;
        let before = cell.lifetime.saturating_sub(cell.usable().unwrap_or(0)) / events_per_tick;
        Self {
            wraps: ticks / SPAN,
            fill: (ticks % SPAN) as f32 / SPAN as f32,
            ticks_per_second: cell.rate.map(|rate| rate / events_per_tick as f32),
            wrapped: ticks / SPAN > before / SPAN,
        }
    }

    /// Seconds from one wrap to the next, at the present rate.
    pub fn period(&self) -> Option<f32> {
        self.ticks_per_second.filter(|&rate| rate > 0.0).map(|rate| SPAN as f32 / rate)
    }

    pub fn seconds_to_wrap(&self) -> Option<f32> {
        self.period().map(|period| period * (1.0 - self.fill))
    }
}

/// The wraps within a frame's interval, in time order.
pub fn wraps_in(frame: &Frame, divided: bool) -> Vec<Wrap> {
    let mut wraps = Vec::new();
    for (index, series) in frame.setup.chosen().filter(|(_, series)| series.is_hardware()) {
        let span = SPAN * events_per_tick(series, divided);
        for (cell, &cpu) in frame.row(index).iter().zip(&frame.setup.cpus) {
            let Some(count) = cell.usable() else { continue };
            let passed = cell.lifetime.saturating_sub(count) / span + 1..=cell.lifetime / span;
            wraps.extend(passed.take(MOST_WRAPS - wraps.len()).map(|ordinal| {
                let since = (cell.lifetime - ordinal * span) as f64 / count as f64;
                let time_ns =
                    frame.time_ns.saturating_sub((since * frame.interval_ns as f64) as u64);
                Wrap { time_ns, cpu, series: index, ordinal }
            }));
        }
    }
    wraps.sort_by_key(|wrap| wrap.time_ns);
    wraps
}

/// The widest gap between two CPUs' registers: the jump that a raw reader sees on migrating.
pub fn drift(cells: &[Cell], events_per_tick: u64) -> Option<u64> {
    let ticks = || {
        cells
            .iter()
            .filter(|cell| cell.usable().is_some())
            .map(|cell| cell.lifetime / events_per_tick)
    };
    ticks().nth(1)?;
    Some(ticks().max()? - ticks().min()?)
}
