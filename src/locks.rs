//! Taking locks in a program where a panic ends everything, so that poisoning means nothing.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For clean-up, which may run on a thread that panicked while it held the lock.
pub fn lock_soon<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    let pause = || std::thread::sleep(Duration::from_millis(1));
    (0..300).find_map(|_| mutex.try_lock().inspect_err(|_| pause()).ok())
}
