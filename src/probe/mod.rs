//! Known loads, and what is built on them: `pmutop sweep` and `pmutop doctor`.

pub mod doctor;
mod kernels;
mod loads;
mod rules;
#[cfg(test)]
mod scripted;
pub mod sweep;
mod text;
mod timer;
