//! Writing a recording, a whole sample at a time, so that it can be cut anywhere.

use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;

use super::{Header, MAGIC, VERSION, kind};
use crate::sample::{Sample, Setup};

pub struct Writer<W> {
    out: W,
    setup: Option<Arc<Setup>>,
    buffer: Vec<u8>,
}

impl<W: Write> Writer<W> {
    /// The header goes out with the first sample.
    pub fn new(out: W, header: &Header) -> io::Result<Self> {
        let mut writer =
            Self { out, setup: None, buffer: [&MAGIC[..], &VERSION.to_le_bytes()].concat() };
        writer.block(kind::HEADER, header)?;
        Ok(writer)
    }

    pub fn push(&mut self, sample: &Sample) -> io::Result<()> {
        if !self.setup.as_ref().is_some_and(|setup| Arc::ptr_eq(setup, &sample.setup)) {
            self.block(kind::SETUP, &sample.setup)?;
            self.setup = Some(sample.setup.clone());
        }
        self.block(kind::SAMPLE, sample)?;
        self.out.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }

    fn block(&mut self, kind: u8, content: &impl Serialize) -> io::Result<()> {
        let start = self.buffer.len();
        self.buffer.extend([kind, 0, 0, 0, 0]);
        self.buffer = postcard::to_extend(content, std::mem::take(&mut self.buffer))
            .map_err(io::Error::other)?;
        let length = u32::try_from(self.buffer.len() - start - 5)
            .ok()
            .filter(|&length| length <= kind::most_bytes(kind));
        let length =
            length.ok_or_else(|| io::Error::other("a sample is larger than a recording allows"))?;
        self.buffer[start + 1..][..4].copy_from_slice(&length.to_le_bytes());
        let checksum = crc32fast::hash(&self.buffer[start..]);
        self.buffer.extend(checksum.to_le_bytes());
        Ok(())
    }
}
