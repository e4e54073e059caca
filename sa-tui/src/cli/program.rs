//! `rsa`'s own command line: the views, and the commands that are not views.

use std::path::PathBuf;

use clap::builder::styling::{AnsiColor, Style, Styles};
use clap::{Arg, ArgAction, Args, Command, Subcommand};

use super::{batch, manuals};
use crate::grammar::{self, Targeting};
use crate::request::Options;
use crate::views;

pub const ALL: &str = "all";
pub const TUI: &str = "tui";

const EXAMPLES: &str = "\
With no command, rsa lists the JVMs to choose from, then opens the TUI.

Examples:
  rsa attach 4242                          browse a running JVM
  rsa threads 4242                         print its stacks
  rsa histo core.4242 --top 10             the biggest classes in a core dump
  rsa record 4242 -o night.rec             keep a black box; later, `rsa open night.rec`
  rsa diff histo 4242 4242 --after 1m      what grows
  rsa flags --all --jq '.flags | length'   ask every JVM on the machine

Exit codes: 0 complete, 1 failed, 2 usage, 3 partial (the warnings say what is missing).";

#[derive(Subcommand)]
pub enum Mode {
    /// Open the TUI on a running JVM
    Attach {
        #[arg(value_parser = clap::value_parser!(i32).range(1..))]
        /// Its process id, as `rsa ps` lists it
        pid: i32,
    },
    /// Open the TUI on a core dump, a snapshot, a recording or a dump
    Open {
        /// The file, which may be compressed
        file: PathBuf,
    },
    /// Start a bundled Java program, and open the TUI on it
    Demo,
    /// Run many commands on one opening of a target
    Batch(batch::Args),
    /// Run commands at a prompt
    Shell,
    /// Print a shell's completion script, a man page or a JSON schema
    #[command(subcommand)]
    Generate(manuals::Kind),
}

/// Under `--all`, targeting is implied: a word after the view is then one of its arguments.
pub fn command(targeting: Targeting) -> Command {
    with_views(grammar::views(targeting), targeting)
}

/// Enough of [`command`] for arguments that start with `first_word`. To describe every view takes as long as a light one runs.
pub fn command_for(first_word: Option<&str>, targeting: Targeting) -> Command {
    match first_word.filter(|word| !word.starts_with("diff")).and_then(views::find) {
        Some(view) => with_views(vec![grammar::view(view, targeting)], targeting),
        None => command(targeting),
    }
}

fn with_views(views: Vec<Command>, targeting: Targeting) -> Command {
    let flag = |name, help| Arg::new(name).long(name).help(help).global(true).action(ArgAction::SetTrue);
    let heading = AnsiColor::Blue.on_default().bold();
    let root = Options::augment_args(Command::new("rsa"))
        .arg(flag(ALL, "In place of a target: every JVM on the machine, as JSON lines").conflicts_with(TUI))
        .arg(flag(TUI, "Open the view in the TUI"));
    let with_target = |mode: Command| mode.args((targeting == Targeting::Named).then(grammar::target));
    let root = Mode::augment_subcommands(root);
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{}\n{heading}Options:{heading:#}\n{{options}}{{after-help}}",
        by_subject(&root, heading)
    );
    root.help_template(template)
        .mut_subcommand("batch", with_target)
        .mut_subcommand("shell", with_target)
        .subcommands(views)
        .version(env!("CARGO_PKG_VERSION"))
        .about("Inspect a running JVM, or its core dump, from outside")
        .after_help(EXAMPLES)
        .styles(
            Styles::plain()
                .header(heading)
                .usage(heading)
                .literal(Style::new().bold())
                .error(AnsiColor::Red.on_default()),
        )
        .max_term_width(120)
}

/// clap has one list of commands, and there are too many for that.
fn by_subject(modes: &Command, heading: Style) -> String {
    let (mut text, bold) = (String::new(), Style::new().bold());
    let mut list = |title: &str, commands: Vec<(&str, String)>| {
        text += &format!("\n{heading}{title}:{heading:#}\n");
        commands.iter().for_each(|(name, about)| text += &format!("  {bold}{name:16}{bold:#} {about}\n"));
    };
    let modes =
        modes.get_subcommands().map(|it| (it.get_name(), it.get_about().map(ToString::to_string).unwrap_or_default()));
    list("Ways in", modes.chain([("diff", grammar::DIFF.to_owned())]).collect());
    for (title, views) in views::AREAS {
        let single = views.iter().filter(|view| !view.name().starts_with("diff "));
        list(title, single.map(|view| (view.name(), view.about().to_owned())).collect());
    }
    text
}
