//! The `timer` check: the counter that programs read directly, which is not the cycle counter.

use super::counts::measured_hz;
use crate::machine::Cluster;
use crate::probe::doctor::Finding;
use crate::probe::doctor::figures::Figures;
use crate::probe::text::{duration, figure, scaled};
use crate::probe::timer::{NAME, Skew};

/// No core takes this many seconds to read its own register; a trap into the kernel does.
const EMULATED: f64 = 250e-9;
/// A core may read its timer this many seconds ahead of the instructions before it.
const EARLY: f64 = 200e-9;
const USE_THE_KERNEL: &str = "time with clock_gettime(CLOCK_MONOTONIC) instead";

pub fn timer(figures: &Figures, cluster: &Cluster) -> Finding {
    let Some(name) = NAME else {
        return Finding::skipped("pmutop knows no timer on this architecture");
    };
    let Some(timer) = &figures.timer else {
        return Finding::skipped(format!("programs cannot read a timer here: {name} traps"));
    };
    if timer.hz <= 0.0 {
        return Finding::fail(format!("{name} stands still or runs backwards"), USE_THE_KERNEL);
    }
    let known = |source| move |hz| (hz, source);
    let clock = (measured_hz(figures, cluster).map(known("measured")))
        .or(figures.claimed_hz.map(known("claimed")))
        .or(timer.cycles_per_tick.map(|cycles| timer.hz * f64::from(cycles)).map(known("implied")));
    let beside = clock.map_or("CPU clock unknown".into(), |(hz, source)| {
        format!("{} cycles a tick at the {source} {}", figure(hz / timer.hz), scaled(hz, "Hz"))
    });
    let (rate, cost) = (scaled(timer.hz, "Hz"), duration(timer.read_seconds));
    let detail = format!("{name} runs at {rate} ({beside}); a read takes {cost}");

    let (skew, range) = match timer.skew {
        Skew::Reference => (String::new(), None),
        Skew::Unanswered => ("; too busy to judge skew".into(), None),
        Skew::Between { reference, least, most } => {
            let seconds = |ticks: i64| ticks as f64 / timer.hz;
            // Either reading may fall anywhere in its tick.
            (format!("CPU {reference}"), Some((seconds(least - 1), seconds(most + 1))))
        }
    };
    let misdeclared = timer.declared_hz.filter(|hz| (hz / timer.hz - 1.0).abs() > 0.02);
    match (range, misdeclared) {
        (Some((least, most)), _) if least > EARLY || most < -EARLY => {
            let side = if least > EARLY { "ahead of" } else { "behind" };
            let by = duration(((least + most) / 2.0).abs());
            Finding::warn(
                format!("{detail}; {by} {side} {skew}"),
                format!(
                    "the CPUs' timers disagree: pin a program that reads it, or {USE_THE_KERNEL}"
                ),
            )
        }
        (_, Some(hz)) => Finding::warn(
            format!("{detail}; but CNTFRQ says {}", scaled(hz, "Hz")),
            format!("firmware set CNTFRQ wrongly: update it, or {USE_THE_KERNEL}"),
        ),
        _ if timer.read_seconds > EMULATED => Finding::warn(
            format!("{detail}, so it is emulated, and too slow to judge skew"),
            format!("each read costs about a system call: measure long spans, or {USE_THE_KERNEL}"),
        ),
        (Some((least, most)), _) => {
            let bound = duration(least.abs().max(most.abs()));
            Finding::ok(format!("{detail}; within {bound} of {skew}"))
        }
        (None, _) => Finding::ok(format!("{detail}{skew}")),
    }
    .with("timer_hz", timer.hz)
    .with("read_seconds", timer.read_seconds)
    .with("skew_least_seconds", range.map(|range| range.0))
    .with("skew_most_seconds", range.map(|range| range.1))
}
