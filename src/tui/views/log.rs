//! The Log view: a launched command's last output, then what has happened, newest first.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::text::elapsed;
use crate::tui::app::App;
use crate::tui::draw::{Ink, Page, wrap};
use crate::tui::journal::What;

const TIME_WIDTH: u16 = 8;

pub fn draw(page: &mut Page, app: &App) {
    if let Some(path) = app.live().and_then(|live| live.command_output.as_deref()) {
        page.heading("command output", &path.to_string_lossy());
        let tail = tail(path).unwrap_or_else(|error| error.to_string());
        let lines: Vec<_> = tail.split(['\n', '\r']).filter(|line| !line.is_empty()).collect();
        for line in &lines[lines.len().saturating_sub(page.rows_left() / 2)..] {
            page.one_line(&line.replace('\t', "    "), Ink::PLAIN);
        }
    }
    let (journal, now_ns) = (&app.timeline.journal, app.timeline.frame().time_ns);
    for (title, entries) in
        [("notices", &journal.notices), ("wraps and migrations", &journal.routine)]
    {
        let mut entries: Vec<_> =
            entries.iter().rev().filter(|entry| entry.time_ns <= now_ns).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.time_ns));
        page.heading(title, if entries.is_empty() { "none yet" } else { "" });
        for entry in entries {
            let is_notice = matches!(entry.what, What::Notice(_));
            if !is_notice && page.skips(1) {
                continue;
            }
            let words = entry.what.words(app.timeline.board());
            let lines = if is_notice {
                wrap(&words, page.width().saturating_sub(TIME_WIDTH + 2))
            } else {
                vec![words.as_str().into()]
            };
            for (index, line) in lines.iter().enumerate() {
                let time = if index == 0 { elapsed(entry.time_ns) } else { "".into() };
                if let Some(mut pen) = page.line() {
                    pen.right(&time, TIME_WIDTH, Ink::MUTED).skip(2).fitted(line, Ink::PLAIN);
                }
            }
        }
    }
}

fn tail(path: &Path) -> std::io::Result<String> {
    let file = File::open(path)?;
    let mut bytes = vec![0; 8 << 10];
    let start = file.metadata()?.len().saturating_sub(bytes.len() as u64);
    let length = file.read_at(&mut bytes, start)?;
    Ok(String::from_utf8_lossy(&bytes[..length]).into_owned())
}
