//! The figures worth deriving from a list of events, however they were spelled.

use super::catalogue::Category;
use super::counters::Counters;
use super::generic::{self, SOFTWARE};
use super::syntax::modifiers;
use super::{Code, Event, Kind, Ratio, Role};
use crate::machine::{Board, Driver};

const WIDEST_LABEL: usize = 12;
const PERCENT: f64 = 100.0;
const PER_THOUSAND: f64 = 1000.0;

/// A label, the events over and under the line, and a factor; the most useful first. A core with
/// mnemonics is matched by those, since a generic name can hide events that make no pair.
const RULES: &[(&str, &str, &str, f64)] = &[
    ("IPC", "instructions", "cycles", 1.0),
    ("miss/kinstr", "cache-misses", "instructions", PER_THOUSAND),
    ("L1D miss%", "L1D_CACHE_REFILL", "L1D_CACHE", PERCENT),
    ("L1D rd miss%", "L1D_CACHE_REFILL_RD", "L1D_CACHE_RD", PERCENT),
    ("L1D wr miss%", "L1D_CACHE_REFILL_WR", "L1D_CACHE_WR", PERCENT),
    ("cache miss%", "cache-misses", "cache-references", PERCENT),
    ("L1D miss%", "L1-dcache-load-misses", "L1-dcache-loads", PERCENT),
    ("L2 miss%", "L2D_CACHE_REFILL", "L2D_CACHE", PERCENT),
    ("L2 rd miss%", "L2D_CACHE_REFILL_RD", "L2D_CACHE_RD", PERCENT),
    ("L3 miss%", "L3D_CACHE_REFILL", "L3D_CACHE", PERCENT),
    ("LLC miss%", "LL_CACHE_MISS_RD LLC-load-misses", "LL_CACHE_RD LLC-loads", PERCENT),
    ("L1I miss%", "L1I_CACHE_REFILL L1-icache-load-misses", "L1I_CACHE L1-icache-loads", PERCENT),
    ("mispredict%", "BR_MIS_PRED_RETIRED", "BR_RETIRED", PERCENT),
    ("mispredict%", "BR_MIS_PRED branch-misses", "BR_PRED BR_RETIRED branches", PERCENT),
    ("mispr/taken%", "BR_MIS_PRED", "PC_WRITE_RETIRED PC_WRITE_SPEC", PERCENT),
    ("dTLB miss%", "L1D_TLB_REFILL dTLB-load-misses", "L1D_TLB dTLB-loads", PERCENT),
    ("iTLB miss%", "L1I_TLB_REFILL iTLB-load-misses", "L1I_TLB iTLB-loads", PERCENT),
    ("L2 TLB miss%", "L2D_TLB_REFILL", "L2D_TLB", PERCENT),
    ("frontend%", "stalled-cycles-frontend", "cycles", PERCENT),
    ("backend%", "stalled-cycles-backend", "cycles", PERCENT),
    ("L1D/kinstr", "L1-dcache-load-misses", "instructions", PER_THOUSAND),
    ("L2/kinstr", "L2D_CACHE_REFILL", "instructions", PER_THOUSAND),
    ("LLC/kinstr", "LL_CACHE_MISS_RD LLC-load-misses", "instructions", PER_THOUSAND),
    ("L1I/kinstr", "L1I_CACHE_REFILL L1-icache-load-misses", "instructions", PER_THOUSAND),
    ("mispr/kinstr", "BR_MIS_PRED_RETIRED BR_MIS_PRED branch-misses", "instructions", PER_THOUSAND),
    ("dTLB/kinstr", "L1D_TLB_REFILL dTLB-load-misses", "instructions", PER_THOUSAND),
    ("iTLB/kinstr", "L1I_TLB_REFILL iTLB-load-misses", "instructions", PER_THOUSAND),
    ("L2TLB/kinstr", "L2D_TLB_REFILL MAIN_TLB_REFILL", "instructions", PER_THOUSAND),
    ("migr/switch", "cpu-migrations", "context-switches", 1.0),
    ("major%", "major-faults", "page-faults", PERCENT),
];

/// Every ratio that applies, the most useful first. Only events of one mode make a pair.
pub fn ratios(events: &[Event], board: &Board) -> Vec<Ratio> {
    let counters: Vec<Option<Counters>> = board.clusters.iter().map(Counters::of).collect();
    // An armed event can be throttled, so its plain twin is preferred.
    let mut order: Vec<usize> =
        (0..events.len()).filter(|&i| events[i].trigger.is_none()).collect();
    order.extend((0..events.len()).filter(|&i| events[i].trigger.is_some()));
    let matching = |names: &str, by_role: bool| -> Vec<usize> {
        let is = |&index: &usize| {
            names.split(' ').any(|name| is(&events[index], name, by_role, &counters))
        };
        order.iter().copied().filter(is).collect()
    };

    let mut found = Found { events, ratios: Vec::new() };
    // The ARM1176's access count leaves out sequential accesses.
    let is_armv6 = board.clusters.iter().any(|cluster| cluster.driver() == Some(Driver::Armv6));
    for &(label, over, under, factor) in
        RULES.iter().filter(|rule| !is_armv6 || rule.2 != "L1D_CACHE")
    {
        let overs = matching(over, under != "cache-references");
        if !overs.is_empty() {
            found.pair(label, &overs, &matching(under, true), factor);
        }
    }
    let cycles = matching("cycles", true);
    for &index in &order {
        if let Some(mnemonic) = stall_mnemonic(&events[index], &counters) {
            let words = mnemonic.trim_start_matches("STALL_").trim_end_matches("_STALL");
            // `STALL_BACKEND_LD_TLB` and its kin differ only at the end.
            let words = words.trim_start_matches("BACKEND_").replace("FRONTEND_", "FE_");
            let label = format!("{:.1$}%", words.to_ascii_lowercase(), WIDEST_LABEL - 1);
            found.pair(&label, &[index], &cycles, PERCENT);
        }
    }
    found.ratios
}

struct Found<'a> {
    events: &'a [Event],
    ratios: Vec<Ratio>,
}

impl Found<'_> {
    /// Adds one ratio for each mode that has an event on both sides.
    fn pair(&mut self, label: &str, overs: &[usize], unders: &[usize], factor: f64) {
        let events = self.events;
        for &over in overs {
            let event = &events[over];
            let meets = |under: &&usize| {
                let mut slots = event.codes.iter().zip(&events[**under].codes);
                event.shares_mode(&events[**under]) && slots.any(|(a, b)| a.is_ok() && b.is_ok())
            };
            let Some(&under) = unders.iter().find(meets) else { continue };
            let modes_differ = events.iter().any(|other| !other.shares_mode(event));
            let label = match event.mode.filter(|mode| modes_differ && *mode != super::Mode::All) {
                Some(mode) => format!("{label:.0$}:{1}", WIDEST_LABEL - 2, modifiers(mode)),
                None => label.into(),
            };
            let repeats =
                |old: &Ratio| old.label == label || (old.over, old.under) == (over, under);
            if !self.ratios.iter().any(repeats) {
                self.ratios.push(Ratio { label, over, under, factor });
            }
        }
    }
}

/// An event's code on each cluster that can count it.
fn slots<'a>(
    event: &'a Event,
    counters: &'a [Option<Counters>],
) -> impl Iterator<Item = (&'a Code, &'a Counters<'a>)> {
    let slots = event.codes.iter().zip(counters).filter(|_| event.kind == Kind::Hardware);
    slots.filter_map(|(code, counters)| code.as_ref().ok().zip(counters.as_ref()))
}

/// Whether an event is the named one wherever it counts.
fn is(event: &Event, name: &str, by_role: bool, counters: &[Option<Counters>]) -> bool {
    let generic = generic::GENERICS.iter().find(|generic| generic.name == name);
    match generic {
        Some(generic) if generic.type_id == SOFTWARE => {
            let is_it =
                |code: &Code| (code.type_id, code.config[0]) == (SOFTWARE, generic.config.into());
            event.codes.iter().flatten().any(is_it)
        }
        Some(generic) if by_role && generic.role() != Role::Other => event.role == generic.role(),
        _ => {
            slots(event, counters).all(|(code, counters)| match generic {
                Some(_) => code.mnemonic.is_empty() && counters.is(code, name),
                None => code.mnemonic == name,
            }) && event.kind == Kind::Hardware
        }
    }
}

/// The mnemonic of an event that counts stalled cycles, not stalls or slots, wherever it counts.
fn stall_mnemonic(event: &Event, counters: &[Option<Counters>]) -> Option<&'static str> {
    let entries = slots(event, counters).map(|(code, counters)| {
        counters
            .core?
            .by_code(code.number?)
            .filter(counts_stalled_cycles)
            .map(|entry| entry.mnemonic)
    });
    entries.reduce(|a, b| a.filter(|_| a == b))?
}

pub(super) fn counts_stalled_cycles(entry: &super::catalogue::Entry) -> bool {
    entry.category == Category::Stall && entry.description.starts_with("Cycles")
}
