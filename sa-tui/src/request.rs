//! A command that is ready to run, and the options that every view takes.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use clap::{ArgMatches, FromArgMatches};
use sa_core::{Budget, Inspector, When};

use crate::command::Command;
use crate::context::{Context, Page};
use crate::error::{Error, Result};
use crate::render::jq::Jq;
use crate::target::{Opening, Target};
use crate::view::{Answer, Job};
use crate::{diff, grammar, memory, views};

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Csv,
    /// The rows of the CSV, as one JSON object to a line
    Jsonl,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Options of every view")]
pub struct Options {
    /// How to print the result [default: text]
    #[arg(long, global = true, ignore_case = true)]
    pub format: Option<Format>,
    /// Keep only the first N rows
    #[arg(long, global = true, value_name = "N")]
    pub top: Option<usize>,
    /// Print the JSON through a jq filter; strings come out bare
    #[arg(long, global = true, value_name = "FILTER")]
    pub jq: Option<Jq>,
    /// Let the JVM go after this long, with a partial result [default: 2s, and none for a copy of the heap]
    #[arg(long, global = true, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub max_pause: Option<Duration>,
    /// Hold the whole JVM still while it is read
    #[arg(long, global = true)]
    pub freeze: bool,
    /// Make no copy of the heap, and stop the JVM for longer instead
    #[arg(long, global = true)]
    pub less_memory: bool,
    /// Of a recording: a moment (14:03:20, +90s, -5m, start, end) or a range (A..B); twice for the sides of a diff
    #[arg(long, global = true, value_name = "TIME", allow_hyphen_values = true)]
    pub at: Vec<When>,
    #[command(flatten)]
    pub opening: Opening,
}

impl Options {
    /// These options, with `defaults` for those not given.
    fn or(self, defaults: &Self) -> Self {
        let has_own_output = self.format.is_some() || self.jq.is_some();
        let output = if has_own_output { &self } else { defaults };
        Self {
            format: output.format,
            jq: output.jq.clone(),
            top: self.top.or(defaults.top),
            max_pause: self.max_pause.or(defaults.max_pause),
            freeze: self.freeze || defaults.freeze,
            less_memory: self.less_memory || defaults.less_memory,
            at: if self.at.is_empty() { defaults.at.clone() } else { self.at },
            opening: Opening { sysroot: self.opening.sysroot.or_else(|| defaults.opening.sysroot.clone()) },
        }
    }

    pub fn format(&self) -> Format {
        self.format.unwrap_or(if self.jq.is_some() { Format::Json } else { Format::Text })
    }

    pub fn budget(&self) -> Budget {
        let budget = Budget::default().with_freeze(self.freeze).with_less_memory(self.less_memory);
        self.max_pause.into_iter().fold(budget, Budget::with_max_pause)
    }
}

pub struct Request {
    /// The view: `histo`, or `diff histo`.
    pub name: String,
    pub job: Box<dyn Job>,
    pub options: Options,
    pub needs_target: bool,
    /// The files that the view writes.
    pub outputs: Vec<String>,
    /// The second side of a diff, where the first is the open target.
    against: Option<Target>,
}

pub struct Ran {
    pub answer: Box<dyn Answer>,
    /// Whether the view wrote to stdout itself.
    pub took_stdout: bool,
}

impl Request {
    /// From a view and its arguments, with no target.
    pub fn parse(command: &Command, defaults: &Options) -> Result<Self> {
        Self::from_matches(&grammar::script().try_get_matches_from(command.words())?, defaults)
    }

    /// From matches whose subcommand is a view or `diff`.
    pub fn from_matches(matches: &ArgMatches, defaults: &Options) -> Result<Self> {
        let (name, matches) = grammar::leaf(matches);
        let options = Options::from_arg_matches(matches)?.or(defaults);
        if options.jq.is_some() && options.format() != Format::Json {
            return Err(Error::Usage("--jq filters JSON, so it cannot go with another --format".to_owned()));
        }
        let compared = name.strip_prefix("diff ").and_then(views::find);
        let (job, needs_target) = match (views::find(&name), compared) {
            (Some(view), _) => (view.bind(matches)?, view.needs_target()),
            (None, Some(view)) => (diff::bind(view, matches)?, true),
            (None, None) => return Err(Error::Usage(format!("there is no view called {name}"))),
        };
        let against = matches.try_get_one(grammar::AGAINST).ok().flatten().cloned();
        let outputs = ["output", "save"].into_iter().filter_map(|id| matches.try_get_raw(id).ok()??.next());
        let outputs = outputs.map(|file| file.to_string_lossy().into_owned()).collect();
        Ok(Self { name, job, options, needs_target, outputs, against })
    }

    /// One recording that is compared with itself is, by default, its start against its end.
    fn at_their_times(&self, targets: Vec<Arc<Inspector>>) -> Result<Vec<Arc<Inspector>>> {
        let (Some(first), Some(last)) = (targets.first(), targets.last()) else { return Ok(targets) };
        let is_diff = self.name.starts_with("diff ");
        let at = |target: &Inspector, when: When| target.at(when).map(Arc::new);
        Ok(match (self.options.at.as_slice(), first.period()) {
            ([], Some(period)) if is_diff && last.period() == Some(period) => {
                vec![at(first, When::at(period.start))?, at(last, When::at(period.at))?]
            }
            ([], _) => targets,
            // A live JVM that is compared with a recording stays as it is. With no recording, `at` refuses.
            ([when], _) => {
                let has_recording = first.period().or(last.period()).is_some();
                let is_moved = |it: &Inspector| it.period().is_some() || !has_recording;
                targets
                    .iter()
                    .map(|it| if is_moved(it) { at(it, *when) } else { Ok(it.clone()) })
                    .collect::<Result<_, _>>()?
            }
            ([a, b], _) if is_diff => vec![at(first, *a)?, at(last, *b)?],
            _ => return Err(Error::Usage("--at goes once with a view, and once or twice with a diff".to_owned())),
        })
    }

    pub fn run(&self, targets: &[Arc<Inspector>], budget: &Budget, page: &mut Page) -> Result<Ran> {
        #[derive(Default)]
        struct Opened(Option<Arc<Inspector>>);

        memory::reckon();
        contain_panic(|| {
            let mut targets = targets.to_vec();
            if let Some(against) = self.against.as_ref().filter(|_| !targets.is_empty()) {
                let Opened(opened) = page.state();
                let other = opened.take().map_or_else(|| against.open(&self.options.opening), Ok)?;
                targets.splice(1.., [Arc::clone(opened.insert(other))]);
            }
            let targets = self.at_their_times(targets)?;
            page.top = self.options.top;
            let mut cx = Context::new(&targets, budget, page);
            Ok(Ran { answer: self.job.run(&mut cx)?, took_stdout: cx.took_stdout })
        })
    }
}

/// The last resort: a bug in one view fails that command, and the others go on.
pub fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let cause = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Error::Failed(format!("internal error, which is a bug in rsa: {}", cause.unwrap_or("a panic"))))
    })
}
