//! `batch`, and `--all`: many commands, many times or on many JVMs.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::runner::{Labelling, Runner};
use super::script::{Script, Statement, Step};
use super::{messages, supervise};
use crate::error::{Error, Result, Status};
use crate::request::Options;
use crate::target::{Target, Targets};

#[derive(clap::Args)]
#[group(id = "batch")]
pub struct Args {
    /// A command: a view and its arguments, then perhaps `> FILE` or `>> FILE`
    #[arg(short = 'e', long = "execute", value_name = "COMMAND")]
    commands: Vec<String>,
    /// A file of commands, one to a line, run after those of -e [default: stdin, if there is no -e]
    #[arg(short = 'f', long = "file", value_name = "SCRIPT")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    pub plan: Plan,
}

#[derive(clap::Args, Default)]
pub struct Plan {
    /// Go on after a command fails
    #[arg(short, long)]
    keep_going: bool,
    /// Start the commands again at this interval, until Ctrl-C or --count
    #[arg(long, visible_alias = "interval", value_name = "TIME", value_parser = humantime::parse_duration)]
    every: Option<Duration>,
    /// Run the commands N times in all
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
}

impl Args {
    /// Reads every command before any runs, so that a slip on the last line costs no stop of the JVM.
    pub fn script(&self, defaults: &Options) -> Result<Vec<Statement>> {
        let mut script = Script::new(defaults, self.plan.keep_going);
        for (command, number) in self.commands.iter().zip(1..) {
            script.add_line(command, Some(format!("command {number}")))?;
        }
        let stdin = (self.commands.is_empty() && self.files.is_empty()).then(|| PathBuf::from("-"));
        self.files.iter().chain(&stdin).try_for_each(|path| script.add_file(path))?;
        Ok(script.statements)
    }
}

/// A JVM that cannot be opened, or a command that fails on one, leaves the result partial.
pub fn run_on_every_jvm(script: &[Statement], plan: &Plan, options: &Options) -> Result<Status> {
    for statement in script {
        let Step::Run(_, request) = &statement.step else { continue };
        let replaced =
            statement.redirect.as_ref().filter(|redirect| !redirect.appends).map(|redirect| &redirect.pattern);
        if let Some(file) = request.outputs.iter().chain(replaced).find(|file| !file.contains("{pid}")) {
            return Err(Error::Usage(format!("under --all each JVM would overwrite {file}: put {{pid}} in the name")));
        }
    }
    let mut status = Status::Complete;
    let mut jvms = Vec::new();
    for process in sa_core::running_jvms()?.report.jvms {
        match Target::Pid(process.pid).open(&options.opening) {
            Ok(jvm) => jvms.push(vec![jvm]),
            Err(error) => {
                messages::warning(&format!("pid {} is left out: {error}", process.pid));
                status = Status::Partial;
            }
        }
    }
    if jvms.is_empty() {
        messages::notice("there is no JVM to read");
        return Ok(if status == Status::Complete { status } else { Status::Failed });
    }
    Ok(Batch::new(script, plan, true).repeat(&jvms)?.max(status))
}

pub fn run(script: &[Statement], plan: &Plan, targets: Targets) -> Result<Status> {
    Batch::new(script, plan, false).repeat(&[targets])
}

struct Batch<'a> {
    script: &'a [Statement],
    plan: &'a Plan,
    runner: Runner,
    is_for_all: bool,
    status: Status,
    has_succeeded: bool,
}

impl<'a> Batch<'a> {
    fn new(script: &'a [Statement], plan: &'a Plan, is_for_all: bool) -> Self {
        let end = script.iter().position(|statement| matches!(statement.step, Step::Quit)).unwrap_or(script.len());
        let time = plan.every.is_some() || plan.count.is_some();
        let mut runner = Runner::new(Labelling { pid: is_for_all, time, command: end > 1 });
        runner.stdout.one_line_each();
        Self { script: &script[..end], plan, runner, is_for_all, status: Status::Complete, has_succeeded: false }
    }

    fn repeat(mut self, jvms: &[Targets]) -> Result<Status> {
        let rounds = self.plan.count.unwrap_or(if self.plan.every.is_some() { u64::MAX } else { 1 });
        let mut due = Instant::now();
        for round in 1..=rounds {
            (self.runner.round, self.runner.attached) = (round, None);
            match supervise::sleep_until(due).and_then(|()| self.run_round(jvms)) {
                Err(error) if error.is_cancelled() && rounds == u64::MAX => break,
                other => other?,
            }
            if round < rounds && jvms.iter().flatten().all(|jvm| !jvm.is_alive()) {
                return Err(sa_core::Error::Exited.into());
            }
            due = due.checked_add(self.plan.every.unwrap_or_default()).unwrap_or(due).max(Instant::now());
        }
        let is_partial = self.is_for_all && self.has_succeeded && self.status == Status::Failed;
        Ok(if is_partial { Status::Partial } else { self.status })
    }

    fn run_round(&mut self, jvms: &[Targets]) -> Result<()> {
        for statement in self.script {
            let is_for_each = matches!(&statement.step, Step::Run(_, request) if request.needs_target);
            for targets in if is_for_each { jvms } else { &jvms[..1] } {
                match self.runner.run(statement, targets) {
                    Ok(status) => (self.status, self.has_succeeded) = (self.status.max(status), true),
                    Err(error) => self.fail(error, statement, targets)?,
                }
            }
        }
        Ok(())
    }

    /// Reports an error and goes on, or gives it back.
    fn fail(&mut self, mut error: Error, statement: &Statement, targets: &Targets) -> Result<()> {
        if error.is_cancelled() || error.is_closed_pipe() {
            return Err(error);
        }
        let pid = targets.first().and_then(|jvm| jvm.pid()).filter(|_| self.is_for_all).map(|pid| format!("pid {pid}"));
        for place in pid.iter().chain(&statement.place) {
            error = error.at(place);
        }
        if !self.plan.keep_going && !self.is_for_all {
            return Err(error);
        }
        messages::error(&error);
        self.status = self.status.max(error.status().min(Status::Failed));
        Ok(())
    }
}
