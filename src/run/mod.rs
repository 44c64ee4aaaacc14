//! Putting the parts together for one run.

mod consumers;
mod files;
mod live;
mod replay;
mod supervisor;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::Result;

use crate::cli::{Cli, CpuList, Monitor, Tool, Usage};
use crate::events::listing::{self, ListError};
use crate::machine::{Board, Root, format_cpu_list};
use crate::probe::{doctor, sweep};
use crate::report::Format;

pub fn run(cli: Cli) -> Result<ExitCode> {
    let (root, monitor) = (Root::system(), cli.monitor);
    if let Some(path) = &monitor.replay {
        return replay::run(&monitor, path);
    }
    let board = Board::discover(&root)?;
    let Some(tool) = cli.tool else { return live::run(monitor, root, board) };
    let out = &mut io::stdout().lock();
    match tool {
        Tool::List { query, core, json } => {
            let query = (!query.is_empty()).then(|| query.join(" "));
            listing::list(&board, query.as_deref(), core.as_deref(), json, out).map_err(
                |error| match error {
                    ListError::Usage(message) => Usage(message).into(),
                    ListError::Io(error) => anyhow::Error::from(error),
                },
            )?;
        }
        Tool::Sweep { cpus, json } => {
            sweep::command(&root, &board, present(cpus, &board)?.as_deref(), json, out)?
        }
        Tool::Doctor { json } if !doctor::command(&root, &board, json, out)? => {
            return Ok(ExitCode::FAILURE);
        }
        Tool::Doctor { .. } => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// The reader has all that it wanted, which is no failure.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

fn present(cpus: Option<CpuList>, board: &Board) -> Result<Option<Vec<u32>>, Usage> {
    let Some(CpuList(cpus)) = cpus else { return Ok(None) };
    match cpus.iter().find(|&&cpu| board.index_of(cpu).is_none()) {
        Some(cpu) => Err(Usage(format!(
            "there is no CPU {cpu}; this machine has {}",
            format_cpu_list(&all_cpus(board))
        ))),
        None => Ok(Some(cpus)),
    }
}

fn all_cpus(board: &Board) -> Vec<u32> {
    board.cpus.iter().map(|cpu| cpu.id).collect()
}

/// The format of the rows, or `None` to draw the screen.
fn row_format(monitor: &Monitor) -> Option<Format> {
    let can_draw =
        io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
    match monitor {
        Monitor { json: true, .. } => Some(Format::Json),
        Monitor { csv: true, .. } => Some(Format::Csv),
        Monitor { batch: false, output: None, .. } if can_draw => None,
        _ => Some(Format::Text),
    }
}
