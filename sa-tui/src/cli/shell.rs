//! `shell`: commands at a prompt. Nothing of the JVM is held while it waits.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustyline::completion::{Completer as Completes, Pair};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};

use super::messages;
use super::runner::{Labelling, Runner};
use super::script::{BUILTINS, Script, Step};
use crate::command::Command;
use crate::completion::Completer;
use crate::doc::Tone;
use crate::error::{Error, Result, Status};
use crate::render::spans::escape;
use crate::request::{Options, Request};
use crate::target::Targets;

/// The views whose classes and methods are offered as arguments. Neither stops the JVM.
const SOURCES_OF_NAMES: [&str; 2] = ["classes", "nmethods"];

pub fn run(targets: Targets, defaults: &Options) -> Result<Status> {
    let failed = |error: ReadlineError| Error::Failed(format!("cannot read a command: {error}"));
    let config = Config::builder().completion_type(CompletionType::List).auto_add_history(true).build();
    let mut editor: Editor<Helper, FileHistory> = Editor::with_config(config).map_err(failed)?;
    // History is a convenience, and a container often has nowhere to keep it.
    let history = history_file();
    let _ = history.as_ref().map(|path| editor.load_history(path));
    let mut runner = Runner::new(Labelling::default());
    loop {
        let current = runner.attached.as_ref().unwrap_or(&targets);
        if editor
            .helper()
            .is_none_or(|helper| !helper.targets.iter().map(Arc::as_ptr).eq(current.iter().map(Arc::as_ptr)))
        {
            editor.set_helper(Some(Helper { targets: current.clone(), completer: OnceLock::new() }));
        }
        let pid = current.iter().find_map(|jvm| jvm.pid());
        let prompt = format!("rsa {}> ", pid.map_or("".into(), |pid| pid.to_string()));
        let line = match editor.readline(&prompt) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(Status::Complete),
            Err(error) => return Err(failed(error)),
        };
        let _ = history.as_ref().map(|path| editor.append_history(path));
        let mut script = Script::new(defaults, false);
        let mut outcome = script.add_line(&line, None);
        for statement in &script.statements {
            if outcome.is_ok() && matches!(statement.step, Step::Quit) {
                return Ok(Status::Complete);
            }
            outcome = outcome.and_then(|()| runner.run(statement, &targets).map(drop));
        }
        match outcome {
            Err(error) if error.is_closed_pipe() => return Err(error),
            Err(error) => messages::error(&error),
            Ok(()) => runner.round += 1,
        }
    }
}

fn history_file() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("rsa");
    std::fs::create_dir_all(&folder).ok().map(|()| folder.join("history"))
}

struct Helper {
    targets: Targets,
    /// Made at the first Tab.
    completer: OnceLock<Completer>,
}

impl Helper {
    fn names(&self, view: &str) -> Result<Vec<String>> {
        let request = Request::parse(&Command::new(view), &Options::default())?;
        let table = request.run(&self.targets, &request.options.budget(), &mut Default::default())?.answer.table();
        let mut names = Vec::new();
        for row in table.iter() {
            let named = row.cells.iter().filter(|cell| matches!(cell.tone, Tone::Class | Tone::Method));
            names.extend(named.map(|cell| escape(&cell.value.raw()).into_owned()));
        }
        Ok(names)
    }
}

impl Completes for Helper {
    type Candidate = Pair;

    fn complete(&self, line: &str, end: usize, _: &rustyline::Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        let names = || SOURCES_OF_NAMES.iter().flat_map(|view| self.names(view).unwrap_or_default()).collect();
        let (start, candidates) = self
            .completer
            .get_or_init(|| Completer::new(BUILTINS, names(), self.targets.first().cloned()))
            .complete(line, end);
        let pairs = candidates.into_iter().map(|it| Pair { replacement: format!("{} ", it.word), display: it.word });
        Ok((start, pairs.collect()))
    }
}

impl rustyline::hint::Hinter for Helper {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Helper {}
impl rustyline::validate::Validator for Helper {}
impl rustyline::Helper for Helper {}
