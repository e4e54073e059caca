//! Running statements: their labels, their files, and what lasts between them.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use super::execute::execute;
use super::output::Output;
use super::script::{BUILTINS, Redirect, Statement, Step};
use super::supervise;
use crate::context::{Page, write_whole};
use crate::doc::{Doc, Fields, Tone};
use crate::error::{Error, Result, Status};
use crate::grammar;
use crate::target::Targets;

pub struct Runner {
    pub stdout: Output,
    /// Files opened by `>>`, so that a CSV header is written to each only once.
    appended: HashMap<PathBuf, Output>,
    /// By pid and command, so that a repeated command can show what changed.
    pages: HashMap<(Option<i32>, String), Page>,
    /// What `attach` has put in the place of the target.
    attached: Option<Targets>,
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
        Self {
            stdout: Output::stdout(),
            appended: HashMap::new(),
            pages: HashMap::new(),
            attached: None,
            round: 1,
            labelling,
        }
    }

    pub fn run(&mut self, statement: &Statement, targets: &Targets) -> Result<Status> {
        let request = match &statement.step {
            Step::Run(request) => request,
            Step::Sleep(time) => {
                let due =
                    Instant::now().checked_add(*time).ok_or_else(|| Error::Usage("that is too long".to_owned()))?;
                return supervise::sleep_until(due).map(|()| Status::Complete);
            }
            Step::Attach(target, opening) => {
                self.attached = Some(vec![target.open(opening)?]);
                return Ok(Status::Complete);
            }
            Step::Help => return Ok(self.stdout.print_doc(help()).map(|()| Status::Complete)?),
            Step::Faulty(why) => return Err(Error::Usage(why.clone())),
            Step::Quit => return Ok(Status::Complete),
        };
        let targets = self.attached.as_ref().unwrap_or(targets);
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
