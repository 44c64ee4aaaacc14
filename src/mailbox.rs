//! A bounded queue between the sampler and one consumer. Posting never blocks.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::locks::lock;
use crate::sample::Sample;

/// Past this, samples are merged: the consumer loses resolution, but no counts.
const MOST_BYTES: usize = 1 << 20;
/// Past this, messages are dropped. Only a flood of garbage keys or a long stall gets there.
const MOST_MESSAGES: usize = 1024;

pub struct Mailbox<M = ()> {
    mail: Mutex<Mail<M>>,
    arrived: Condvar,
}

pub struct Mail<M> {
    pub samples: VecDeque<Sample>,
    pub messages: VecDeque<M>,
    /// No more samples will come.
    pub closed: bool,
    bytes: usize,
}

impl<M> Default for Mail<M> {
    fn default() -> Self {
        Self { samples: VecDeque::new(), messages: VecDeque::new(), closed: false, bytes: 0 }
    }
}

impl<M> Default for Mailbox<M> {
    fn default() -> Self {
        Self { mail: Mutex::default(), arrived: Condvar::new() }
    }
}

impl<M> Mailbox<M> {
    pub fn post_sample(&self, sample: Sample) {
        self.change(|mail| match mail.samples.back_mut() {
            Some(last) if mail.bytes > MOST_BYTES && last.can_absorb(&sample) => {
                last.absorb(sample)
            }
            _ => {
                mail.bytes += sample.bytes();
                mail.samples.push_back(sample);
            }
        });
    }

    pub fn post(&self, message: M) {
        self.change(|mail| {
            if mail.messages.len() >= MOST_MESSAGES {
                mail.messages.pop_front();
            }
            mail.messages.push_back(message);
        });
    }

    pub fn close(&self) {
        self.change(|mail| mail.closed = true);
    }

    fn change(&self, change: impl FnOnce(&mut Mail<M>)) {
        change(&mut lock(&self.mail));
        self.arrived.notify_one();
    }

    /// Waits for something, or until the time is up, and moves all of it into `into`, whose samples
    /// and messages must have been used up. Closing is reported once.
    pub fn collect(&self, into: &mut Mail<M>, timeout: Option<Duration>) {
        let is_empty = |mail: &mut Mail<M>| {
            mail.samples.is_empty() && mail.messages.is_empty() && !mail.closed
        };
        let mail = lock(&self.mail);
        let mut mail = match timeout {
            Some(timeout) => {
                self.arrived
                    .wait_timeout_while(mail, timeout, is_empty)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0
            }
            None => self.arrived.wait_while(mail, is_empty).unwrap_or_else(PoisonError::into_inner),
        };
        (into.bytes, into.closed) = (0, false);
        std::mem::swap(&mut *mail, into);
    }

    /// Hands each sample to `each` until the mailbox is closed.
    pub fn for_each_sample<E>(
        &self,
        mut each: impl FnMut(Sample) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut mail = Mail::default();
        while !mail.closed {
            self.collect(&mut mail, None);
            mail.samples.drain(..).try_for_each(&mut each)?;
        }
        Ok(())
    }
}
