//! Packs terms such as `event=0x11` into the config words, by a PMU's `format/` folder.

use super::syntax::{parse_integer, same_name};
use crate::machine::{Driver, Pmu};

pub(super) type Config = [u64; 4];

const WORDS: [&str; 4] = ["config", "config1", "config2", "config3"];

/// Some bits of one config word, not always adjacent.
#[derive(Clone, Copy)]
pub(super) struct Field {
    word: usize,
    mask: u64,
}

impl Field {
    pub fn of(pmu: &Pmu, term: &str) -> Option<Self> {
        if let Some((_, bits)) = pmu.formats.iter().find(|format| same_name(format.0, term)) {
            return Self::parse(bits);
        }
        let term = if pmu.formats.is_empty() && same_name(term, "event") { "config" } else { term };
        WORDS
            .iter()
            .position(|word| same_name(word, term))
            .map(|word| Self { word, mask: u64::MAX })
    }

    /// From text such as `config:0-7,32-35`.
    fn parse(text: &str) -> Option<Self> {
        let (word, ranges) = text.split_once(':')?;
        let mut mask = 0;
        for range in ranges.split(',') {
            let (low, high) = range.split_once('-').unwrap_or((range, range));
            let from_low = u64::MAX.checked_shl(low.parse().ok()?)?;
            mask |= from_low & u64::MAX >> 63u32.checked_sub(high.parse().ok()?)?;
        }
        Some(Self { word: WORDS.iter().position(|known| *known == word)?, mask })
    }

    pub fn is_flag(self) -> bool {
        self.mask.is_power_of_two()
    }

    /// Spreads a value over the field from its lowest bit, or gives the width that it exceeds.
    pub fn set(self, config: &mut Config, mut value: u64) -> Result<(), u32> {
        config[self.word] &= !self.mask;
        for bit in (0..64).filter(|bit| self.mask >> bit & 1 == 1) {
            config[self.word] |= (value & 1) << bit;
            value >>= 1;
        }
        if value == 0 { Ok(()) } else { Err(self.mask.count_ones()) }
    }
}

/// One of a PMU's `events/`.
pub(super) struct Listed<'a> {
    pub name: &'a str,
    pub config: Config,
    /// The terms that sysfs leaves to the user, with `?`.
    pub blanks: Vec<&'a str>,
}

impl<'a> Listed<'a> {
    pub fn find(pmu: &'a Pmu, name: &str) -> Option<Self> {
        let (name, terms) = pmu.events.iter().find(|event| same_name(event.0, name))?;
        Self::parse(pmu, name, terms)
    }

    pub fn all(pmu: &'a Pmu) -> impl Iterator<Item = Self> {
        pmu.events.iter().filter_map(|(name, terms)| Self::parse(pmu, name, terms))
    }

    fn parse(pmu: &Pmu, name: &'a str, terms: &'a str) -> Option<Self> {
        let mut listed = Self { name, config: [0; 4], blanks: Vec::new() };
        for term in terms.split(',').map(str::trim) {
            match term.split_once('=').unwrap_or((term, "1")) {
                (term, "?") => listed.blanks.push(term),
                (term, value) => {
                    Field::of(pmu, term)?.set(&mut listed.config, parse_integer(value)?).ok()?;
                }
            }
        }
        Some(listed)
    }
}

/// The bits of a raw code that a core's PMU heeds. Its driver drops the others in silence.
pub(super) fn raw_mask(pmu: &Pmu, catalogued: bool) -> u64 {
    /// The enable and mode bits that tools such as libpfm4 print as part of an x86 code.
    const X86_CONTROL: u64 = 0x53_0000;
    let declared = || {
        let fields = pmu.formats.values().filter_map(|bits| Field::parse(bits));
        fields.filter(|field| field.word == 0).map(|field| field.mask).reduce(|a, b| a | b)
    };
    match pmu.driver {
        Driver::Armv7 if pmu.name.contains("krait") || pmu.name.contains("scorpion") => 0xf_ffff,
        Driver::Armv6 | Driver::Armv7 => 0xff,
        Driver::Armv8 => declared().unwrap_or(0x3ff),
        Driver::Mips if catalogued => 0xff,
        Driver::Mips => 0x7ff,
        Driver::X86 => declared().map_or(u64::MAX, |mask| mask | X86_CONTROL),
        Driver::Other => u64::MAX,
    }
}
