//! Accounting for every overflow that an armed event was due to deliver.

use super::frame::Cell;
use crate::events::Trigger;
use crate::sample::{Overflows, Spread};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Account {
    pub expected: u64,
    pub delivered: u64,
    /// Estimated from the time spent throttled.
    pub throttled: u64,
    pub lost: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct OverflowFigures {
    /// Absent where the event could not be armed.
    pub interval: Option<Account>,
    /// The count behind `expected` could be trusted.
    pub expected_is_known: bool,
    /// Over the intervals since the last reset in which it could.
    pub total: Account,
    pub period: Spread,
    pub spacing_ns: Spread,
    /// The part of an overflow that the intervals so far have left over.
    remainder: f64,
}

impl Account {
    pub fn unexplained(&self) -> u64 {
        self.expected
            .saturating_sub(self.delivered)
            .saturating_sub(self.throttled)
            .saturating_sub(self.lost)
    }
}

impl OverflowFigures {
    /// `counting` is the event's count, `armed` the cell of its twin that overflows, and
    /// `running_ns` how long that twin ran.
    pub fn advance(
        &mut self,
        trigger: Trigger,
        counting: &Cell,
        armed: &Cell,
        running_ns: u64,
        seen: &Overflows,
    ) {
        if armed.count.is_none() {
            self.interval = None;
            return;
        }
        let due = match trigger {
            Trigger::Frequency(hertz) => Some(hertz as f64 * running_ns as f64 / 1e9),
            Trigger::Period(period) => counting
                .usable()
                .map(|count| count as f64 * f64::from(armed.coverage) / period.max(1) as f64),
        };
        let with_remainder = due.unwrap_or(0.0) + self.remainder;
        let expected = with_remainder as u64;
        self.remainder = (with_remainder - expected as f64).min(1.0);
        let missing = expected.saturating_sub(seen.delivered).saturating_sub(seen.lost);
        let throttled_share = seen.throttled_ns as f64 / running_ns.max(1) as f64;
        let throttled = missing.min((expected as f64 * throttled_share).round() as u64);
        self.interval =
            Some(Account { expected, delivered: seen.delivered, throttled, lost: seen.lost });
        self.expected_is_known = due.is_some();
        self.spacing_ns = seen.spacing_ns;
        self.period = match trigger {
            Trigger::Period(period) => {
                Spread { count: 1, sum: period, least: period, most: period }
            }
            Trigger::Frequency(_) => seen.period,
        };
        if self.expected_is_known {
            let total = &mut self.total;
            total.expected = total.expected.saturating_add(expected);
            total.delivered = total.delivered.saturating_add(seen.delivered);
            total.throttled = total.throttled.saturating_add(throttled);
            total.lost = total.lost.saturating_add(seen.lost);
        }
    }
}
