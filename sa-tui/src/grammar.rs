//! The one grammar of the command line, scripts, the prompt and the TUI's `:` line.

use clap::{Arg, Args, Command, value_parser};

use crate::request::Options;
use crate::target::{Opening, Target};
use crate::views;

pub const TARGET: &str = "target";

/// `rsa`'s own command line.
pub fn program() -> Command {
    let root = Opening::augment_args(Options::augment_args(Command::new("rsa")))
        .version(env!("CARGO_PKG_VERSION"))
        .about("Inspect a running JVM, or its core dump, from outside");
    root.subcommands(views::all().map(|view| {
        let target = Arg::new(TARGET)
            .value_name("TARGET")
            .help("A pid, a core dump or a snapshot")
            .required(true)
            .value_parser(value_parser!(Target));
        view.describe(Command::new(view.name()).args(view.needs_target().then_some(target)))
    }))
}
