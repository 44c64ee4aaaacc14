//! Watching a process on this machine's kernel, with loads whose counts and moves are known.

#[path = "process/attaching.rs"]
mod attaching;
#[path = "process/commands.rs"]
mod commands;
#[path = "process/migrations.rs"]
mod migrations;
mod support;
#[path = "process/targets.rs"]
mod targets;
