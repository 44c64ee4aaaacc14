//! Aligned rows for people. Every line that is not a count begins with `#`.

use std::io::{self, Write};

use super::{Count, Row, seconds};
use crate::machine::Board;
use crate::model::State;
use crate::text::{percent, printable, scaled, whole};

const SPACES: &[u8; 20] = b"                    ";

pub(super) fn heading(out: &mut Vec<u8>, board: &Board) {
    let lines = format!(
        "# {}, Linux {}\n#      time cpu          count      rate mode   code   state        event\n",
        printable(&board.summary()),
        printable(&board.kernel)
    );
    out.extend_from_slice(lines.as_bytes());
}

pub(super) fn row(out: &mut Vec<u8>, row: &Row) -> io::Result<()> {
    match *row {
        Row::Count(ref row) => count(out, row),
        Row::Migration(step) => {
            let fields: [&str; 9] = [
                "# ",
                &seconds(step.time_ns),
                " migration: thread ",
                &whole(step.tid.into()),
                " CPU ",
                &whole(step.from.into()),
                " -> ",
                &whole(step.to.into()),
                "\n",
            ];
            fields.iter().for_each(|field| out.extend_from_slice(field.as_bytes()));
        }
        Row::Wrap { time_ns, cpu, event } => {
            writeln!(out, "# {} wrap: CPU {cpu} {event} (computed)", seconds(time_ns))?
        }
        Row::Overflow { time_ns, cpu, event, expected, delivered, lost, throttled } => writeln!(
            out,
            "# {} overflow: CPU {cpu} {event}: expected {}, delivered {delivered}, throttled {throttled}, lost {lost}",
            seconds(time_ns),
            expected.map_or("unknown".into(), whole)
        )?,
        Row::Notice { message, .. } => writeln!(out, "# {message}")?,
    }
    Ok(())
}

fn count(out: &mut Vec<u8>, row: &Count) {
    let cell = row.cell;
    let mut field = |text: &str, width: isize| {
        let padding = &SPACES[..width.unsigned_abs().saturating_sub(text.len())];
        let parts = if width < 0 { [text.as_bytes(), padding] } else { [padding, text.as_bytes()] };
        parts.iter().for_each(|part| out.extend_from_slice(part));
        out.push(b' ');
    };
    field(row.time, 11);
    field(&whole(row.cpu.into()), 3);
    field(&cell.count.map_or("-".into(), whole), 14);
    field(&cell.rate.map_or("-".into(), |rate| scaled(rate, "/s")), 9);
    field(row.mode, -6);
    field(row.code.unwrap_or("-"), -6);
    field(cell.state.name(), -12);
    field(row.event, 0);
    if cell.state == State::Scaled && cell.coverage < 1.0 {
        field(&format!("(counted {} of the time)", percent(cell.coverage)), 0);
    }
    if let Some(rate) = cell.rate.filter(|_| row.events_per_tick > 1) {
        field(
            &format!("(/64, computed: {} ticks/s)", scaled(rate / row.events_per_tick as f32, "")),
            0,
        );
    }
    out.pop();
    out.push(b'\n');
}
