//! The command line as people type it, and one line for each mistake in it.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command, CommandFactory, Parser};

use super::{Cli, Usage};

impl Cli {
    /// Takes `--JSON`, `-json`, `--no_migrations`, `Doctor` and `--json doctor` as they were meant.
    pub fn from_typed(words: impl Iterator<Item = OsString>) -> Result<Self, clap::Error> {
        let mut words: Vec<_> = words.collect();
        let (command, end) = (Self::command(), words.iter().position(|word| word == "--"));
        let end = end.unwrap_or(words.len());
        let own = words.get_mut(1..end).unwrap_or_default();
        for word in own.iter_mut() {
            if let Some(option) = word.to_str().and_then(|word| long_option(&command, word)) {
                *word = option.into();
            }
        }
        let first = own.iter().position(|word| word != "--json");
        let tool = first.and_then(|at| command.find_subcommand(own[at].to_ascii_lowercase()));
        if let Some((at, tool)) = first.zip(tool) {
            own[at] = tool.get_name().into();
            own[..=at].rotate_right(1);
        }
        Self::try_parse_from(words)
    }
}

/// The long option that a word spells loosely. Word processors turn `--` into a long dash.
fn long_option(command: &Command, word: &str) -> Option<String> {
    let bare = word.strip_prefix(['-', '–', '—'])?.trim_start_matches('-');
    let (name, value) = bare.split_at(bare.find('=').unwrap_or(bare.len()));
    let name = name.to_ascii_lowercase().replace('_', "-");
    let options = command.get_subcommands().chain([command]).flat_map(Command::get_arguments);
    let spellings = |option: &'_ Arg| {
        option.get_long() == Some(&name)
            || option.get_all_aliases().is_some_and(|aliases| aliases.contains(&&*name))
    };
    (["help", "version"].contains(&&*name) || options.into_iter().any(spellings))
        .then(|| format!("--{name}{value}"))
}

impl From<clap::Error> for Usage {
    /// clap's message and its tips, on one line.
    fn from(mut error: clap::Error) -> Self {
        // Its tip to put `--` first would make the word a command to run.
        error.remove(ContextKind::Suggested);
        error.remove(ContextKind::Usage);
        let unknown = [ContextKind::InvalidArg, ContextKind::InvalidSubcommand]
            .into_iter()
            .find_map(|kind| error.get(kind))
            .map(ToString::to_string);
        let hint = match (error.kind(), unknown) {
            (ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand, Some(word)) => {
                let is_near = |tool: &&str| strsim::damerau_levenshtein(tool, &word) == 1;
                if word.starts_with('-') {
                    "; `pmutop --help` lists the options".into()
                } else if let Some(tool) = ["list", "sweep", "doctor"].into_iter().find(is_near) {
                    format!("; did you mean `pmutop {tool}`, or the command in `pmutop -- {word}`?")
                } else {
                    format!(
                        "; a command goes last, as in `pmutop -- {word}`, and list, sweep or doctor first"
                    )
                }
            }
            _ => String::new(),
        };
        let whole = error.to_string();
        let parts = whole.split("\n\n").filter(|part| !part.starts_with("For more"));
        let parts: Vec<_> =
            parts.map(|part| part.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        Self(parts.join("; ").trim_start_matches("error: ").to_owned() + &hint)
    }
}
