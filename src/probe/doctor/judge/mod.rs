//! Verdicts on the doctor's figures. Nothing here measures or reads a file.

mod board;
mod counts;
mod divider;
mod overflows;
#[cfg(test)]
mod tests;
mod timer;

use super::Finding;
use super::figures::Figures;
use crate::machine::Cluster;
pub use board::{access, pmu};

type Judge = fn(&Figures, &Cluster) -> Finding;

pub const PER_CPU: [(&str, Judge); 7] = [
    ("counting", counts::counting),
    ("linearity", counts::linearity),
    ("interrupt", overflows::interrupt),
    ("sampling", overflows::sampling),
    ("divider", divider::divider),
    ("clock", counts::clock),
    ("timer", timer::timer),
];

/// For a check that needs a working cycle counter and found none.
fn without_cycles(figures: &Figures) -> Finding {
    let why = figures.counts.as_ref().err().map(String::as_str);
    Finding::skipped(why.unwrap_or("no usable cycles; see the counting check"))
}
