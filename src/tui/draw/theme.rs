//! Colours by role, and what stands in for them and for Unicode on a weak terminal.

use clap::ColorChoice;
use ratatui::style::{Color, Modifier, Style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Theme {
    pub ascii: bool,
    pub colours: Colours,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colours {
    None,
    Sixteen,
    Many,
}

/// A role. Colour only ever adds to what the characters already say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ink(pub(super) u8);

const HUES: usize = 5;
// The canvas keeps a bit for each ink.
const _: () = assert!(Ink::FIRST_HUE as usize + HUES * 4 <= 32);
/// Each hue from deep to light. All are mid-tones, which read on dark and light backgrounds.
const SHADES: [([u8; 3], Color); HUES] = [
    ([25, 32, 38], Color::Cyan),
    ([28, 34, 71], Color::Green),
    ([91, 134, 170], Color::Magenta),
    ([130, 166, 172], Color::Yellow),
    ([61, 62, 104], Color::LightBlue),
];

impl Ink {
    pub const PLAIN: Self = Self(0);
    pub const MUTED: Self = Self(1);
    pub const STRONG: Self = Self(2);
    pub const KEY: Self = Self(3);
    pub const SELECTED: Self = Self(4);
    pub const GOOD: Self = Self(5);
    pub const WARNING: Self = Self(6);
    pub const TROUBLE: Self = Self(7);
    pub const FLASH: Self = Self(8);
    const FIRST_HUE: u8 = 9;

    /// `shade` is 0 to 2 for a chart, from its foot to its top.
    pub fn shade(hue: usize, shade: usize) -> Self {
        Self(Self::FIRST_HUE + (hue % HUES * 4 + shade.min(3)) as u8)
    }

    pub(super) fn is_reversed(self) -> bool {
        self == Self::SELECTED || self == Self::FLASH
    }

    pub fn title(hue: usize) -> Self {
        Self::shade(hue, 3)
    }
}

impl Theme {
    pub fn detect(ascii: bool, color: ColorChoice) -> Self {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let term = variable("TERM").unwrap_or_else(|| "vt100".into());
        let locale =
            ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or_default();
        let unicode = locale.to_ascii_lowercase().replace('-', "").contains("utf8");
        let is_vt = term.starts_with("vt") && !term.starts_with("vte");
        let coloured = match color {
            ColorChoice::Auto => !is_vt && variable("NO_COLOR").is_none(),
            choice => choice == ColorChoice::Always,
        };
        let colours = match coloured {
            true if term.contains("256") || variable("COLORTERM").is_some() => Colours::Many,
            true => Colours::Sixteen,
            false => Colours::None,
        };
        // The Linux console's fonts lack the eighth blocks.
        Self { ascii: ascii || !unicode || is_vt || term == "linux" || term == "ansi", colours }
    }

    /// Without colour most inks look alike, and text in them can be sent in one piece.
    pub(super) fn simplest(self, ink: Ink) -> Ink {
        if self.colours == Colours::None && self.style(ink) == Style::new() {
            Ink::PLAIN
        } else {
            ink
        }
    }

    pub(super) fn style(self, ink: Ink) -> Style {
        let coloured = |many: u8, sixteen: Color| match self.colours {
            Colours::None => Style::new(),
            Colours::Sixteen => Style::new().fg(sixteen),
            Colours::Many => Style::new().fg(Color::Indexed(many)),
        };
        match ink {
            Ink::PLAIN => Style::new(),
            Ink::MUTED if self.colours == Colours::Many => Style::new().fg(Color::Indexed(244)),
            Ink::MUTED if self.colours == Colours::Sixteen => {
                Style::new().add_modifier(Modifier::DIM)
            }
            Ink::MUTED => Style::new(),
            Ink::STRONG => Style::new().add_modifier(Modifier::BOLD),
            Ink::KEY => coloured(38, Color::Cyan).add_modifier(Modifier::BOLD),
            Ink::SELECTED => coloured(38, Color::Cyan).add_modifier(Modifier::REVERSED),
            Ink::GOOD => coloured(71, Color::Green),
            Ink::WARNING => coloured(172, Color::Yellow),
            Ink::TROUBLE => coloured(167, Color::Red),
            Ink::FLASH => coloured(172, Color::Yellow).add_modifier(Modifier::REVERSED),
            Ink(index) => {
                let index = usize::from(index - Ink::FIRST_HUE);
                let (shades, sixteen) = SHADES[index / 4 % HUES];
                match shades.get(index % 4) {
                    Some(&shade) => coloured(shade, sixteen),
                    None => coloured(shades[2], sixteen).add_modifier(Modifier::BOLD),
                }
            }
        }
    }

    pub(super) fn spell(self, character: char) -> char {
        match character {
            _ if !self.ascii || character.is_ascii() => character,
            '─' => '-',
            '│' | '■' | '┊' => '|',
            '╭' | '╮' | '╰' | '╯' | '├' | '┤' => '+',
            '▁' => '_',
            '▂' | '·' | '…' => '.',
            '▃' => '-',
            '▄' => ':',
            '▅' => '=',
            '▆' => '*',
            '▇' | '█' | '┃' => '#',
            '°' => ' ',
            '▼' | '↓' => 'v',
            '↑' => '^',
            '←' => '<',
            '→' => '>',
            _ => '?',
        }
    }
}
