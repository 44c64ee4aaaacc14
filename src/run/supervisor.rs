//! The main thread's job: to wait for a reason to end, and then to end on time, however stuck the
//! threads that write are.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::signal::*;
use signal_hook::iterator::{Handle, Signals};

use crate::collect;
use crate::tui::terminal;

pub struct Supervisor {
    signals: Signals,
}

/// Wakes the supervisor when the last of its clones is dropped, or when told to.
#[derive(Clone)]
pub struct Alarm(Arc<Bell>);

struct Bell(Handle);

impl Drop for Bell {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Alarm {
    /// A way to ring it that does not hold it back.
    pub fn cord(&self) -> impl Fn() + Send + Clone + use<> {
        let handle = self.0.0.clone();
        move || handle.close()
    }
}

impl Supervisor {
    /// From here on, no signal or panic ends pmutop before it has put everything back.
    pub fn start(interactive: bool) -> Result<(Self, Alarm)> {
        let mut wanted =
            vec![SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ];
        if interactive {
            wanted.extend([SIGHUP, SIGTSTP, SIGCONT, SIGWINCH]);
        } else if !hang_up_is_ignored() {
            wanted.push(SIGHUP);
        }
        let signals = Signals::new(wanted)?;
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            collect::undo();
            terminal::leave();
            if terminal::takes_a_write(std::io::stderr()) {
                report(panic);
            }
            std::process::abort();
        }));
        let alarm = Alarm(Arc::new(Bell(signals.handle())));
        Ok((Self { signals }, alarm))
    }

    /// Returns when the alarm rings or a signal asks for an end. `redraw` is called when the screen
    /// has been resized, or taken again after Ctrl-Z.
    pub fn wait(&mut self, redraw: impl Fn()) {
        for signal in self.signals.forever() {
            match signal {
                SIGTSTP => {
                    terminal::leave();
                    // Under `ssh -t board pmutop`, nothing could ever continue a stopped pmutop.
                    if rustix::process::getsid(None) == Ok(rustix::process::getpgrp()) {
                        terminal::say(
                            "pmutop: no shell to return to; counting goes on, and Enter brings the screen back\n",
                        );
                    } else {
                        let _ = signal_hook::low_level::emulate_default_handler(SIGTSTP);
                    }
                }
                SIGCONT if terminal::enter().is_ok() => redraw(),
                // crossterm hears of it too, but not while it waits for the rest of an escape sequence.
                SIGWINCH => redraw(),
                // The write that passed the file size limit fails, and says so.
                SIGXFSZ => {}
                _ => return,
            }
        }
    }
}

/// As under `nohup`.
fn hang_up_is_ignored() -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// A thread's result, unless it is still blocked when the time is up.
pub fn join_within<T>(thread: JoinHandle<T>, patience: Duration) -> Option<T> {
    let started = Instant::now();
    while !thread.is_finished() {
        if started.elapsed() > patience {
            return None;
        }
        thread::sleep(Duration::from_micros(500));
    }
    thread.join().ok()
}
