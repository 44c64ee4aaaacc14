//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, ColorChoice, Parser, Subcommand, ValueHint};

use crate::machine::parse_cpu_list;

pub const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);
pub const LONGEST_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);

const EXAMPLES: &str = "Examples:
  pmutop                           cycles, instructions and cache misses on every CPU
  pmutop -p ffmpeg                 the same for one process, with its migrations
  pmutop -e r0b,cycles:u --json    chosen events, as JSON lines
  pmutop list 0xb --core arm1176   what a code counts
  pmutop doctor                    whether this board's counters can be trusted";

/// A live hardware-counter monitor. It draws a screen on a terminal, and writes rows elsewhere.
#[derive(Debug, Parser)]
#[command(name = "pmutop", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
#[command(
    args_override_self = true,
    subcommand_value_name = "TOOL",
    subcommand_help_heading = "Tools"
)]
pub struct Cli {
    #[command(subcommand)]
    pub tool: Option<Tool>,
    #[command(flatten)]
    pub monitor: Monitor,
}

#[derive(Debug, Subcommand)]
pub enum Tool {
    /// Look up events by name, code or description
    List {
        /// Words or a code to look for
        query: Vec<String>,
        /// List another core's events, such as arm1176 or cortex-a53
        #[arg(long, value_name = "NAME")]
        core: Option<String>,
        /// Write JSON lines
        #[arg(long)]
        json: bool,
    },
    /// Run known loads against every event code, to see what each counts
    Sweep {
        /// CPUs to sweep [default: one of each core type]
        #[arg(short = 'C', long = "cpu", value_name = "CPUS", value_parser = cpu_list)]
        cpus: Option<CpuList>,
        /// Write JSON lines
        #[arg(long)]
        json: bool,
    },
    /// Test each CPU's counters, interrupt, divider, clock and timer
    Doctor {
        /// Write JSON lines
        #[arg(long)]
        json: bool,
    },
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("target").args(["process", "command"]))]
pub struct Monitor {
    /// Events to count, such as cycles,r0b,cycles:u,cycles/period=1000000/ (may be repeated)
    #[arg(short, long = "event", visible_alias = "events", value_name = "EVENTS")]
    pub events: Vec<String>,
    /// CPUs to count, such as 0,2-3 [default: all]
    #[arg(short = 'C', long = "cpu", value_name = "CPUS", value_parser = cpu_list)]
    pub cpus: Option<CpuList>,
    /// Watch a running process, with its threads and children
    #[arg(short, long = "pid", value_name = "PID|NAME")]
    pub process: Option<String>,
    /// Milliseconds between readings; 2s and 500ms work too
    #[arg(short = 'I', long, value_name = "MS", default_value = "1000", value_parser = interval, allow_hyphen_values = true)]
    pub interval: Duration,
    /// Stop after N intervals
    #[arg(short = 'n', long, value_name = "N", value_parser = count, allow_hyphen_values = true)]
    pub count: Option<u64>,
    /// Pin the target to these CPUs until pmutop ends
    #[arg(long, value_name = "CPUS", value_parser = cpu_list)]
    pub pin: Option<CpuList>,
    /// Do without the target's context-switch records, which cost it time
    #[arg(long)]
    pub no_migrations: bool,
    /// Start with the /64 view of cycles on
    #[arg(long)]
    pub divider: bool,
    /// Let the /64 view write the real PMCR.D bit (ARMv7, with user access granted)
    #[arg(long)]
    pub hardware_divider: bool,
    /// Write text rows instead of drawing a screen
    #[arg(short, long)]
    pub batch: bool,
    /// Write CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    /// Write JSON lines
    #[arg(long)]
    pub json: bool,
    /// Write the rows to a file
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
    /// Record raw samples; - is standard output
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub record: Option<PathBuf>,
    /// Let --record or -o replace a recording, and --record any other file
    #[arg(long)]
    pub overwrite: bool,
    /// Show a recording instead of counting; - is standard input
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with_all = ["events", "cpus", "target", "interval", "pin", "no_migrations", "hardware_divider", "record"])]
    pub replay: Option<PathBuf>,
    /// Draw with ASCII characters only
    #[arg(long)]
    pub ascii: bool,
    /// When to use colour
    #[arg(long, alias = "colour", value_name = "WHEN", default_value = "auto", ignore_case = true)]
    pub color: ColorChoice,
    /// Panic on purpose after this long, to check that pmutop puts everything back
    #[arg(long, hide = true, value_name = "MS", value_parser = interval)]
    pub panic_after: Option<Duration>,
    /// A command to start and watch
    #[arg(last = true, value_name = "COMMAND", value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
}

#[derive(Clone, Debug)]
pub struct CpuList(pub Vec<u32>);

/// A mistake on the command line, which ends the program with status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

impl From<clap::Error> for Usage {
    /// clap's message and its tips, on one line.
    fn from(error: clap::Error) -> Self {
        let whole = error.to_string();
        let parts = whole
            .split("\n\n")
            .filter(|part| !part.starts_with("Usage:") && !part.starts_with("For more"));
        let parts: Vec<_> =
            parts.map(|part| part.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        Self(parts.join("; ").trim_start_matches("error: ").into())
    }
}

fn cpu_list(text: &str) -> Result<CpuList, String> {
    parse_cpu_list(text).map(CpuList)
}

fn count(text: &str) -> Result<u64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|&count| count > 0)
        .ok_or("give a whole number of intervals, 1 or more")
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) =
        text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let unit_ms = match unit {
        "" | "ms" | "msec" => Some(1.0),
        "s" | "sec" => Some(1e3),
        "min" => Some(60e3),
        _ => None,
    };
    let milliseconds = number
        .trim()
        .replace('_', "")
        .parse::<f64>()
        .ok()
        .zip(unit_ms)
        .map(|(number, unit)| number * unit);
    let milliseconds =
        milliseconds.ok_or("give the interval in milliseconds, or like 500ms or 2s")?;
    let interval = Duration::try_from_secs_f64(milliseconds / 1e3).ok();
    let interval =
        interval.filter(|interval| (SHORTEST_INTERVAL..=LONGEST_INTERVAL).contains(interval));
    interval.ok_or("the interval must be from 1 ms to 24 hours (a bare number is milliseconds)")
}
