//! The doctor's findings as text, fit to paste into a bug report.

use std::io::{self, Write};
use std::time::Duration;

use super::{Check, Verdict};
use crate::machine::{Board, format_cpu_list};
use crate::probe::text::{grouped, paragraph};

/// Of the CPUs in a cluster that share a verdict and a fix, no more than this are each shown.
const SHOWN_IN_FULL: usize = 4;

const VERDICTS: [(Verdict, &str); 4] = [
    (Verdict::Ok, "ok"),
    (Verdict::Warn, "warn"),
    (Verdict::Fail, "FAIL"),
    (Verdict::Skipped, "skipped"),
];

const LINEAR: &str = "So the counter follows the work. If your own loop costs the same at any \
    length, look for a print between your two reads, or a loop that the compiler removed.";

pub fn write(out: &mut impl Write, board: &Board, all: &[Check], took: Duration) -> io::Result<()> {
    let model = board.model.as_ref().map(|model| format!("{model}, ")).unwrap_or_default();
    writeln!(out, "pmutop {} doctor", env!("CARGO_PKG_VERSION"))?;
    paragraph(out, "board      ", &format!("{model}{}", board.summary()))?;
    paragraph(out, "kernel     ", &format!("{} {}", board.kernel, board.arch))?;
    writeln!(out)?;
    for checks in all.chunk_by(|a, b| a.check == b.check) {
        write_check(out, board, checks)?;
    }
    let tally = VERDICTS.map(|(verdict, word)| {
        let count = all.iter().filter(|check| check.finding.verdict == verdict).count();
        format!("{count} {}", word.to_ascii_lowercase())
    });
    writeln!(out, "\n{}, in {:.1} s", tally.join(", "), took.as_secs_f64())
}

fn write_check(out: &mut impl Write, board: &Board, checks: &[Check]) -> io::Result<()> {
    let mut name = checks[0].check;
    let mut line = |word: &str, text: &str| {
        paragraph(out, &format!("{:11}{word:8}", std::mem::take(&mut name)), text)
    };
    let outcomes = grouped(checks, |check| (check.finding.verdict, check.finding.fix.as_deref()));
    for ((verdict, fix), alike) in outcomes {
        let word = VERDICTS.iter().find(|known| known.0 == verdict).map_or("", |known| known.1);
        let cluster_of = |check: &Check| check.cpu.and_then(|cpu| board.cluster_of(cpu));
        for (_, cluster) in grouped(alike, cluster_of) {
            let details = grouped(cluster, |check| check.finding.detail.as_str());
            let shown = if details.len() > SHOWN_IN_FULL { 1 } else { details.len() };
            for (detail, same) in &details[..shown] {
                line(word, &format!("{}{detail}", cpus(same)))?;
            }
            let rest: Vec<&Check> =
                details[shown..].iter().flat_map(|same| same.1.clone()).collect();
            if !rest.is_empty() {
                line(word, &format!("{}likewise; --json has the figures", cpus(&rest)))?;
            }
        }
        if let Some(fix) = fix {
            line("  fix:", fix)?;
        }
    }
    let all_ok = checks.iter().all(|check| check.finding.verdict == Verdict::Ok);
    if checks[0].check == "linearity" && all_ok {
        line("", LINEAR)?;
    }
    Ok(())
}

fn cpus(checks: &[&Check]) -> String {
    let mut cpus: Vec<u32> = checks.iter().filter_map(|check| check.cpu).collect();
    cpus.sort_unstable();
    if cpus.is_empty() { String::new() } else { format!("CPU {}: ", format_cpu_list(&cpus)) }
}
