//! The `sweep` subcommand: which CPUs, the progress bar and Ctrl-C.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::SIGINT;

use super::{Progress, Verdict, cluster_to_sweep, default_cpus, run, table};
use crate::machine::{Board, Root};

/// With its label and count, the bar fits 40 columns.
const BAR: usize = 16;

/// Sweeps `cpus`, or one CPU of each cluster. Ctrl-C ends it early, with what was done printed.
pub fn command(
    root: &Root,
    board: &Board,
    cpus: Option<&[u32]>,
    json: bool,
    out: &mut impl Write,
) -> anyhow::Result<()> {
    let cpus = cpus.map_or_else(|| default_cpus(root, board), |cpus| Ok(cpus.to_vec()))?;
    for &cpu in &cpus {
        cluster_to_sweep(root, board, cpu)?;
    }
    let cancelled = Arc::new(AtomicBool::new(false));
    // A second Ctrl-C ends the process, should the output be blocked.
    signal_hook::flag::register_conditional_default(SIGINT, Arc::clone(&cancelled))?;
    signal_hook::flag::register(SIGINT, Arc::clone(&cancelled))?;

    let mut has_figures = false;
    for (position, &cpu) in cpus.iter().enumerate() {
        let mut bar = Bar { cpu, visible: io::stderr().is_terminal(), shown: None };
        let sweep = run(root, board, Some(cpu), |progress| {
            bar.show(progress);
            match cancelled.load(Ordering::Relaxed) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        bar.erase();
        let sweep = sweep?;
        has_figures |= sweep.rows.iter().any(|row| row.verdict == Verdict::Counting);
        if json {
            table::write_json(out, &sweep)?;
        } else {
            if position > 0 {
                writeln!(out)?;
            }
            table::write_text(out, board, &sweep)?;
        }
        out.flush()?;
        if !sweep.complete {
            break;
        }
    }
    if has_figures && !json {
        table::write_legend(out)?;
    }
    Ok(out.flush()?)
}

struct Bar {
    cpu: u32,
    visible: bool,
    shown: Option<Progress>,
}

impl Bar {
    fn show(&mut self, progress: Progress) {
        if self.visible && self.shown.replace(progress) != Some(progress) {
            let Progress { done, total } = progress;
            let filled = "#".repeat(BAR * done / total.max(1));
            draw(&format!("\rCPU {} [{filled:BAR$}] {done}/{total}", self.cpu));
        }
    }

    fn erase(&self) {
        if self.shown.is_some() {
            draw(&format!("\r{:39}\r", ""));
        }
    }
}

/// A terminal that has gone is no reason to lose the sweep.
fn draw(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
