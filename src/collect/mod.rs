//! Collection: the only code that names perf-event2.

pub mod bench;
pub mod open;
pub mod registers;
