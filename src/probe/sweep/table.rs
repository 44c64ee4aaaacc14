//! A sweep as a table for people, or as JSON for scripts.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::judge::WEAK;
use super::{LOADS, Row, Sweep, Verdict};
use crate::events::Mode;
use crate::machine::Board;
use crate::probe::text::{WIDTH, figure, grouped, json_line, paragraph};

const COLUMN: usize = 7;
const NAME_COLUMN: usize = WIDTH - COLUMN * LOADS.len();

pub fn write_text(out: &mut impl Write, board: &Board, sweep: &Sweep) -> io::Result<()> {
    let cluster = &board.clusters[sweep.cluster];
    let pmu = cluster.pmu.as_ref().map_or("", |pmu| &pmu.name).escape_default();
    let extent = match sweep.complete {
        true => sweep.total.to_string(),
        false => format!("cancelled after {} of {}", sweep.rows.len(), sweep.total),
    };
    let mode = if sweep.mode == Mode::User { "user only" } else { "user and kernel" };
    let (cpu, core, took) = (sweep.cpu, &cluster.core_name, sweep.took.as_secs_f64());
    let title = format!("CPU {cpu}, {core} ({pmu}): {extent} events in {took:.1} s, {mode}");
    paragraph(out, "", &title)?;

    let counting = by_response(sweep, Verdict::Counting);
    if !counting.is_empty() {
        write!(out, "\n{:NAME_COLUMN$}", "counts per operation")?;
        LOADS.iter().try_for_each(|load| write!(out, "{:>COLUMN$}", load.label))?;
        writeln!(out)?;
    }
    for (response, rows) in &counting {
        writeln!(out, "Responds to {response}")?;
        rows.iter().try_for_each(|row| write_figures(out, row))?;
    }
    let others = [
        (Verdict::Silent, "Silent"),
        (Verdict::Suspect, "Suspect"),
        (Verdict::NotCounted, "Not counted"),
        (Verdict::Refused, "Refused"),
    ];
    for (verdict, word) in others {
        for (why, rows) in by_response(sweep, verdict) {
            let why = if verdict == Verdict::Silent { "zero under every load" } else { why };
            writeln!(out, "\n{word} ({}): {why}", rows.len())?;
            paragraph(out, " ", &folded(&rows))?;
        }
    }
    for note in &sweep.notes {
        writeln!(out)?;
        paragraph(out, "", note)?;
    }
    Ok(())
}

pub fn write_legend(out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "\nOne operation is:")?;
    for pair in LOADS.chunks(2) {
        let cells = pair.iter().map(|load| format!(" {:6}  {:30}", load.label, load.description));
        writeln!(out, "{}", cells.collect::<String>().trim_end())?;
    }
    writeln!(out, "A dot is under {WEAK}; ~ marks an event estimated from part of the time.")
}

fn by_response(sweep: &Sweep, verdict: Verdict) -> Vec<(&str, Vec<&Row>)> {
    grouped(sweep.rows.iter().filter(|row| row.verdict == verdict), |row| &*row.responds_to)
}

fn write_figures(out: &mut impl Write, row: &Row) -> io::Result<()> {
    let mark = if row.coverage < 1.0 { '~' } else { ' ' };
    let mut title = match (row.by_name, row.name.as_str()) {
        (true, name) => format!("{mark}{name}"),
        (false, "") => format!("{mark}{:#04x} (undocumented)", row.code),
        (false, name) => format!("{mark}{:#04x} {name}", row.code),
    };
    if title.len() > NAME_COLUMN {
        writeln!(out, "{title}")?;
        title.clear();
    }
    write!(out, "{title:NAME_COLUMN$}")?;
    for count in row.per_operation {
        let cell = if count > 0.0 && count < WEAK { ".".into() } else { figure(count) };
        write!(out, "{cell:>COLUMN$}")?;
    }
    writeln!(out)
}

/// `0x00-0x07 0x09`, or the names of events that have no code.
fn folded(rows: &[&Row]) -> String {
    let runs = rows.chunk_by(|a, b| !a.by_name && a.code + 1 == b.code).map(|run| match run {
        [first, .., last] => format!("{:#04x}-{:#04x}", first.code, last.code),
        _ if run[0].by_name => run[0].name.clone(),
        _ => format!("{:#04x}", run[0].code),
    });
    runs.collect::<Vec<_>>().join(" ")
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Line<'a> {
    Sweep {
        cpu: u32,
        code: Option<String>,
        name: Option<&'a str>,
        verdict: Verdict,
        per_operation: Option<BTreeMap<&'a str, f64>>,
        responds_to: &'a str,
        coverage: f64,
        mode: Mode,
    },
    Notice {
        time: f64,
        message: String,
    },
}

pub fn write_json(out: &mut impl Write, sweep: &Sweep) -> io::Result<()> {
    for row in &sweep.rows {
        let figures = LOADS.iter().map(|load| load.label).zip(row.per_operation);
        let has_figures = matches!(row.verdict, Verdict::Counting | Verdict::Silent);
        let line = Line::Sweep {
            cpu: sweep.cpu,
            code: (!row.by_name).then(|| format!("{:#04x}", row.code)),
            name: Some(row.name.as_str()).filter(|name| !name.is_empty()),
            verdict: row.verdict,
            per_operation: has_figures.then(|| figures.collect()),
            responds_to: &row.responds_to,
            coverage: row.coverage,
            mode: sweep.mode,
        };
        json_line(out, &line)?;
    }
    let cancelled = (!sweep.complete)
        .then(|| format!("Cancelled after {} of {} events.", sweep.rows.len(), sweep.total));
    for note in sweep.notes.iter().chain(&cancelled) {
        let message = format!("CPU {}: {note}", sweep.cpu);
        json_line(out, &Line::Notice { time: sweep.took.as_secs_f64(), message })?;
    }
    Ok(())
}
