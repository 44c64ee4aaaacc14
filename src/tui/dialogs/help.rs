//! The help: every key, what the marks mean, and what pmutop itself costs.

use rustix::time::{ClockId, clock_gettime};

use super::open_box;
use crate::text::scaled;
use crate::tui::app::App;
use crate::tui::chrome::draw_thumb;
use crate::tui::draw::{Canvas, Ink, Page};
use crate::tui::keys::BINDINGS;

const MARKS: [(&str, &str); 6] = [
    ("~", "an estimate"),
    ("suspect ?", "read, but not trusted"),
    ("- or a gap", "no reading, which is not 0"),
    ("▼", "a computed wrap"),
    ("P U R", "pinned, unpinned, reset"),
    ("!", "clock below the claimed one"),
];

pub fn draw(canvas: &mut Canvas, app: &App, scroll: &mut usize) {
    let columns = if canvas.area().width >= 80 { 2 } else { 1 };
    let rows = 2 + BINDINGS.len().div_ceil(columns) + MARKS.len().div_ceil(columns) + 2;
    let area = open_box(canvas, 80, rows + 1);
    let furthest = rows.saturating_sub(area.height.into());
    *scroll = furthest.min(*scroll);
    let mut page = Page::new(canvas, area, *scroll);
    page.heading("keys", "");
    draw_pairs(
        &mut page,
        &BINDINGS.iter().map(|binding| (binding.name, binding.help)).collect::<Vec<_>>(),
        columns,
    );
    page.heading("marks", "");
    draw_pairs(&mut page, &MARKS, columns);
    page.heading(concat!("pmutop ", env!("CARGO_PKG_VERSION")), &app.summary);
    let used = clock_gettime(ClockId::ProcessCPUTime);
    let share = (used.tv_sec as f32 + used.tv_nsec as f32 / 1e9)
        / app.started.elapsed().as_secs_f32().max(1.0);
    if let Some(mut pen) = page.line() {
        pen.fitted(
            &format!("own cost: {}% of one CPU since it started", scaled(share * 100.0, "")),
            Ink::PLAIN,
        );
    }
    draw_thumb(canvas, area, *scroll, furthest);
}

fn draw_pairs(page: &mut Page, pairs: &[(&str, &str)], columns: usize) {
    let (rows, width) = (pairs.len().div_ceil(columns), page.width() / columns as u16);
    for row in 0..rows {
        let Some(mut pen) = page.line() else { continue };
        for (name, meaning) in pairs.iter().skip(row).step_by(rows) {
            let mut column = pen.take(width);
            column.take(11).text(name, Ink::KEY);
            column.fitted(meaning, Ink::PLAIN);
        }
    }
}
