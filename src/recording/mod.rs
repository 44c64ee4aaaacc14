//! Samples to and from a file. docs/formats.md gives the layout.

mod reader;
mod writer;

use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use reader::{ReadError, Reader};
pub use writer::Writer;

use crate::machine::Board;

pub const MAGIC: &[u8; 8] = b"\x89pmutop\n";
/// Any change to a type that a recording holds needs a new version, and a migration from the old.
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The version of pmutop that made it.
    pub program: String,
    /// Seconds since 1970, by the board's clock.
    pub started: u64,
    /// The run began with `--divider`.
    pub divided: bool,
    pub board: Arc<Board>,
}

impl Header {
    /// For a run that starts now.
    pub fn new(board: Arc<Board>, divided: bool) -> Self {
        let started = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
        Self { program: env!("CARGO_PKG_VERSION").into(), started, divided, board }
    }

    /// Where the recording was made, in words.
    pub fn origin(&self) -> String {
        let Board { model, arch, kernel, .. } = &*self.board;
        let model = model.clone().unwrap_or_else(|| self.board.summary());
        format!("recorded on {model}: {arch}, Linux {kernel}, pmutop {}", self.program)
    }
}

/// The first byte of a block.
mod kind {
    pub const HEADER: u8 = b'H';
    pub const SETUP: u8 = b'U';
    pub const SAMPLE: u8 = b'S';

    /// Well above the largest block of this kind that collection makes.
    pub fn most_bytes(kind: u8) -> u32 {
        if kind == SAMPLE { 16 << 20 } else { 1 << 20 }
    }
}
