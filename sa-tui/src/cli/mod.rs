//! The command line, scripts and the prompt.

mod batch;
mod clhsdb;
mod execute;
mod manuals;
mod messages;
mod output;
mod program;
mod runner;
mod script;
mod shell;
mod supervise;

use std::ffi::OsString;
use std::mem::ManuallyDrop;
use std::process::ExitCode;

use clap::{ArgMatches, FromArgMatches, Subcommand};

use crate::command::Command;
use crate::context::Page;
use crate::demo::Demo;
use crate::error::{Error, Result, Status};
use crate::grammar::{self, Targeting};
use crate::request::{Format, Options, Request};
use crate::target::{Opening, Target, Targets};
use crate::tui;
use crate::views::Launched;
use output::Output;
use program::Mode;
use script::Script;
pub use script::parse_script;

/// Fails as a script with this line would before it runs.
pub(crate) fn check_line(line: &str) -> Result<()> {
    Script::new(&Options::default(), false).add_line(line, None)
}

/// Runs `rsa` with the process's arguments.
pub fn run() -> ExitCode {
    let status = dispatch(std::env::args_os().collect()).unwrap_or_else(|error| {
        messages::error(&error);
        error.status()
    });
    ExitCode::from(status.exit_code())
}

/// Two ways to say `profile` that its grammar would take for something else.
fn respell(arguments: &mut Vec<OsString>) {
    let target = |word: &OsString| word.to_str().filter(|word| !word.starts_with('-'))?.parse::<Target>().ok();
    match arguments.as_slice() {
        [_, diff, view, first, ..]
            if diff == "diff" && view == "profile" && target(first).is_some_and(is_saved_profile) =>
        {
            arguments.splice(1..3, ["profiles".into()]);
        }
        [.., dashes, last]
            if dashes == "--"
                && arguments.contains(&"profile".into())
                && matches!(target(last), Some(Target::Pid(_))) =>
        {
            arguments.remove(arguments.len() - 2);
        }
        _ => {}
    }
}

fn is_saved_profile(target: Target) -> bool {
    matches!(target, Target::File(_)) && !target.open(&Opening::default()).is_ok_and(|it| it.period().is_some())
}

fn dispatch(mut arguments: Vec<OsString>) -> Result<Status> {
    respell(&mut arguments);
    let is_for_all = arguments.iter().take_while(|word| *word != "--").any(|word| word == "--all");
    let targeting = if is_for_all { Targeting::Implied } else { Targeting::Named };
    let first_word = arguments.get(1).and_then(|word| word.to_str());
    let matches = program::command_for(first_word, targeting).try_get_matches_from(&arguments)?;
    let mut options = Options::from_arg_matches(&matches)?;
    let Some(name) = matches.subcommand_name() else { return browse(Targets::new(), options, None) };
    let mode = Mode::has_subcommand(name).then(|| Mode::from_arg_matches(&matches)).transpose()?;
    if is_for_all {
        options.format.get_or_insert(Format::Json);
        return for_all(mode, &arguments, &options);
    }
    let open = |target: Target| Ok::<_, Error>(vec![target.open(&options.opening)?]);
    match mode {
        Some(Mode::Attach { pid }) => browse(open(Target::Pid(pid))?, options, None),
        Some(Mode::Open { file }) => browse(open(Target::File(file))?, options, None),
        Some(Mode::Demo) => {
            tui::require_terminal()?;
            messages::notice("starting a small Java program to look at");
            let demo = Demo::start()?;
            browse(open(Target::Pid(demo.pid()))?, options, None)
        }
        Some(Mode::Batch(args)) => {
            let script = args.script(&options)?;
            batch::run(&script, &args.plan, open_named(&matches, &options)?)
        }
        Some(Mode::Shell) => shell::run(open_named(&matches, &options)?, &options),
        Some(Mode::Generate(kind)) => manuals::print(kind).map(|()| Status::Complete),
        None => {
            let request = Request::from_matches(&matches, &Options::default())?;
            let targets = open_named(&matches, &options)?;
            if matches.get_flag(program::TUI) {
                return browse(targets, options, Some((page_command(&arguments, name, &matches), request)));
            }
            // rsa is about to end, and freeing a large report piece by piece takes as long as printing it.
            let mut page = ManuallyDrop::<Page>::default();
            let status = execute::execute(&request, &ManuallyDrop::new(targets), &mut page, &mut Output::stdout());
            if let Some(exit) = page.state::<Launched>().wait().filter(|exit| !exit.success()) {
                messages::notice(&format!("the program ended with {exit}"));
            }
            status
        }
    }
}

/// What was typed, as a page of the TUI has it: without the program, the targets and `--tui`.
fn page_command(arguments: &[OsString], view: &str, matches: &ArgMatches) -> Command {
    let from_view = arguments.iter().skip(1).skip_while(|word| *word != view);
    let mut words: Vec<_> = from_view.filter(|word| *word != "--tui").collect();
    for target in grammar::TARGETS.iter().filter_map(|id| grammar::leaf(matches).1.try_get_raw(id).ok()??.next()) {
        if let Some(at) = words.iter().skip(1).position(|word| *word == target) {
            words.remove(at + 1);
        }
    }
    words.iter().map(|word| word.to_string_lossy()).fold(Command::new(""), Command::arg)
}

fn open_named(matches: &ArgMatches, options: &Options) -> Result<Targets> {
    let matches = grammar::leaf(matches).1;
    let named = grammar::TARGETS.iter().filter_map(|id| matches.try_get_one::<Target>(id).ok().flatten());
    named.map(|target| target.open(&options.opening)).collect()
}

fn browse(targets: Targets, options: Options, first: Option<(Command, Request)>) -> Result<Status> {
    if let Some(signal) = tui::run(targets, options, first)? {
        signal_hook::low_level::emulate_default_handler(signal)?;
    }
    Ok(Status::Complete)
}

fn for_all(mode: Option<Mode>, arguments: &[OsString], options: &Options) -> Result<Status> {
    let (script, plan) = match mode {
        Some(Mode::Batch(args)) => (args.script(options)?, args.plan),
        Some(_) => return Err(Error::Usage("--all goes with a view or with batch".to_owned())),
        None => {
            let words = arguments.iter().skip(1).filter(|word| *word != "--all").map(|word| word.to_string_lossy());
            let command = words.fold(Command::new(""), Command::arg);
            let second = command.words().get(1).filter(|_| !command.view().starts_with('-'));
            if let Some(Ok(Target::Pid(pid))) = second.map(|word| word.parse()) {
                return Err(Error::Usage(format!(
                    "--all means every JVM on the machine: leave out either it or {pid}"
                )));
            }
            let mut script = Script::new(options, false);
            script.add_line(&command.to_string(), None)?;
            (script.statements, batch::Plan::default())
        }
    };
    batch::run_on_every_jvm(&script, &plan, options)
}
