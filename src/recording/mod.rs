//! Samples to and from a file. docs/formats.md gives the layout.

mod reader;
mod writer;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use reader::{ReadError, Reader};
pub use writer::Writer;

use crate::machine::Board;

pub const MAGIC: &[u8; 8] = b"\x89pmutop\n";
/// Any change to a type that a recording holds needs a new version, and a migration from the old.
const VERSION: u32 = 1;
/// Well above the largest sample that collection makes.
const MOST_BLOCK_BYTES: u32 = 16 << 20;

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

/// The first byte of a block.
mod kind {
    pub const HEADER: u8 = b'H';
    pub const SETUP: u8 = b'U';
    pub const SAMPLE: u8 = b'S';
}
