//! What the views draw with. None of it knows about counters.

mod canvas;
mod chart;
mod page;
mod pen;
mod table;
mod theme;

pub use canvas::Canvas;
pub use chart::{Chart, Point, Shape, heat_strip_rows};
pub use page::{Page, wrap};
pub use pen::{Pen, width_of};
pub use table::{Column, Table, Text};
pub use theme::{Colours, Ink, Theme};
