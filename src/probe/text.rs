//! Figures and paragraphs for the probes' plain-text reports.

use std::io::{self, Write};

pub const WIDTH: usize = 80;

/// Three significant digits: `0.0625`, `1.00`, `27.1`, `980`.
pub fn digits(value: f64) -> String {
    let decimals = [0.09995, 0.9995, 9.995, 99.95].iter().filter(|limit| value.abs() < **limit);
    format!("{value:.*}", if value == 0.0 { 0 } else { decimals.count() })
}

/// Three significant digits with a prefix for the unit: `448 MHz`, `30.5 us`, `1.20k`.
pub fn scaled(value: f64, unit: &str) -> String {
    let prefixes =
        [(1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, ""), (1e-3, "m"), (1e-6, "u"), (1e-9, "n")];
    let fitting = prefixes.into_iter().find(|(size, _)| value.abs() >= size * 0.9995);
    let (size, prefix) = fitting.unwrap_or(if value == 0.0 { (1.0, "") } else { (1e-9, "n") });
    let gap = if unit.is_empty() { "" } else { " " };
    format!("{}{gap}{prefix}{unit}", digits(value / size))
}

/// Writes `text` after `lead`, wrapped at the right margin and indented to the lead's width.
/// Firmware's names end up here, so anything but printable ASCII becomes `?`.
pub fn paragraph(out: &mut impl Write, lead: &str, text: &str) -> io::Result<()> {
    let mut line = lead.to_owned();
    for word in text.split_whitespace() {
        if line.len() > lead.len() {
            if line.len() + 1 + word.len() > WIDTH {
                writeln!(out, "{line}")?;
                line = " ".repeat(lead.len());
            } else {
                line.push(' ');
            }
        }
        line.extend(word.chars().map(|c| if c.is_ascii_graphic() { c } else { '?' }));
    }
    writeln!(out, "{line}")
}

/// Items that share a key, in order of first appearance.
pub fn grouped<'a, T, K: PartialEq>(
    items: impl IntoIterator<Item = &'a T>,
    key: impl Fn(&'a T) -> K,
) -> Vec<(K, Vec<&'a T>)> {
    let mut groups: Vec<(K, Vec<&T>)> = Vec::new();
    for item in items {
        let key = key(item);
        match groups.iter_mut().find(|group| group.0 == key) {
            Some(group) => group.1.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}

pub fn json_line(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits_across_a_change_of_prefix() {
        assert_eq!(scaled(448e6, "Hz"), "448 MHz");
        assert_eq!(scaled(999.7e6, "Hz"), "1.00 GHz");
        assert_eq!(scaled(1.0 / 32768.0, "s"), "30.5 us");
        assert_eq!(scaled(0.4e-9, "s"), "0.400 ns");
        assert_eq!(scaled(0.0, ""), "0");
        assert_eq!(digits(9.996), "10.0");
    }
}
