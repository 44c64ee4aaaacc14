//! The command line and batch output, through the real program.

#[path = "cli/bad_input.rs"]
mod bad_input;
#[path = "cli/formats.rs"]
mod formats;
#[path = "cli/options.rs"]
mod options;
#[path = "cli/streams.rs"]
mod streams;
mod support;
