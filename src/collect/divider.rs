//! The real divider bit on ARMv7, where a kernel module has granted user access to it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Result, bail};

use super::registers::{on_cpu, pmuserenr_is_readable, read_divider, write_divider};
use crate::locks::{lock, lock_soon};
use crate::machine::{Board, Driver};
use crate::sample::DividerBit;

/// Each bit as it was before pmutop first wrote it. Global, so that a panic on any thread can undo it.
static ORIGINAL: Mutex<BTreeMap<u32, bool>> = Mutex::new(BTreeMap::new());

pub struct Dividers {
    /// The last value read on each CPU that allows it.
    bits: BTreeMap<u32, bool>,
}

impl Dividers {
    pub fn find(board: &Board, cpus: &[u32]) -> Self {
        let is_armv7 = |cpu: &&u32| {
            board.cluster_of(**cpu).and_then(|at| board.clusters[at].driver())
                == Some(Driver::Armv7)
        };
        let candidates = cpus.iter().filter(is_armv7).filter(|_| pmuserenr_is_readable());
        Self { bits: candidates.filter_map(|&cpu| Some((cpu, read(cpu)?))).collect() }
    }

    /// The bit over the time since it was last asked for.
    pub fn bit(&mut self, cpu: u32) -> Option<DividerBit> {
        let last = self.bits.get_mut(&cpu)?;
        let bit = read(cpu)?;
        Some(match (std::mem::replace(last, bit), bit) {
            (true, true) => DividerBit::On,
            (false, false) => DividerBit::Off,
            _ => DividerBit::Changed,
        })
    }

    pub fn check_access(&self) -> Result<()> {
        if self.bits.is_empty() {
            bail!(
                "--hardware-divider needs an ARMv7 core with user access to its PMU, which a kernel \
                 module grants (docs/wraps.md); --divider shows the same view without it"
            );
        }
        Ok(())
    }

    pub fn set(&mut self, on: bool) {
        for (&cpu, &bit) in &self.bits {
            lock(&ORIGINAL).entry(cpu).or_insert(bit);
            on_cpu(cpu, || write_divider(on));
        }
    }
}

pub fn restore() {
    let original = lock_soon(&ORIGINAL).map(|mut original| std::mem::take(&mut *original));
    for (cpu, bit) in original.unwrap_or_default() {
        on_cpu(cpu, || write_divider(bit));
    }
}

fn read(cpu: u32) -> Option<bool> {
    on_cpu(cpu, read_divider).flatten()
}
