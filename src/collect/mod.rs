//! Collection: the only code that names perf-event2.

pub mod open;
