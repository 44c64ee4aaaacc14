//! The catalogue's data, its build script, and `pmutop list`.

#[allow(dead_code)]
#[path = "../src/events/build.rs"]
mod build;
#[path = "catalogue/data.rs"]
mod data;
#[path = "catalogue/format.rs"]
mod format;
#[path = "catalogue/libpfm4.rs"]
mod libpfm4;
#[path = "catalogue/listing.rs"]
mod listing;
