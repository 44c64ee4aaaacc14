//! Known loads, and what is built on them: `pmutop sweep` and `pmutop doctor`.

mod kernels;
mod loads;
mod rules;
pub mod sweep;
mod text;
