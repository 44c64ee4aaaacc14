//! Events: their syntax, the catalogue, and what a name means on each of a board's PMUs.

pub mod catalogue;
mod event;

pub use event::{Code, Event, Kind, Mode, Ratio, Role, Trigger};
