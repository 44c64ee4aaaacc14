//! One JSON object a line.

use std::io;

use super::{Row, coverage, seconds};

pub(super) fn row(out: &mut Vec<u8>, row: &Row) -> io::Result<()> {
    let mut object = Object(out);
    match *row {
        Row::Count(ref count) => object
            .raw(r#"{"type":"count","time":"#, count.time)
            .raw(r#","interval":"#, &seconds(count.cell.interval_ns))
            .number(r#","cpu":"#, Some(count.cpu.into()))
            .text(r#","event":"#, Some(count.event))?
            .text(r#","code":"#, count.code)?
            .number(r#","count":"#, count.cell.count)
            .raw(r#","state":""#, count.cell.state.name())
            .raw(r#"","coverage":"#, &coverage(count.cell))
            .raw(r#","mode":""#, count.mode)
            .number(r#"","pid":"#, count.pid.map(u64::from)),
        Row::Migration(step) => object
            .raw(r#"{"type":"migration","time":"#, &seconds(step.time_ns))
            .number(r#","tid":"#, Some(step.tid.into()))
            .number(r#","from":"#, Some(step.from.into()))
            .number(r#","to":"#, Some(step.to.into())),
        Row::Wrap { time_ns, cpu, event } => object
            .raw(r#"{"type":"wrap","time":"#, &seconds(time_ns))
            .number(r#","cpu":"#, Some(cpu.into()))
            .text(r#","event":"#, Some(event))?
            .raw(r#","computed":"#, "true"),
        Row::Overflow { time_ns, cpu, event, expected, delivered, lost, throttled } => object
            .raw(r#"{"type":"overflow","time":"#, &seconds(time_ns))
            .number(r#","cpu":"#, Some(cpu.into()))
            .text(r#","event":"#, Some(event))?
            .number(r#","expected":"#, expected)
            .number(r#","delivered":"#, Some(delivered))
            .number(r#","lost":"#, Some(lost))
            .number(r#","throttled":"#, Some(throttled)),
        Row::Notice { time_ns, message } => object
            .raw(r#"{"type":"notice","time":"#, &seconds(time_ns))
            .text(r#","message":"#, Some(message))?,
    }
    .raw("}", "\n");
    Ok(())
}

/// Keys are written ready-made, since escaping them for each row would double its cost.
struct Object<'a>(&'a mut Vec<u8>);

impl Object<'_> {
    fn raw(&mut self, key: &str, value: &str) -> &mut Self {
        self.0.extend_from_slice(key.as_bytes());
        self.0.extend_from_slice(value.as_bytes());
        self
    }

    fn number(&mut self, key: &str, value: Option<u64>) -> &mut Self {
        let mut digits = itoa::Buffer::new();
        self.raw(key, value.map_or("null", |value| digits.format(value)))
    }

    fn text(&mut self, key: &str, value: Option<&str>) -> io::Result<&mut Self> {
        self.raw(key, "");
        serde_json::to_writer(&mut *self.0, &value)?;
        Ok(self)
    }
}
