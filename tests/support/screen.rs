//! A terminal emulator at the end of a line, which may be a pseudo-terminal or a board's serial
//! console.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

/// The line is read only inside these methods, so to let time pass call `watch` rather than sleep.
pub struct Screen {
    line: Option<File>,
    parser: vt100::Parser,
    bytes: Vec<u8>,
    /// How long any wait may take. Long, since it matters only when a test fails or the machine is
    /// busy.
    pub timeout: Duration,
}

impl Screen {
    pub fn new(line: OwnedFd, columns: u16, rows: u16) -> Self {
        let parser = vt100::Parser::new(rows, columns, 0);
        Self {
            line: Some(line.into()),
            parser,
            bytes: Vec::new(),
            timeout: Duration::from_secs(30),
        }
    }

    /// Types keys, like `"q"` or `"\x1b[A"`.
    pub fn send(&mut self, keys: impl AsRef<[u8]>) {
        self.line.as_ref().expect("the line is closed").write_all(keys.as_ref()).unwrap();
    }

    /// What is on the screen now, a line to a row.
    pub fn text(&self) -> String {
        let (_, columns) = self.cells().size();
        self.cells().rows(0, columns).map(|row| format!("{}\n", row.trim_end())).collect()
    }

    /// The screen's cells, colours, cursor and modes.
    pub fn cells(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    /// Every byte received so far.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Waits for `text` to be on the screen, and returns the screen.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        self.wait_until(&format!("{text:?}"), |screen| screen.text().contains(text))
    }

    /// Waits for `text` to leave the screen, and returns the screen.
    #[track_caller]
    pub fn wait_for_no(&mut self, text: &str) -> String {
        self.wait_until(&format!("{text:?} to go"), |screen| !screen.text().contains(text))
    }

    /// Waits until `done`, and returns the screen; `what` names the wait if it fails.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut done: impl FnMut(&Self) -> bool) -> String {
        let start = Instant::now();
        while !done(self) {
            assert!(
                self.line.is_some(),
                "the line closed while waiting for {what}:\n{}",
                self.text()
            );
            assert!(
                start.elapsed() < self.timeout,
                "waited {:?} for {what}:\n{}",
                self.timeout,
                self.text()
            );
            self.receive(Duration::from_millis(20));
        }
        self.text()
    }

    /// Receives for this long, and returns how many bytes came.
    pub fn watch(&mut self, time: Duration) -> usize {
        let (start, before) = (Instant::now(), self.bytes.len());
        while let Some(left) = time.checked_sub(start.elapsed()) {
            self.receive(left);
        }
        self.bytes.len() - before
    }

    /// Receives until a short silence, so that the frame being drawn is whole, and returns the
    /// screen.
    pub fn settle(&mut self) -> String {
        let start = Instant::now();
        while self.receive(Duration::from_millis(50)) && start.elapsed() < self.timeout {}
        self.text()
    }

    /// Waits up to `time` for bytes, and tells whether any came.
    pub fn receive(&mut self, time: Duration) -> bool {
        let Some(line) = &mut self.line else {
            std::thread::sleep(time);
            return false;
        };
        if poll(&mut [PollFd::new(line, PollFlags::IN)], Some(&Timespec::try_from(time).unwrap()))
            != Ok(1)
        {
            return false;
        }
        let mut buffer = [0; 1 << 16];
        let length = line.read(&mut buffer).unwrap_or(0);
        if length == 0 {
            self.close();
        }
        self.parser.process(&buffer[..length]);
        self.bytes.extend(&buffer[..length]);
        length > 0
    }

    /// Starts again with a blank screen and no bytes.
    pub fn reset(&mut self, columns: u16, rows: u16) {
        self.parser = vt100::Parser::new(rows, columns, 0);
        self.bytes.clear();
    }

    /// Sizes the emulator alone; the program is not told.
    pub fn set_size(&mut self, columns: u16, rows: u16) {
        self.parser.screen_mut().set_size(rows, columns);
    }

    pub fn close(&mut self) {
        self.line = None;
    }
}
