//! The screen. It blocks until something happens, then draws once.

mod actions;
mod app;
mod chrome;
mod dialogs;
mod draw;
mod explorer;
mod journal;
mod key_bar;
mod keys;
mod player;
pub mod terminal;
mod timeline;
mod views;

use std::io;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossterm::event::{self, Event};
use signal_hook::consts::SIGCONT;

pub use app::{App, Live, Message, Source};
pub use draw::{Canvas, Colours, Theme};
pub use keys::BINDINGS;
pub use player::Player;

use crate::cli::Monitor;
use crate::machine::Board;
use crate::mailbox::{Mail, Mailbox};

/// Samples that come faster than this are drawn together. Keys never wait.
const SHORTEST_FRAME: Duration = Duration::from_millis(45);

/// Takes the terminal and starts the screen's threads. `end` is called when the user quits, the
/// inbox is closed or the terminal dies; the caller then gives the terminal back.
pub fn start(
    monitor: &Monitor,
    board: Arc<Board>,
    source: Source,
    divided: bool,
    inbox: Arc<Mailbox<Message>>,
    end: impl Fn() + Send + Clone + 'static,
) -> Result<()> {
    terminal::enter().context("cannot take over the terminal")?;
    let theme = Theme::detect(monitor.ascii, monitor.color);
    let (app, on_hang_up, keys) =
        (App::new(board, source, divided, inbox.clone()), end.clone(), inbox.clone());
    thread::spawn(move || {
        // An error here means that the terminal is gone.
        let _ = show(app, theme, &inbox);
        end();
    });
    // crossterm blocks on half an escape sequence and spins on a dead terminal, so it gets a thread
    // that nothing waits for.
    thread::spawn(move || read_keys(&keys));
    thread::spawn(move || {
        terminal::wait_for_hang_up();
        on_hang_up();
    });
    Ok(())
}

fn show(mut app: App, theme: Theme, inbox: &Mailbox<Message>) -> io::Result<()> {
    let mut canvas = Canvas::new(theme, terminal::size());
    let (mut mail, mut bytes) = (Mail::default(), Vec::new());
    let mut drawn_at: Option<Instant> = None;
    // A live run's first sample is on its way; a replay has something to show already.
    let mut put_off = app.live().is_none().then_some(Duration::ZERO);
    loop {
        inbox.collect(&mut mail, put_off.into_iter().chain(app.quiet_for()).min());
        let urgent = !mail.messages.is_empty();
        mail.samples.drain(..).for_each(|sample| app.sample(sample));
        mail.messages.drain(..).for_each(|message| app.message(message));
        if mail.closed && terminal::is_taken() {
            // The run has ended by itself, as with -n, so its last figures stay in sight.
            app.draw(&mut canvas);
            terminal::leave();
            let text = canvas.text();
            let above_key_bar = text.trim_end().rfind('\n').map_or(0, |end| end + 1);
            terminal::say(&text[..above_key_bar]);
        }
        if app.wants_to_quit || mail.closed {
            return Ok(());
        }
        app.keep_time();
        let now = Instant::now();
        put_off = drawn_at
            .and_then(|drawn_at| SHORTEST_FRAME.checked_sub(now - drawn_at))
            .filter(|_| !urgent);
        if put_off.is_some() {
            continue;
        }
        drawn_at = Some(now);
        if std::mem::take(&mut app.wants_redraw) {
            canvas = Canvas::new(theme, terminal::size());
        }
        app.draw(&mut canvas);
        bytes.clear();
        canvas.flush(&mut bytes)?;
        terminal::write(&bytes)?;
    }
}

fn read_keys(inbox: &Mailbox<Message>) {
    loop {
        match event::read() {
            // With no shell to bring pmutop back after Ctrl-Z, a key does.
            Ok(Event::Key(_)) if !terminal::is_taken() => {
                drop(signal_hook::low_level::raise(SIGCONT))
            }
            Ok(Event::Key(key)) => inbox.post(Message::Key(key)),
            Ok(_) => {}
            // Reading fails in the background, and on a terminal that is about to hang up.
            Err(_) => thread::sleep(Duration::from_millis(100)),
        }
    }
}
