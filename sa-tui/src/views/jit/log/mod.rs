//! `jitlog`: what the JIT did in a run, by its log.

mod pair;
mod parts;

use std::path::PathBuf;

use sa_core::report::{self, CompileGroup, JitLogOptions, JitLogs};

use self::parts::micros;
use crate::views::prelude::*;

pub struct JitLog;

#[derive(clap::Args, Clone)]
pub struct Args {
    /// The output of -XX:+PrintCompilation or LogCompilation, or of OpenJ9's -Xjit:verbose; - is stdin
    #[arg(value_name = "FILE")]
    first: PathBuf,
    /// A second log, to compare with the first
    #[arg(value_name = "OTHER")]
    second: Option<PathBuf>,
    /// Count only what was compiled before start-up ended
    #[arg(long)]
    startup: bool,
    /// Start-up ends at the first line that holds TEXT [default: where OpenJ9 says so]
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    startup_marker: Option<String>,
    /// List only the differing methods of this package
    #[arg(long, value_name = "NAME", requires = "second")]
    pub(super) package: Option<String>,
}

impl Args {
    /// The command for these files, read as the present ones were.
    pub(super) fn command(&self, files: &[&str]) -> Command {
        let command = files.iter().fold(Command::new(JitLog::NAME), Command::arg);
        let command = self.startup_marker.iter().fold(command, |command, text| command.option("startup-marker", text));
        if self.startup { command.arg("--startup") } else { command }
    }

    /// Offers the other of the whole run and its start-up.
    pub(super) fn relate_startup(&self, doc: &mut Doc, files: &[&str]) {
        let other = Self { startup: !self.startup, ..self.clone() };
        doc.relate(if self.startup { "Whole run" } else { "Start-up only" }, other.command(files));
    }
}

impl View for JitLog {
    const NAME: &str = "jitlog";
    const ABOUT: &str = "A JIT log's statistics, or two logs compared";
    const NEEDS_TARGET: bool = false;
    const TERMINAL_ROWS: Option<usize> = Some(25);
    type Args = Args;
    type Report = JitLogs;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<JitLogs>> {
        let mut options = JitLogOptions::default();
        options.startup_only = args.startup;
        options.startup_marker.clone_from(&args.startup_marker);
        let Some(second) = &args.second else { return Ok(JitLogs::read(&args.first, &options, cx.budget)?) };
        let mut reading = JitLogs::compare(&args.first, second, &options, cx.budget)?;
        if let Some((comparison, package)) = reading.report.comparison.as_mut().zip(args.package.as_ref()) {
            let wanted = package.replace('/', ".");
            comparison.packages.retain(|it| it.package == wanted);
            comparison.methods.retain(|it| it.package == wanted);
        }
        Ok(reading)
    }

    fn present(logs: &Arc<JitLogs>, args: &Args, page: &mut Page) -> Doc {
        match &logs.comparison {
            Some(comparison) => pair::present(logs, comparison, args, page),
            None => present_one(&logs.first, args),
        }
    }

    fn table(logs: &Arc<JitLogs>, _: &Args) -> Option<Table> {
        logs.comparison.is_some().then(|| pair::methods(logs))
    }
}

fn present_one(log: &report::JitLog, args: &Args) -> Doc {
    let file = Fields::new().field("file", &log.file);
    let facts = parts::facts(log).into_iter().fold(file, |fields, (name, value)| fields.field(name, value));
    let mut doc = Doc::new().with(facts);
    if log.startup.is_some() {
        args.relate_startup(&mut doc, &[&log.file]);
    }
    doc.heading("Levels").push(groups("level", &log.levels));
    parts::advise(&mut doc, log);
    doc.heading("Timeline");
    parts::timeline(&mut doc, "", log);
    if !log.failures.is_empty() {
        doc.heading("Failures").push(groups("reason", &log.failures));
    }
    if !log.threads.is_empty() {
        doc.heading("Compiler threads").push(groups("thread", &log.threads));
    }
    parts::longest(&mut doc, "Longest compilations", log);
    parts::unrecognised(&mut doc, "Lines not understood", log);
    doc
}

fn groups(kind: &str, groups: &[CompileGroup]) -> Table {
    let has_times = groups.iter().any(|group| group.time.is_some());
    let all: u64 = groups.iter().map(|group| group.count).sum();
    let rows = groups.iter().map(|group| {
        let counts = [Cell::text(&group.name), Cell::count(group.count), Cell::share(units::ratio(group.count, all))];
        let times = group.time.map(|time| {
            [micros(time.total_us), Cell::seconds(time.mean_us / 1e6), micros(time.min_us), micros(time.max_us)]
        });
        Row::new(counts.into_iter().chain(times.unwrap_or_default().into_iter().filter(|_| has_times)))
    });
    let times = ["total", "mean", "least", "greatest"].into_iter().filter(|_| has_times);
    Table::new([kind, "count", "share"].into_iter().chain(times)).optional(["share", "least"]).rows(rows)
}
