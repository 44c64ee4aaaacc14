//! The loads that start threads and children.

use crate::system::{self, Pages};
use crate::{Gate, compute, number, spawn};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

fn sleep_for_good() {
    loop {
        thread::park();
    }
}

fn start_sleepers(count: usize) {
    // The threads inherit the mask, so the signal cannot land on one of them.
    system::block_usr1();
    (0..count).for_each(|_| drop(spawn(sleep_for_good)));
}

pub fn sleepers(gate: &Gate, count: usize, time: Duration) {
    start_sleepers(count);
    gate.pass();
    thread::sleep(time);
}

pub fn churn(gate: &Gate, time: Duration) {
    gate.pass();
    let start = Instant::now();
    while start.elapsed() < time {
        let batch: Vec<_> = (0..8).map(|_| spawn(|| compute(20_000))).collect();
        batch.into_iter().for_each(|thread| thread.join().unwrap());
    }
}

pub fn ramp(gate: &Gate, count: usize, faults: usize) {
    /// Spreads the births over the time that an attach takes.
    const PAUSE: Duration = Duration::from_micros(300);
    let barrier = Arc::new(Barrier::new(count + 1));
    let work = move |barrier: &Barrier| {
        let pages = Pages::new(faults);
        barrier.wait();
        barrier.wait();
        pages.touch();
        barrier.wait();
        // Ending would make page faults of its own.
        barrier.wait();
    };
    system::page_in_program();
    gate.announce();
    // Every other thread is started by the one before it, so that some are grandchildren.
    for first in (0..count).step_by(2) {
        let (barrier, twin) = (barrier.clone(), barrier.clone());
        spawn(move || {
            if first + 1 < count {
                thread::sleep(PAUSE * 8);
                spawn(move || work(&twin));
            }
            work(&barrier);
        });
        thread::sleep(PAUSE);
    }
    barrier.wait();
    println!("started");
    gate.wait();
    barrier.wait();
    barrier.wait();
}

pub fn crew(gate: &Gate, faults: &[&str]) {
    let barrier = Arc::new(Barrier::new(faults.len() + 1));
    system::block_usr1();
    system::page_in_program();
    for (index, count) in faults.iter().enumerate() {
        let (barrier, count) = (barrier.clone(), number(count));
        spawn(move || {
            system::set_name(format!("worker-{index}").into());
            let pages = Pages::new(count);
            barrier.wait();
            barrier.wait();
            pages.touch();
            barrier.wait();
            sleep_for_good();
        });
    }
    barrier.wait();
    gate.pass();
    barrier.wait();
    barrier.wait();
    println!("done");
    sleep_for_good();
}

#[expect(clippy::zombie_processes, reason = "the child outlives this program")]
pub fn grow(gate: &Gate, count: usize) {
    start_sleepers(count);
    gate.pass();
    start_sleepers(count);
    // Both read this pipe, so they end when this program does.
    let (lifeline, _held) = std::io::pipe().unwrap();
    let child = Command::new("cat").stdin(lifeline.try_clone().unwrap()).spawn().unwrap();
    let mut parent = Command::new("sh");
    parent
        .args(["-c", "exec 3<&0; cat <&3 >/dev/null & echo $!"])
        .stdin(lifeline)
        .stdout(Stdio::piped());
    let mut parent = parent.spawn().unwrap();
    let orphan = BufReader::new(parent.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    parent.wait().unwrap();
    println!("{} {orphan}", child.id());
    sleep_for_good();
}
