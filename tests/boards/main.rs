//! pmutop on real ARM and MIPS kernels, under QEMU. `tests/boards/run` runs these; plain `cargo
//! test` does not.

mod doctor;
mod harness;
mod smoke;
#[path = "../support/mod.rs"]
mod support;
mod sweep;
