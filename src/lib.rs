//! pmutop's parts, as a library so that tests can drive them. This is no public interface.

// MIPS has no stable toolchain anyway.
#![cfg_attr(target_arch = "mips", feature(asm_experimental_arch))]

pub mod collect;
pub mod events;
pub mod machine;
pub mod probe;
pub mod sample;
mod locks;
