//! The views as subcommands: the one grammar of the command line, scripts, the prompt and the TUI's `:` line.

use clap::{Arg, ArgMatches, Args, Command, value_parser};

use crate::request::Options;
use crate::target::Target;
use crate::view::AnyView;
use crate::{diff, views};

/// The ids of the arguments that name targets.
pub const TARGETS: [&str; 2] = ["target", "second-target"];
pub const AGAINST: &str = "against";
pub const DIFF: &str = "One view of two targets, or of two moments, side by side";

/// Whether commands name their targets, or run on one that is open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Targeting {
    Named,
    Implied,
}

/// Commands as a script, the prompt and the TUI take them.
pub fn script() -> Command {
    Options::augment_args(Command::new("").no_binary_name(true).subcommand_required(true))
        .disable_help_subcommand(true)
        .subcommands(views(Targeting::Implied))
}

/// Every view, and `diff`.
pub fn views(targeting: Targeting) -> Vec<Command> {
    let single = views::all().filter(|view| !view.name().starts_with("diff "));
    single.map(|it| view(it, targeting)).chain([diffs(targeting)]).collect()
}

pub fn view(view: &dyn AnyView, targeting: Targeting) -> Command {
    let is_named = view.needs_target() && targeting == Targeting::Named;
    let or_launched = |target: Arg| match view.name() {
        "profile" | "record" => target.required(false).required_unless_present("command"),
        _ => target,
    };
    view.describe(Command::new(view.name()).args(is_named.then(target).map(or_launched)))
}

pub fn target() -> Arg {
    let arg = Arg::new(TARGETS[0])
        .value_name("TARGET")
        .help("A pid, a core dump, a snapshot, a recording, a heap dump, a thread dump or a javacore");
    arg.required(true).value_parser(value_parser!(Target))
}

fn diffs(targeting: Targeting) -> Command {
    let sides = match targeting {
        Targeting::Named => vec![
            target().value_name("A"),
            target().id(TARGETS[1]).value_name("B").help("Another; or the same pid again, to compare two moments"),
        ],
        Targeting::Implied => {
            let help = "Compare with this pid or file [default: with the first reading of the same JVM]";
            vec![target().id(AGAINST).long(AGAINST).required(false).help(help)]
        }
    };
    let compare = |view: &dyn AnyView| match view.name().strip_prefix("diff ") {
        Some(name) => Some(view.describe(Command::new(name).args(&sides))),
        None if view.name() == "threads" && targeting == Targeting::Named => {
            let help = "Another [default: the same, at two moments; of a file of thread dumps, the first and the last]";
            let command = Command::new(view.name()).args(&sides).mut_arg(TARGETS[1], |b| b.required(false).help(help));
            Some(view.describe(diff::Args::augment_args(command)))
        }
        None if diff::is_offered(view) => {
            Some(view.describe(diff::Args::augment_args(Command::new(view.name()).args(&sides))))
        }
        None => None,
    };
    Command::new("diff")
        .about(DIFF)
        .subcommand_value_name("VIEW")
        .subcommand_help_heading("Views")
        .subcommand_required(true)
        .disable_help_subcommand(true)
        .subcommands(views::all().filter_map(compare))
}

/// The full name of the innermost subcommand, and its matches.
pub fn leaf(mut matches: &ArgMatches) -> (String, &ArgMatches) {
    let mut names = Vec::new();
    while let Some((name, inner)) = matches.subcommand() {
        names.push(name);
        matches = inner;
    }
    (names.join(" "), matches)
}
