//! One table for every kind of row, with the JSON fields as its columns.

use std::io::{self, Write};

use compact_str::CompactString;

use super::{Row, coverage, seconds};
use crate::text::whole;

const COLUMNS: [&str; 19] = [
    "type",
    "time",
    "interval",
    "cpu",
    "event",
    "code",
    "count",
    "state",
    "coverage",
    "mode",
    "pid",
    "tid",
    "from",
    "to",
    "computed",
    "expected",
    "delivered",
    "lost",
    "throttled",
];

pub(super) fn heading(out: &mut Vec<u8>) {
    out.extend_from_slice(COLUMNS.join(",").as_bytes());
    out.push(b'\n');
}

pub(super) fn row(out: &mut Vec<u8>, row: &Row) -> io::Result<()> {
    let number = |value: u32| whole(value.into());
    let optional = |value: Option<u64>| value.map(whole).unwrap_or_default();
    // The first columns, then any that are further on, with the position of the first of those.
    let mut write = |first: &[&str], position: usize, further: &[&str]| {
        let mut fields = [""; COLUMNS.len()];
        fields[..first.len()].copy_from_slice(first);
        fields[position..][..further.len()].copy_from_slice(further);
        for field in fields {
            out.extend_from_slice(field.as_bytes());
            out.push(b',');
        }
        out.pop();
        out.push(b'\n');
    };
    match *row {
        Row::Count(ref count) => write(
            &[
                "count",
                count.time,
                &seconds(count.cell.interval_ns),
                &number(count.cpu),
                &quoted(count.event),
            ],
            5,
            &[
                count.code.unwrap_or_default(),
                &optional(count.cell.count),
                count.cell.state.name(),
                &coverage(count.cell),
                count.mode,
                &optional(count.pid.map(u64::from)),
            ],
        ),
        Row::Migration(step) => {
            write(
                &["migration", &seconds(step.time_ns)],
                11,
                &[&number(step.tid), &number(step.from), &number(step.to)],
            );
        }
        Row::Wrap { time_ns, cpu, event } => {
            write(&["wrap", &seconds(time_ns), "", &number(cpu), &quoted(event)], 14, &["true"])
        }
        Row::Overflow { time_ns, cpu, event, expected, delivered, lost, throttled } => write(
            &["overflow", &seconds(time_ns), "", &number(cpu), &quoted(event)],
            15,
            &[&optional(expected), &whole(delivered), &whole(lost), &whole(throttled)],
        ),
        // Prose has no place in a table of numbers, and is not worth failing for.
        Row::Notice { message, .. } => drop(writeln!(io::stderr(), "pmutop: {message}")),
    }
    Ok(())
}

/// The only free text in the table. A spreadsheet must not take it for a formula.
fn quoted(name: &str) -> CompactString {
    let guard = if name.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    if guard.is_empty() && !name.contains([',', '"', ';']) {
        return name.into();
    }
    compact_str::format_compact!("\"{guard}{}\"", name.replace('"', "\"\""))
}
