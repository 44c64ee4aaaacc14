//! Lists of CPUs, as the kernel writes them and as people type them: `0,2-3`.

use std::io;

use super::{Root, quoted};

const HIGHEST_CPU: u32 = 4095;

/// The ascending ids in a list, each once.
pub fn parse_cpu_list(text: &str) -> Result<Vec<u32>, String> {
    let tidy = text.to_ascii_lowercase().replace("cpu", " ");
    let tidy = tidy.split('-').map(str::trim).collect::<Vec<_>>().join("-");
    let mut ranges = tidy
        .split(|c: char| c == ',' || c.is_whitespace())
        .filter(|item| !item.is_empty())
        .map(parse_range)
        .collect::<Result<Vec<_>, _>>()?;
    ranges.sort_unstable();

    let mut cpus: Vec<u32> = Vec::new();
    for (first, last) in ranges {
        let unseen = cpus.last().map_or(0, |highest| highest + 1);
        cpus.extend(first.max(unseen)..=last);
    }
    if cpus.is_empty() {
        return Err("no CPU is named; write a list like 0,2-3".into());
    }
    Ok(cpus)
}

fn parse_range(item: &str) -> Result<(u32, u32), String> {
    let id = |digits: &str| {
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(format!(
                "{} is not a CPU or a range; write a list like 0,2-3",
                quoted(item)
            ));
        }
        let id = digits.parse().ok().filter(|id| *id <= HIGHEST_CPU);
        id.ok_or_else(|| format!("CPU {} is past the highest, {HIGHEST_CPU}", quoted(digits)))
    };
    let (first, last) = item.split_once('-').unwrap_or((item, item));
    let (first, last) = (id(first)?, id(last)?);
    if first > last {
        return Err(format!("the range {first}-{last} runs backwards; write {last}-{first}"));
    }
    Ok((first, last))
}

pub fn format_cpu_list(cpus: &[u32]) -> String {
    let runs = cpus.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}

pub fn online_cpus(root: &Root) -> io::Result<Vec<u32>> {
    let listed = root.read("sys/devices/system/cpu/online");
    listed.and_then(|text| parse_cpu_list(&text).map_err(io::Error::other)).or_else(|error| {
        // A chroot often has /proc and no /sys.
        let stat = root.read("proc/stat").unwrap_or_default();
        let cpu = |line: &str| line.strip_prefix("cpu")?.split(' ').next()?.parse().ok();
        let cpus: Vec<u32> = stat.lines().filter_map(cpu).collect();
        if cpus.is_empty() { Err(error) } else { Ok(cpus) }
    })
}

/// The list in one of the kernel's files, unless the file is absent or empty.
pub(super) fn read_cpu_list(root: &Root, file: &str) -> Option<Vec<u32>> {
    parse_cpu_list(&root.read(file).ok()?).ok()
}
