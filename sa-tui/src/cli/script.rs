//! The lines of a script or of the prompt: a command, and where its output goes.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use sa_core::Inspector;

use super::execute::execute;
use super::output::Output;
use super::{clhsdb, supervise};
use crate::command::Command;
use crate::context::{Page, write_whole};
use crate::doc::{Doc, Fields, Tone};
use crate::error::{Error, Result, Status};
use crate::grammar;
use crate::request::{Options, Request};

pub const BUILTINS: &[crate::completion::Builtin] = &[
    ("sleep", "Wait, as in `sleep 5s`"),
    ("help", "List the commands, or explain one"),
    ("quit", "End the script or leave the prompt"),
];

pub enum Step {
    Run(Box<Request>),
    Sleep(Duration),
    Help,
    Quit,
    /// A clhsdb command that sets something which rsa has no need of.
    Nothing,
    /// A line that made no sense, and why.
    Faulty(String),
}

struct Redirect {
    /// May hold `{pid}`, `{n}` and `{time}`.
    pattern: String,
    appends: bool,
}

pub struct Statement {
    pub step: Step,
    /// As it was typed, without its redirection.
    pub text: String,
    /// Where it was typed, for errors: `leak.rsa:3`.
    pub place: Option<String>,
    redirect: Option<Redirect>,
}

impl Statement {
    pub fn of(request: Request) -> Self {
        Self { text: request.name.clone(), step: Step::Run(request.into()), place: None, redirect: None }
    }

    pub fn faulty(error: &Error) -> Self {
        Self { text: String::new(), step: Step::Faulty(error.summary()), place: None, redirect: None }
    }

    pub fn at(self, place: String) -> Self {
        Self { place: Some(place), ..self }
    }

    /// A blank line or a comment gives `None`.
    pub fn parse(line: &str, defaults: &Options) -> Result<Option<Self>> {
        let Some(command) = Command::parse(line)? else { return Ok(None) };
        let words = command.words();
        let (words, redirect) =
            words.split_at(words.iter().position(|word| word.starts_with('>')).unwrap_or(words.len()));
        let redirect = parse_redirect(redirect)?;
        let command = words.iter().fold(Command::new(""), Command::arg);
        let step = match (command.view().to_lowercase().as_str(), words.get(1..).unwrap_or_default()) {
            ("quit" | "exit" | "detach", []) => Step::Quit,
            ("help", []) => Step::Help,
            ("help", topic) => {
                let help = topic.iter().fold(Command::new(""), Command::arg).arg("--help");
                Step::Run(Request::parse(&help, defaults)?.into())
            }
            ("sleep", time) => Step::Sleep(parse_sleep(time)?),
            _ => match clhsdb::translate(&command)? {
                Some(command) => Step::Run(Request::parse(&command, defaults)?.into()),
                None => Step::Nothing,
            },
        };
        Ok(Some(Self { step, text: command.to_string(), place: None, redirect }))
    }
}

fn parse_redirect(words: &[String]) -> Result<Option<Redirect>> {
    let Some((first, rest)) = words.split_first() else { return Ok(None) };
    let attached = first.trim_start_matches('>');
    match (attached, rest) {
        ("", [pattern]) => Ok(Some(Redirect { pattern: pattern.clone(), appends: first.starts_with(">>") })),
        (pattern, []) if !pattern.is_empty() => {
            Ok(Some(Redirect { pattern: pattern.to_owned(), appends: first.starts_with(">>") }))
        }
        _ => Err(Error::Usage("> and >> take one file name, at the end of the line".to_owned())),
    }
}

/// A bare number is seconds, as for the shell's `sleep`.
fn parse_sleep(words: &[String]) -> Result<Duration> {
    let text = words.join(" ");
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = seconds.or_else(|| humantime::parse_duration(&text).ok());
    time.ok_or_else(|| Error::Usage("sleep takes a time, such as 5s or 200ms".to_owned()))
}

/// Runs statements, and keeps what lasts between them.
pub struct Runner {
    pub stdout: Output,
    /// Files opened by `>>`, so that a CSV header is written to each only once.
    appended: HashMap<PathBuf, Output>,
    /// By pid and command, so that a repeated command can show what changed.
    pages: HashMap<(Option<i32>, String), Page>,
    /// From 1.
    pub round: u64,
    pub labelling: Labelling,
}

/// What is said of each answer, besides its own content.
#[derive(Clone, Copy, Default)]
pub struct Labelling {
    pub pid: bool,
    pub time: bool,
    pub command: bool,
}

impl Runner {
    pub fn new(labelling: Labelling) -> Self {
        Self { stdout: Output::stdout(), appended: HashMap::new(), pages: HashMap::new(), round: 1, labelling }
    }

    pub fn run(&mut self, statement: &Statement, targets: &[Arc<Inspector>]) -> Result<Status> {
        let request = match &statement.step {
            Step::Run(request) => request,
            Step::Sleep(time) => {
                let due =
                    Instant::now().checked_add(*time).ok_or_else(|| Error::Usage("that is too long".to_owned()))?;
                return supervise::sleep_until(due).map(|()| Status::Complete);
            }
            Step::Help => return Ok(self.stdout.print_doc(help()).map(|()| Status::Complete)?),
            Step::Faulty(why) => return Err(Error::Usage(why.clone())),
            Step::Quit | Step::Nothing => return Ok(Status::Complete),
        };
        let pid = targets.first().and_then(|target| target.pid());
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let page = self.pages.entry((pid, statement.text.clone())).or_default();
        let labelling = self.labelling;
        let mut print = |output: &mut Output, is_shared: bool| {
            let labels = [
                (labelling.pid, "pid", pid.into(), format!("pid {}", pid.unwrap_or_default())),
                (labelling.time, "time", time.clone().into(), time.clone()),
                (labelling.pid || labelling.time, "view", request.name.clone().into(), String::new()),
            ];
            let (labels, mut words): (Vec<_>, Vec<_>) =
                labels.into_iter().filter(|label| label.0).map(|(_, key, value, word)| ((key, value), word)).unzip();
            words.insert(0, if labelling.command { statement.text.clone() } else { String::new() });
            words.retain(|word| !word.is_empty());
            output.heading = (is_shared && !words.is_empty()).then(|| format!("== {} ==", words.join(", ")));
            output.labels = labels;
            execute(request, targets, page, output)
        };
        let Some(Redirect { pattern, appends }) = &statement.redirect else { return print(&mut self.stdout, true) };
        let stamp = format!("{}Z", time[..19].replace(['-', ':'], ""));
        let name = pattern.replace("{pid}", &pid.unwrap_or_default().to_string()).replace("{time}", &stamp);
        let path = PathBuf::from(name.replace("{n}", &self.round.to_string()));
        if !appends {
            return write_whole(&path, |file| print(&mut Output::file(file.try_clone()?), false));
        }
        let mut output = match self.appended.remove(&path) {
            Some(output) => output,
            None => Output::file(
                File::options().append(true).create(true).mode(0o600).open(&path).map_err(Error::file(&path))?,
            ),
        };
        let status = print(&mut output, true);
        if !pattern.contains("{n}") && !pattern.contains("{time}") {
            self.appended.insert(path, output);
        }
        status
    }
}

fn help() -> Doc {
    let views = grammar::script();
    let views = views.get_subcommands().map(|view| (view.get_name(), view.get_about().map(ToString::to_string)));
    let builtins = BUILTINS.iter().map(|&(name, help)| (name, Some(help.to_owned())));
    let mut doc =
        Doc::new().with(views.chain(builtins).fold(Fields::new(), |fields, (name, help)| fields.field(name, help)));
    doc.note(
        Tone::Plain,
        "`help VIEW` lists a view's arguments. `> FILE` and `>> FILE` redirect. clhsdb's commands work too.",
    );
    doc
}
