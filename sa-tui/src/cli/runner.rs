//! Running statements: their labels, their files, and what lasts between them.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use super::execute::execute;
use super::output::Output;
use super::script::{BUILTINS, Redirect, Statement, Step};
use super::{clhsdb, supervise};
use crate::command::Command;
use crate::context::{Page, write_whole};
use crate::doc::{Doc, Fields, Line, Listing, Tone};
use crate::error::{Error, Result, Status};
use crate::grammar;
use crate::request::Request;
use crate::target::Targets;

pub struct Runner {
    pub stdout: Output,
    /// From 1.
    pub round: u64,
    labelling: Labelling,
    /// Files opened by `>>`, so that a CSV header is written to each only once.
    appended: HashMap<PathBuf, Output>,
    /// By pid and command, so that a repeated command can show what changed.
    pages: HashMap<(Option<i32>, String), Page>,
    /// What `attach` has put in the place of the target.
    pub attached: Option<Targets>,
}

/// What is said of each answer, besides its own content.
#[derive(Clone, Copy, Default)]
pub struct Labelling {
    pub pid: bool,
    pub time: bool,
    pub command: bool,
}

/// One run of one statement.
struct Occasion {
    pid: Option<i32>,
    round: u64,
    /// In RFC 3339.
    time: String,
}

impl Occasion {
    fn fill(&self, pattern: &str) -> String {
        let (seconds, _) = self.time.split_once('.').unwrap_or_default();
        let named =
            pattern.replace("{pid}", &self.pid.unwrap_or(0).to_string()).replace("{n}", &self.round.to_string());
        named.replace("{time}", &format!("{}Z", seconds.replace(['-', ':'], "")))
    }

    /// Text gets a heading only in a stream that it shares with other answers.
    fn label(&self, output: &mut Output, wanted: Labelling, statement: &Statement, view: &str, is_shared: bool) {
        let (pid, time) = (self.pid.filter(|_| wanted.pid), wanted.time.then(|| self.time.clone()));
        let view = (pid.is_some() || time.is_some()).then(|| ("view", view.into()));
        let labels = [pid.map(|pid| ("pid", pid.into())), time.clone().map(|time| ("time", time.into())), view];
        output.labels = labels.into_iter().flatten().collect();
        let words = [wanted.command.then(|| statement.text.clone()), pid.map(|pid| format!("pid {pid}")), time];
        let words: Vec<String> = words.into_iter().flatten().collect();
        output.heading = (is_shared && !words.is_empty()).then(|| format!("== {} ==", words.join(", ")));
    }
}

impl Runner {
    pub fn new(labelling: Labelling) -> Self {
        let (appended, pages) = Default::default();
        Self { stdout: Output::stdout(), round: 1, labelling, appended, pages, attached: None }
    }

    pub fn run(&mut self, statement: &Statement, targets: &Targets) -> Result<Status> {
        match &statement.step {
            Step::Run(command, request) => {
                let targets = self.attached.clone().unwrap_or_else(|| targets.clone());
                return self.run_view(statement, command, request, &targets);
            }
            Step::Sleep(time) => {
                let due = Instant::now().checked_add(*time);
                supervise::sleep_until(due.ok_or_else(|| Error::Usage("that is too long".to_owned()))?)?;
            }
            Step::Attach(target, opening) => self.attached = Some(vec![target.open(opening)?]),
            Step::Help => self.stdout.print_doc(help())?,
            Step::Explain(text) => {
                let lines = text.lines().map(|line| Line::new(0).plain(line));
                self.stdout.print_doc(Doc::new().with(Listing::verbatim().lines(lines)))?;
            }
            Step::Faulty(why) => return Err(Error::Usage(why.clone())),
            Step::Quit => {}
        }
        Ok(Status::Complete)
    }

    fn run_view(
        &mut self,
        statement: &Statement,
        command: &Command,
        request: &Request,
        targets: &Targets,
    ) -> Result<Status> {
        let pid = targets.first().and_then(|target| target.pid()).filter(|_| request.needs_target);
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let occasion = Occasion { pid, round: self.round, time };

        let names_file = |word: &str| request.outputs.iter().any(|file| word.ends_with(file));
        let words =
            command.words().iter().map(|word| if names_file(word) { occasion.fill(word) } else { word.clone() });
        let settled = clhsdb::name_address(words.fold(Command::new(""), Command::arg), targets)?;
        let settled = (settled != *command).then(|| Request::parse(&settled, &request.options)).transpose()?;
        let request = settled.as_ref().unwrap_or(request);

        let page = self.pages.entry((pid, statement.text.clone())).or_default();
        let mut print = |output: &mut Output, is_shared: bool| {
            occasion.label(output, self.labelling, statement, &request.name, is_shared);
            execute(request, targets, page, output)
        };
        let Some(Redirect { pattern, appends }) = &statement.redirect else { return print(&mut self.stdout, true) };
        if request.outputs.iter().any(|path| crate::context::is_stdout(path.as_ref())) {
            return Err(Error::Usage(format!("write `-o {pattern}` in place of `-o -` and a redirection")));
        }
        let path = PathBuf::from(occasion.fill(pattern));
        if !appends {
            self.appended.remove(&path);
            return write_whole(&path, |file| print(&mut Output::file(file.try_clone()?), false));
        }
        let open = || File::options().append(true).create(true).mode(0o600).open(&path).map_err(Error::file(&path));
        let mut output = self.appended.remove(&path).map_or_else(|| open().map(Output::file), Ok)?;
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
    let fields = views.chain(builtins).fold(Fields::new(), |fields, (name, help)| fields.field(name, help));
    let mut doc = Doc::new().with(fields);
    doc.note(
        Tone::Plain,
        "`help VIEW` lists its arguments. `> FILE` and `>> FILE` redirect. clhsdb's commands work too.",
    );
    doc
}
