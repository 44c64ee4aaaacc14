//! Taking the terminal and giving it back, from any thread, even when it is stalled or dead.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use crossterm::cursor::{Hide, MoveTo, Show};
use crossterm::queue;
use crossterm::style::ResetColor;
use crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::layout::Size;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::termios::{
    LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcgetwinsize, tcsetattr,
};

use crate::locks::lock;

/// How long a last write to a stalled link is waited for.
const PATIENCE: Duration = Duration::from_millis(250);
/// Beyond any real screen.
const LARGEST: Size = Size::new(1000, 500);

static TTY: OnceLock<Tty> = OnceLock::new();
static TAKEN: AtomicBool = AtomicBool::new(false);
/// Whether the alternate screen is up. It is held while writing, so that nothing is drawn after
/// the terminal has been given back.
static SCREEN_IS_UP: Mutex<bool> = Mutex::new(false);

struct Tty {
    keys: File,
    screen: File,
}

/// Finds the terminal, and changes nothing yet.
pub fn open() -> Result<()> {
    // The same choice as crossterm makes.
    let keys = match io::stdin().is_terminal() {
        true => io::stdin().as_fd().try_clone_to_owned()?.into(),
        false => File::open("/dev/tty")
            .context("there is no terminal to read keys from; -b writes rows instead")?,
    };
    let screen = io::stdout().as_fd().try_clone_to_owned()?.into();
    TTY.get_or_init(|| Tty { keys, screen });
    Ok(())
}

fn tty() -> io::Result<&'static Tty> {
    TTY.get().ok_or(Errno::NOTTY.into())
}

/// Takes the keyboard. The next [`write`] takes the screen.
pub fn enter() -> io::Result<()> {
    let keys = &tty()?.keys;
    TAKEN.store(true, Ordering::SeqCst);
    // After a SIGSTOP the shell has changed the modes behind crossterm's back.
    disable_raw_mode().and_then(|()| enable_raw_mode())?;
    // Ctrl-C and Ctrl-Z stay signals, so they work when drawing or parsing keys is stuck.
    let mut modes = tcgetattr(keys)?;
    modes.local_modes |= LocalModes::ISIG | LocalModes::NOFLSH;
    modes.special_codes[SpecialCodeIndex::VQUIT] = 0;
    Ok(tcsetattr(keys, OptionalActions::Now, &modes)?)
}

pub fn is_taken() -> bool {
    TAKEN.load(Ordering::SeqCst)
}

/// Blocks for as long as the link is stalled.
pub fn write(bytes: &[u8]) -> io::Result<()> {
    let mut is_up = lock(&SCREEN_IS_UP);
    if !is_taken() {
        return Ok(());
    }
    if !std::mem::replace(&mut *is_up, true) {
        let mut opening = Vec::new();
        queue!(opening, EnterAlternateScreen, Hide)?;
        write_all(&opening)?;
    }
    write_all(bytes)
}

/// Another program on the same terminal, such as ssh, may have made it non-blocking.
fn write_all(mut bytes: &[u8]) -> io::Result<()> {
    let screen = &tty()?.screen;
    while !bytes.is_empty() {
        match rustix::io::write(screen, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::AGAIN | Errno::INTR) => {
                let _ = poll(&mut [PollFd::new(screen, PollFlags::OUT)], None);
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Leaves the terminal as it was found. Errors mean that it is gone, and are ignored.
pub fn leave() {
    if !TAKEN.swap(false, Ordering::SeqCst) {
        return;
    }
    let _ = disable_raw_mode();
    briefly(|| {
        let mut is_up = lock(&SCREEN_IS_UP);
        let mut closing = Vec::new();
        // A terminal with no alternate screen is left clear for the prompt.
        let _ = queue!(
            closing,
            ResetColor,
            Clear(ClearType::All),
            MoveTo(0, 0),
            LeaveAlternateScreen,
            Show
        );
        if std::mem::take(&mut *is_up) {
            let _ = write_all(&closing);
        }
    });
}

/// Writes to standard error, unless that is stalled.
pub fn say(text: String) {
    briefly(move || drop(io::stderr().write_all(text.as_bytes())));
}

fn briefly(work: impl FnOnce() + Send + 'static) {
    let done = Arc::new((Mutex::new(false), Condvar::new()));
    let report = done.clone();
    let _ = std::thread::Builder::new().spawn(move || {
        work();
        *lock(&report.0) = true;
        report.1.notify_one();
    });
    drop(done.1.wait_timeout_while(lock(&done.0), PATIENCE, |done| !*done));
}

/// Returns when the terminal hangs up, whether or not a signal says so.
pub fn wait_for_hang_up() {
    let Ok(tty) = tty() else { return };
    let mut both = [&tty.keys, &tty.screen].map(|file| PollFd::new(file, PollFlags::empty()));
    while poll(&mut both, None) == Err(Errno::INTR) {}
}

/// A serial line says 0x0.
pub fn size() -> Size {
    let reported = TTY.get().and_then(|tty| tcgetwinsize(&tty.screen).ok());
    let pick = |reported: Option<u16>, variable: &str, usual: u16| {
        let named =
            || std::env::var(variable).ok()?.trim().parse().ok().filter(|&length| length > 0);
        reported.filter(|&length| length > 0).or_else(named).unwrap_or(usual)
    };
    Size::new(
        pick(reported.map(|size| size.ws_col), "COLUMNS", 80).min(LARGEST.width),
        pick(reported.map(|size| size.ws_row), "LINES", 24).min(LARGEST.height),
    )
}
