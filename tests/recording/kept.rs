//! The recordings that the project keeps.

use crate::folder_with;
use crate::screen::press;
use crate::support::*;

#[test]
fn the_demo_says_where_it_was_made_and_has_something_in_every_view() {
    let folder = folder_with(include_bytes!("../../assets/demo.pmutop"));
    let mut pty = Pty::spawn(&mut pmutop_in(&folder, "--replay run.pmutop"), 120, 50);
    pty.wait_for("recorded on an emulated Cortex-A53");
    press(&mut pty, "\x1b[F", "REPLAY END");
    for (view, word) in [
        ("1", "IPC"),
        ("2", "delivered"),
        ("3", "before the pin"),
        ("4", "crunch"),
        ("5", "L1D"),
        ("\t", "wrap 2"),
    ] {
        press(&mut pty, view, word);
    }
}
