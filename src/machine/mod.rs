//! What this board is, read from `/proc` and `/sys` under a given root.

mod board;

pub use board::{Board, Cluster, Cpu, Driver, Pmu};
