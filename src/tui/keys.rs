//! The one table of keys, from which both dispatch and the help come.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::views::View;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Quit,
    Help,
    NextView,
    PreviousView,
    Show(View),
    Search,
    NextSet,
    NextCore,
    Sweep,
    PickProcess,
    Pin,
    ToggleRecords,
    Divider,
    Arm,
    Pause,
    /// By this many intervals.
    Step(i8),
    /// By this many minutes.
    Leap(i8),
    Oldest,
    Newest,
    /// By this many rows.
    Scroll(i8),
    Sort(i8),
    Slower,
    Faster,
    Reset,
    Redraw,
    Choose,
    Back,
}

pub struct Binding {
    pub keys: &'static [(KeyCode, Action)],
    /// As the help names the keys, and what it says of them.
    pub name: &'static str,
    pub help: &'static str,
}

const fn bind(
    name: &'static str,
    help: &'static str,
    keys: &'static [(KeyCode, Action)],
) -> Binding {
    Binding { keys, name, help }
}

const PAGE: i8 = 10;

pub const BINDINGS: &[Binding] = {
    use Action::*;
    use KeyCode::{
        BackTab, Char, Down, End, Enter, Esc, F, Home, Left, PageDown, PageUp, Right, Tab, Up,
    };
    &[
        bind(
            "Tab 1-6",
            "switch view",
            &[
                (Tab, NextView),
                (BackTab, PreviousView),
                (Char('1'), Show(View::Cpus)),
                (Char('2'), Show(View::Wraps)),
                (Char('3'), Show(View::Migrations)),
                (Char('4'), Show(View::Threads)),
                (Char('5'), Show(View::Events)),
                (Char('6'), Show(View::Log)),
            ],
        ),
        bind(
            "↑ ↓ j k",
            "scroll or select",
            &[
                (Up, Scroll(-1)),
                (Char('k'), Scroll(-1)),
                (Down, Scroll(1)),
                (Char('j'), Scroll(1)),
                (PageUp, Scroll(-PAGE)),
                (PageDown, Scroll(PAGE)),
            ],
        ),
        bind("Enter Esc", "choose, go back", &[(Enter, Choose), (Esc, Back)]),
        bind(
            "e /",
            "explore, search events",
            &[(Char('e'), Show(View::Events)), (Char('/'), Search)],
        ),
        bind("s", "next set of events", &[(Char('s'), NextSet)]),
        bind("c", "next core type's events", &[(Char('c'), NextCore)]),
        bind("w", "sweep every event code", &[(Char('w'), Sweep)]),
        bind("p", "watch a process", &[(Char('p'), PickProcess)]),
        bind("a", "pin or unpin it", &[(Char('a'), Pin)]),
        bind("m", "switch records on, off", &[(Char('m'), ToggleRecords)]),
        bind("< >", "sort its threads", &[(Char('<'), Sort(-1)), (Char('>'), Sort(1))]),
        bind("d", "/64 divider view", &[(Char('d'), Divider)]),
        bind("o", "arm an overflow event", &[(Char('o'), Arm)]),
        bind("Space", "pause; counting goes on", &[(Char(' '), Pause)]),
        bind("← →", "step through history", &[(Left, Step(-1)), (Right, Step(1))]),
        bind("[ ]", "leap by a minute", &[(Char('['), Leap(-1)), (Char(']'), Leap(1))]),
        bind("Home End", "oldest, newest", &[(Home, Oldest), (End, Newest)]),
        bind(
            "+ -",
            "longer, shorter interval",
            &[(Char('+'), Slower), (Char('='), Slower), (Char('-'), Faster)],
        ),
        bind("r", "reset totals", &[(Char('r'), Reset)]),
        bind("Ctrl-L", "redraw", &[(Char(CTRL_L), Redraw)]),
        bind("? h F1", "this help", &[(Char('?'), Help), (Char('h'), Help), (F(1), Help)]),
        bind("q Ctrl-C", "quit", &[(Char('q'), Quit), (Char(CTRL_C), Quit), (F(10), Quit)]),
    ]
};

const CTRL_C: char = '\x03';
const CTRL_L: char = '\x0c';
const CTRL_U: char = '\x15';

/// A key as the table knows it, where a control key is its control character.
pub fn normalise(event: KeyEvent) -> KeyCode {
    match event.code {
        KeyCode::Char(letter) if event.modifiers.contains(KeyModifiers::CONTROL) => match letter {
            // Some terminals send these for Backspace and Enter.
            'h' => KeyCode::Backspace,
            'j' => KeyCode::Enter,
            _ => KeyCode::Char(char::from(letter as u8 & 0x1f)),
        },
        code => code,
    }
}

/// Caps Lock changes nothing.
pub fn action(key: KeyCode) -> Option<Action> {
    let key = key.as_char().map_or(key, |letter| KeyCode::Char(letter.to_ascii_lowercase()));
    BINDINGS
        .iter()
        .flat_map(|binding| binding.keys)
        .find(|(bound, _)| *bound == key)
        .map(|&(_, action)| action)
}

/// Applies a key to a line being typed, and says whether it was one that edits.
pub fn edit(line: &mut String, key: KeyCode) -> bool {
    const LONGEST: usize = 200;
    match key {
        KeyCode::Backspace => _ = line.pop(),
        KeyCode::Char(CTRL_U) => line.clear(),
        KeyCode::Char(letter) if !letter.is_control() => {
            line.extend((line.len() < LONGEST).then_some(letter))
        }
        _ => return false,
    }
    true
}

/// Moves a selection within a list of this length.
pub fn select(selected: usize, by: i8, length: usize) -> usize {
    selected.saturating_add_signed(by.into()).min(length.saturating_sub(1))
}

/// The first of the rows to show, so that the selected one is in the middle where it can be.
pub fn window(selected: usize, rows: usize, length: usize) -> std::ops::Range<usize> {
    let first = selected.saturating_sub(rows / 2).min(length.saturating_sub(rows));
    first..length.min(first + rows)
}
