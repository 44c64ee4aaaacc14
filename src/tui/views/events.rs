//! The Events view: a searchable list, over the highlighted event's meaning and live rate.

use super::series::{self, Layout};
use crate::events::{Event, Kind};
use crate::text::code;
use crate::tui::app::App;
use crate::tui::draw::{Ink, Page, wrap};
use crate::tui::explorer::{Explorer, Seen};
use crate::tui::keys::window;

/// The rows kept for what the highlighted event means, so that the list holds still.
const MEANING_ROWS: usize = 3;

pub fn draw(page: &mut Page, app: &App) {
    let Some(explorer) = &app.explorer else { return };
    let (frame, board) = (app.timeline.frame(), app.timeline.board());
    if let Some(mut pen) = page.rule() {
        let more = if board.clusters.len() > 1 { " (c: next)" } else { "" };
        pen.label("search", Ink::STRONG);
        match (explorer.typing, explorer.query.is_empty()) {
            (true, _) => pen.text(&explorer.query, Ink::PLAIN).text(" ", Ink::SELECTED),
            (false, true) => pen.text("/ then a name, words or a code", Ink::MUTED),
            (false, false) => pen.text(&explorer.query, Ink::PLAIN),
        };
        pen.text(" ", Ink::PLAIN).end_label(
            &format!("{}{more}", board.clusters[explorer.cluster].core_name),
            Ink::PLAIN,
        );
    }
    let rows = page.rows_left();
    let preview_rows = if rows < 12 { 1 } else { frame.cpus.len().clamp(rows / 5, rows / 3) };
    let meaning_rows = if rows < 12 { 0 } else { 1 + MEANING_ROWS };
    let list_rows = rows.saturating_sub(meaning_rows + 1 + preview_rows).max(1);
    let shown = window(explorer.selected, list_rows, explorer.length());
    shown.clone().for_each(|row| draw_offer(page, app, explorer, row));
    (shown.len()..list_rows).for_each(|_| page.one_line("", Ink::PLAIN));

    let event = explorer.event(explorer.selected);
    if meaning_rows > 0 {
        draw_meaning(page, app, explorer, event.as_ref().ok());
    }
    let layout = Layout::fit(frame.cpus.len(), preview_rows, page.width());
    let chosen = event.as_ref().ok().and_then(|event| Explorer::chosen(event, &frame.setup));
    let (text, ink) = match (&event, chosen, &explorer.preview) {
        (_, Some(index), _) => {
            return series::draw(page, &app.timeline, index, layout, index, app.divided);
        }
        (Err(why), ..) | (_, _, Some(crate::tui::explorer::Preview { refusal: Some(why), .. })) => {
            (why.as_str(), Ink::TROUBLE)
        }
        (_, _, Some(preview)) if !preview.timeline.newest().cells.is_empty() => {
            return series::draw(page, &preview.timeline, 0, layout, 3, app.divided);
        }
        _ if app.live().is_none() => {
            ("A replay holds only the events that were recorded.", Ink::MUTED)
        }
        _ if frame.target_ended => ("The target has ended; p chooses another.", Ink::MUTED),
        _ => ("", Ink::MUTED),
    };
    page.heading("live", "");
    page.paragraph(text, ink);
}

fn draw_offer(page: &mut Page, app: &App, explorer: &Explorer, row: usize) {
    let frame = app.timeline.frame();
    let name_width = (page.width() / 3).min(32);
    let Some(mut pen) = page.line() else { return };
    let (offer, _) = explorer.row(row);
    let chosen = explorer.event(row).ok().and_then(|event| Explorer::chosen(&event, &frame.setup));
    let seen = chosen
        .map_or(Seen::Untried, |index| explorer.seen_in(frame, index, explorer.cluster))
        .max(explorer.seen(&offer));
    let (verdict, verdict_ink) = match seen {
        Seen::Untried => ("untried", Ink::MUTED),
        Seen::Refused => ("refused", Ink::TROUBLE),
        Seen::Silent => ("silent", Ink::WARNING),
        Seen::Counting => ("counting", Ink::GOOD),
    };
    let is_selected = row == explorer.selected;
    let ink = |usual| if is_selected { Ink::SELECTED } else { usual };
    pen.fill(' ', ink(Ink::PLAIN)).text(
        if chosen.is_some() { "[x] " } else { "[ ] " },
        ink(if chosen.is_some() { Ink::GOOD } else { Ink::MUTED }),
    );
    pen.take_end(9).right(verdict, 9, ink(verdict_ink));
    pen.take(7).text(&offer.code.map(code).unwrap_or_default(), ink(Ink::MUTED));
    pen.take(name_width).fitted(&offer.name, ink(Ink::PLAIN));
    pen.skip(1).fitted(&offer.description, ink(Ink::MUTED));
}

fn draw_meaning(page: &mut Page, app: &App, explorer: &Explorer, event: Option<&Event>) {
    let (offer, _) = explorer.row(explorer.selected);
    let setup = &app.timeline.newest().setup;
    let takes_counter = event
        .filter(|event| event.kind == Kind::Hardware && Explorer::chosen(event, setup).is_none());
    let crowds = takes_counter
        .and_then(|event| event.codes[explorer.cluster].as_ref().ok())
        .is_some_and(|code| {
            let counters = app.timeline.board().clusters[explorer.cluster].counters;
            code.on_cycle_counter
                || counters.is_some_and(|all| setup.counters_used(explorer.cluster) >= all.into())
        });
    if let Some(mut pen) = page.rule() {
        pen.label(&offer.name, Ink::STRONG).label(offer.category, Ink::MUTED);
        pen.end_label(
            if crowds && explorer.preview.is_some() {
                "this preview forces multiplexing"
            } else {
                ""
            },
            Ink::WARNING,
        );
    }
    let text = format!("{}. {}", offer.description, offer.caveat.unwrap_or_default());
    let lines = wrap(&text, page.width());
    for row in 0..MEANING_ROWS {
        page.one_line(lines.get(row).map_or("", |line| line), Ink::PLAIN);
    }
}
