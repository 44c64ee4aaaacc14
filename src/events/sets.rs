//! Named sets of events, fitted to a board's cores and counters.

use super::drivers::on_either_mips_counter;
use super::ratios::counts_stalled_cycles;
use super::{DEFAULT_EVENTS, Event, catalogue, ratios, resolve};
use crate::machine::{Board, Cluster, Driver};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventSet {
    pub name: &'static str,
    /// A comma list.
    pub events: String,
}

/// Each set is a run of steps, the most useful first. A step adds the first of its choices, split by
/// `|`, that the board can count, if there is room and it brings a new ratio.
const RECIPES: [(&str, &[&str]); 4] = [
    (
        "cache",
        &[
            "L1D_CACHE_REFILL,L1D_CACHE|cache-misses,cache-references",
            "cache-misses,instructions",
            "L2D_CACHE_REFILL,L2D_CACHE|L1-dcache-load-misses,L1-dcache-loads",
            "L2D_CACHE_REFILL",
            "L1I_CACHE_REFILL",
        ],
    ),
    (
        "branches",
        &[
            "BR_MIS_PRED_RETIRED,BR_RETIRED|BR_MIS_PRED,BR_PRED|branch-misses,branches",
            "instructions",
        ],
    ),
    (
        "TLB",
        &[
            "dTLB-load-misses,dTLB-loads",
            "L1D_TLB_REFILL,instructions|dTLB-load-misses,instructions",
            "iTLB-load-misses,instructions",
            "L2D_TLB_REFILL|MAIN_TLB_REFILL",
            "iTLB-loads",
        ],
    ),
    (
        "stalls",
        &[
            "cycles,STALL_FRONTEND|cycles,stalled-cycles-frontend|cycles,IC_DEP_STALL|cycles,STALL_ICACHE",
            "cycles,STALL_BACKEND|cycles,stalled-cycles-backend|cycles,STALL",
            "cycles,STALL_DCACHE|cycles,LD_DEP_STALL|cycles,STALL_BACKEND_LD|cycles,STALL_BACKEND_MEM",
            "cycles,ST_DEP_STALL|cycles,STALL_BACKEND_ST|cycles,STALL_WRITE",
            "cycles,AGU_DEP_STALL|cycles,STALL_BACKEND_ILOCK|cycles,STALL_MAIN_TLB",
        ],
    ),
];

const WITHOUT_PMU: [(&str, &str); 2] = [
    ("scheduler", "context-switches,cpu-migrations"),
    ("faults", "page-faults,minor-faults,major-faults"),
];

/// The sets that this board can count.
pub fn sets(board: &Board) -> Vec<EventSet> {
    if !board.has_pmu() {
        return WITHOUT_PMU.map(|(name, events)| EventSet { name, events: events.into() }).into();
    }
    let mut sets = vec![EventSet { name: "overview", events: DEFAULT_EVENTS.into() }];
    for (name, steps) in RECIPES {
        let mut chosen = Vec::new();
        for step in steps {
            step.split('|').any(|choice| extend(&mut chosen, choice, board));
        }
        if name == "stalls" && chosen.is_empty() {
            let cores = board.clusters.iter().filter_map(catalogue::for_cluster).take(1);
            for entry in cores.flat_map(|core| core.entries()).filter(counts_stalled_cycles) {
                extend(&mut chosen, &format!("cycles,{}", entry.mnemonic), board);
            }
        }
        if !chosen.is_empty() {
            extend(&mut chosen, "cycles,instructions", board);
            let names: Vec<&str> = chosen.iter().map(|event| event.name.as_str()).collect();
            sets.push(EventSet { name, events: names.join(",") });
        }
    }
    sets
}

/// Adds a list's events if every PMU can count them beside the others, and they are worth it.
fn extend(chosen: &mut Vec<Event>, list: &str, board: &Board) -> bool {
    let Ok(mut wanted) = resolve(list, board) else { return false };
    wanted.retain(|event| chosen.iter().all(|old| old.shared_code(event).is_none()));
    let grown = [&chosen[..], &wanted].concat();
    let mut clusters =
        board.clusters.iter().enumerate().filter(|(_, cluster)| cluster.pmu.is_some());
    let is_better = clusters.all(|(index, cluster)| fits(&grown, index, cluster))
        && ratios(&grown, board).len() > ratios(chosen, board).len();
    if is_better {
        *chosen = grown;
    }
    is_better
}

fn fits(events: &[Event], index: usize, cluster: &Cluster) -> bool {
    let codes = events.iter().map(|event| event.codes[index].as_ref());
    let Ok(codes) = codes.collect::<Result<Vec<_>, _>>() else { return false };
    let is_mips = cluster.driver() == Some(Driver::Mips);
    let documented = || catalogue::for_cluster(cluster)?.counters;
    let typical = if is_mips || cluster.driver() == Some(Driver::Armv6) { 2 } else { 6 };
    let counters = usize::from(cluster.counters.or_else(documented).unwrap_or(typical));

    // Half of a MIPS core's counters are even and half are odd, and most events need one kind.
    let needing = |parity: u64| {
        let numbers = codes.iter().filter_map(|code| code.number);
        numbers.filter(|&n| n & 0x80 == parity && !on_either_mips_counter(cluster, n)).count()
    };
    codes.iter().filter(|code| !code.on_cycle_counter).count() <= counters
        && (!is_mips || needing(0).max(needing(0x80)) <= counters.div_ceil(2))
}
