//! How events are written, apart from what they mean: `head[/terms/][:modifiers]`.

use std::fmt;

use super::{Mode, Trigger};
use crate::machine::quoted;

pub const MAX_EVENTS: usize = 256;
const LONGEST_EVENT: usize = 512;

/// One line that says what is wrong with an event or a list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EventError(pub(super) String);

/// One event as written. It prints as text that parses back to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    /// A PMU's name if there are terms; otherwise an event's name or code.
    pub head: String,
    pub terms: Vec<Term>,
    pub trigger: Option<Trigger>,
    pub mode: Option<Mode>,
}

/// `event=0x11`; or, with no value, a flag or an event's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    pub name: String,
    pub value: Option<u64>,
}

/// Whether two names differ only in letter case and in `_` for `-`.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().zip(b.bytes()).all(|(a, b)| fold(a) == fold(b))
}

/// The spelling that all forms of a name share.
pub(super) fn folded(name: &str) -> String {
    name.bytes().map(|byte| char::from(fold(byte))).collect()
}

fn fold(byte: u8) -> u8 {
    if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() }
}

/// The events of a comma list, less stray spaces. Commas between slashes belong to one event.
pub fn split_list(text: &str) -> Result<Vec<String>, EventError> {
    let refuse = |reason: String| Err(EventError(reason));
    if text.len() > MAX_EVENTS * LONGEST_EVENT {
        return refuse(format!(
            "the event list is longer than {} bytes",
            MAX_EVENTS * LONGEST_EVENT
        ));
    }
    let mut events: Vec<String> = Vec::new();
    let mut in_terms = false;
    for piece in text.split(',').map(tidy).filter(|piece| !piece.is_empty()) {
        let slashes = piece.matches('/').count();
        // The slash of `cycles/u` opens nothing.
        let toggles = slashes % 2 == 1 && (in_terms || split_slash_modifiers(&piece).is_none());
        match events.last_mut().filter(|_| in_terms) {
            Some(event) => event.extend([",", &piece]),
            None => events.push(piece),
        }
        in_terms ^= toggles;
        if events.len() > MAX_EVENTS {
            return refuse(format!(
                "the list has more than {MAX_EVENTS} events, which is the most"
            ));
        }
    }
    if events.is_empty() {
        return refuse("no event is named; try cycles,instructions or see `pmutop list`".into());
    }
    Ok(events)
}

/// Drops spaces, except that one between two words becomes `_`, which names and numbers both allow.
fn tidy(text: &str) -> String {
    let mut tidy = String::new();
    for word in text.split_whitespace() {
        if tidy.ends_with(char::is_alphanumeric) && word.starts_with(char::is_alphanumeric) {
            tidy.push('_');
        }
        tidy.push_str(word);
    }
    tidy
}

fn split_slash_modifiers(text: &str) -> Option<(&str, &str)> {
    let are_modifiers = |rest: &str| !rest.is_empty() && rest.chars().all(|c| "ukUK".contains(c));
    text.split_once('/').filter(|(_, rest)| are_modifiers(rest))
}

impl Spec {
    pub fn parse(text: &str) -> Result<Self, EventError> {
        let text = tidy(text);
        Self::parse_tidy(&text)
            .map_err(|reason| EventError(format!("event {}: {reason}", quoted(&text))))
    }

    fn parse_tidy(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST_EVENT {
            return Err(format!("it is longer than {LONGEST_EVENT} bytes"));
        }
        let (front, terms, back) = match text.split('/').collect::<Vec<_>>()[..] {
            [front] => (front, "", ""),
            [_, ""] | [_, "", _] => return Err("nothing stands between its slashes".into()),
            [front, back] if split_slash_modifiers(text).is_some() => (front, "", back),
            [_, _] => return Err("the closing '/' is missing".into()),
            [front, terms, back] => (front, terms, back),
            _ => return Err("it has more than two slashes".into()),
        };
        let (head, modifiers) = match front.split_once(':') {
            Some((_, "")) => return Err("no modifier follows the ':'; use :u, :k or :uk".into()),
            split => split.unwrap_or((front, "")),
        };
        let mode = parse_mode(&[modifiers, back])?;
        let mut spec = Self { head: parse_name(head)?, terms: Vec::new(), trigger: None, mode };
        for term in terms.split(',').filter(|term| !term.is_empty()) {
            spec.add_term(term)?;
        }
        Ok(spec)
    }

    fn add_term(&mut self, text: &str) -> Result<(), String> {
        let (name, value) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
        let name = parse_name(name)?;
        let trigger = match folded(&name).as_str() {
            "period" => Trigger::Period,
            "freq" | "frequency" => Trigger::Frequency,
            _ if self.trigger.is_some() && name.bytes().all(|byte| byte.is_ascii_digit()) => {
                return Err("a comma splits a number; write it like 1000000 or 1M".into());
            }
            _ if self.terms.iter().any(|term| same_name(&term.name, &name)) => {
                return Err(format!("{name} is given twice"));
            }
            _ => {
                let number = |text: &str| {
                    let hint = "write decimal, or hex with 0x";
                    let wrong =
                        || format!("{name}={} is not a 64-bit number; {hint}", quoted(text));
                    parse_integer(text).ok_or_else(wrong)
                };
                let value = value.map(number).transpose()?;
                self.terms.push(Term { name, value });
                return Ok(());
            }
        };
        let value = value.ok_or_else(|| format!("{name} needs a value, as in {name}=1000"))?;
        let count = parse_count(value).map_err(|reason| format!("{name} {reason}"))?;
        match self.trigger.replace(trigger(count)) {
            Some(_) => Err("give one period or one freq, not two".into()),
            None => Ok(()),
        }
    }
}

fn parse_name(name: &str) -> Result<String, String> {
    match name.chars().find(|c| !c.is_ascii_alphanumeric() && !"_-.".contains(*c)) {
        Some('{' | '}') => Err("pmutop groups events by itself; leave out the braces".into()),
        Some(wrong) => Err(format!("'{}' cannot be part of a name", wrong.escape_default())),
        None if name.is_empty() => Err("a name is missing".into()),
        None => Ok(name.into()),
    }
}

fn parse_mode(parts: &[&str]) -> Result<Option<Mode>, String> {
    let (mut user, mut kernel) = (false, false);
    for part in parts.iter().flat_map(|part| part.split(':')).filter(|part| !part.is_empty()) {
        match part.to_ascii_lowercase().as_str() {
            "u" | "user" => user = true,
            "k" | "kernel" => kernel = true,
            "uk" | "ku" => (user, kernel) = (true, true),
            word if word.len() > 6 || word.contains('_') => {
                return Err(format!(
                    "{} is not a modifier (:u, :k or :uk), and tracepoints are not supported",
                    quoted(part)
                ));
            }
            _ => return Err(format!("{} is not a modifier; use :u, :k or :uk", quoted(part))),
        }
    }
    Ok(match (user, kernel) {
        (true, true) => Some(Mode::All),
        (true, false) => Some(Mode::User),
        (false, true) => Some(Mode::Kernel),
        (false, false) => None,
    })
}

/// Decimal, or hex after `0x`.
pub(super) fn parse_integer(text: &str) -> Option<u64> {
    let text = text.replace('_', "").to_ascii_lowercase();
    text.strip_prefix("0x")
        .map_or_else(|| text.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
}

/// A period or a frequency as people type it: `1000000`, `1_000_000`, `1.5M`, `1e6`, `1kHz`, `0x100`.
pub fn parse_count(text: &str) -> Result<u64, String> {
    let scaled = || {
        let text = tidy(text).replace('_', "").to_ascii_lowercase();
        let text = text.strip_suffix("hz").unwrap_or(&text);
        let suffixes = [('k', 3), ('m', 6), ('g', 9)];
        let (digits, exponent) = (suffixes.iter())
            .find_map(|&(suffix, exponent)| Some((text.strip_suffix(suffix)?, exponent)))
            .or_else(|| text.split_once('e').and_then(|(a, b)| Some((a, b.parse().ok()?))))
            .unwrap_or((text, 0u32));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let scale = 10u64.checked_pow(exponent.checked_sub(fraction.len().try_into().ok()?)?)?;
        [whole, fraction].concat().parse::<u64>().ok()?.checked_mul(scale)
    };
    parse_integer(&tidy(text)).or_else(scaled).ok_or_else(|| {
        format!("{} is not a whole 64-bit number; write it like 1000000, 10M or 1k", quoted(text))
    })
}

impl fmt::Display for Spec {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let terms = self.terms.iter().map(|term| match term.value {
            Some(value) => format!("{}={value:#x}", term.name),
            None => term.name.clone(),
        });
        let trigger = self.trigger.map(|trigger| match trigger {
            Trigger::Period(events) => format!("period={events}"),
            Trigger::Frequency(hertz) => format!("freq={hertz}"),
        });
        let terms = terms.chain(trigger).collect::<Vec<_>>().join(",");
        let modifiers = self.mode.map_or("", modifiers);
        match (terms.is_empty(), self.mode) {
            (true, None) => write!(formatter, "{}", self.head),
            (true, Some(_)) => write!(formatter, "{}:{modifiers}", self.head),
            (false, _) => write!(formatter, "{}/{terms}/{modifiers}", self.head),
        }
    }
}

pub(super) fn modifiers(mode: Mode) -> &'static str {
    match mode {
        Mode::All => "uk",
        Mode::User => "u",
        Mode::Kernel => "k",
    }
}
