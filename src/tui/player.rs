//! Playing a recording from a file at its own pace, in memory that does not grow with its length.

use std::fs::File;
use std::io::{BufReader, Seek};
use std::time::{Duration, Instant};

use crate::recording::{ReadError, Reader};
use crate::sample::Sample;

pub struct Player {
    file: File,
    reader: Reader<BufReader<File>>,
    next: Option<Sample>,
    /// Why there is no next sample, until that has been told.
    end: Option<String>,
    /// A moment, and the recording's time then.
    anchor: (Instant, u64),
}

impl Player {
    pub fn new(mut file: File) -> Result<Self, ReadError> {
        file.rewind()?;
        let reader = Reader::open(BufReader::new(file.try_clone()?))?.announced();
        let mut player = Self { file, reader, next: None, end: None, anchor: (Instant::now(), 0) };
        player.take();
        Ok(player)
    }

    /// Going back means reading again from the start, since every total depends on all before it.
    pub fn restart(&mut self) -> Result<(), ReadError> {
        *self = Self::new(self.file.try_clone()?)?;
        Ok(())
    }

    pub fn next_time(&self) -> Option<u64> {
        self.next.as_ref().map(|sample| sample.time_ns)
    }

    pub fn take(&mut self) -> Option<Sample> {
        let following = self.reader.next_sample().unwrap_or_else(|error| {
            self.end = Some(format!("the recording is {error}"));
            None
        });
        std::mem::replace(&mut self.next, following)
    }

    /// What was wrong with the recording's end, once.
    pub fn take_trouble(&mut self) -> Option<String> {
        self.end.take_if(|_| self.next.is_none())
    }

    /// Plays on from this time of the recording.
    pub fn play_from(&mut self, time_ns: u64) {
        self.anchor = (Instant::now(), time_ns);
    }

    /// The recording's time now.
    pub fn clock(&self) -> u64 {
        self.anchor.1.saturating_add(self.anchor.0.elapsed().as_nanos() as u64)
    }

    pub fn wait(&self) -> Option<Duration> {
        self.next_time().map(|time_ns| {
            Duration::from_nanos(time_ns.saturating_sub(self.clock()))
                .min(Duration::from_secs(3600))
        })
    }
}
