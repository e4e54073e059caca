//! Completion of a command, for the prompt and the TUI's `:` line.

mod sql;

use std::sync::Arc;

use sa_core::Inspector;

use crate::command::Command;
use crate::view::AnyView;
use crate::{grammar, views};

const MOST_NAMES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// Quoted if it needs to be.
    pub word: String,
    pub help: String,
}

/// A command of one front end alone, and its help.
pub type Builtin = (&'static str, &'static str);

pub struct Completer {
    grammar: clap::Command,
    builtins: &'static [Builtin],
    names: Vec<String>,
    tables: sql::Tables,
}

impl Completer {
    /// `names` are the classes and methods to offer as arguments.
    pub fn new(builtins: &'static [Builtin], mut names: Vec<String>, target: Option<Arc<Inspector>>) -> Self {
        let mut grammar = grammar::script();
        grammar.build();
        names.sort_unstable();
        names.dedup();
        Self { grammar, builtins, names, tables: sql::Tables::of(target) }
    }

    /// Where the word before the cursor starts, and what could take its place.
    pub fn complete(&self, whole_line: &str, cursor: usize) -> (usize, Vec<Candidate>) {
        let line = &whole_line[..cursor];
        if let Some((start, words)) = sql::complete(&self.tables, whole_line, cursor) {
            return (
                start,
                words.into_iter().take(MOST_NAMES).map(|word| Candidate { word, help: String::new() }).collect(),
            );
        }
        let start = line.rfind(' ').map_or(0, |space| space + 1);
        let typed = line[start..].trim_matches(['\'', '"']).to_lowercase();
        let before: Vec<&str> = line[..start].split_whitespace().collect();
        let command =
            before.iter().fold(&self.grammar, |command, word| command.find_subcommand(word).unwrap_or(command));
        let candidate = |word: &str, help: Option<&clap::builder::StyledStr>| Candidate {
            word: word.to_owned(),
            help: help.map(ToString::to_string).unwrap_or_default(),
        };
        let option = before.last().and_then(|word| word.strip_prefix("--"));
        let awaiting = command.get_arguments().find(|arg| option.is_some() && arg.get_long() == option);

        let mut candidates: Vec<Candidate> = if let Some(arg) = awaiting.filter(|arg| arg.get_action().takes_values()) {
            arg.get_possible_values().iter().map(|value| candidate(value.get_name(), value.get_help())).collect()
        } else if before.is_empty() || (command.has_subcommands() && command.get_name() == before[before.len() - 1]) {
            let builtins = self.builtins.iter().filter(|_| before.is_empty());
            let views = command.get_subcommands().map(|view| candidate(view.get_name(), view.get_about()));
            views.chain(builtins.map(|&(word, help)| candidate(word, Some(&help.into())))).collect()
        } else if command.has_subcommands() {
            Vec::new()
        } else if typed.starts_with('-') || command.get_positionals().next().is_none() {
            let is_offered = |arg: &&clap::Arg| !typed.is_empty() || !(arg.is_global_set() || arg.get_id() == "help");
            let options = command.get_arguments().filter(is_offered);
            options.filter_map(|arg| Some(candidate(&format!("--{}", arg.get_long()?), arg.get_help()))).collect()
        } else {
            let names = self.names.iter().filter(|name| name.to_lowercase().contains(&typed)).take(MOST_NAMES);
            return (start, names.map(|name| candidate(&Command::new("").arg(name).to_string(), None)).collect());
        };
        candidates.retain(|candidate| candidate.word.starts_with(&typed));
        if before.is_empty() {
            let others = described_by(&typed).filter(|view| !view.name().starts_with(&typed));
            candidates.extend(others.map(|view| candidate(view.name(), Some(&view.about().into()))));
        }
        (start, candidates)
    }
}

/// The views whose description has a word that starts so.
pub fn described_by(typed: &str) -> impl Iterator<Item = &'static dyn AnyView> {
    const SHORTEST: usize = 3;
    let typed = typed.to_lowercase();
    let has_word = move |about: &str| {
        about
            .to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .any(|it| typed.len() >= SHORTEST && it.starts_with(&typed))
    };
    views::all().filter(move |view| !view.name().starts_with("diff ") && has_word(view.about()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        let completer =
            Completer::new(&[("flush", "")], vec!["Shop$Item".to_owned(), "java.lang.String".to_owned()], None);
        completer.complete(line, line.len()).1.into_iter().map(|candidate| candidate.word).collect()
    }

    #[test]
    fn views_options_values_and_names_are_completed() {
        assert_eq!(words("fl"), ["flags", "flush"]);
        assert_eq!(words("Deadl"), ["threads"]);
        assert_eq!(words("flags --ch"), ["--changed"]);
        assert_eq!(words("flags --format j"), ["json", "jsonl"]);
        assert_eq!(words("types item"), ["'Shop$Item'"]);
        assert_eq!(words("diff fl"), ["flags"]);
        assert_eq!(words("nonsense f"), [""; 0]);
    }
}
