//! A command that is ready to run, and the options that every view takes.

use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use clap::{ArgMatches, FromArgMatches};
use sa_core::Budget;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::view::{Answer, Job};
use crate::views;

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Csv,
}

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Options of every view")]
pub struct Options {
    /// How to print the result [default: text]
    #[arg(long, global = true, ignore_case = true)]
    pub format: Option<Format>,
    /// Keep only the first N rows
    #[arg(long, global = true, value_name = "N")]
    pub top: Option<usize>,
    /// Let the JVM go after this long, with a partial result [default: 2s, and none for a copy of the heap]
    #[arg(long, global = true, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub max_pause: Option<Duration>,
    /// Hold the whole JVM still while it is read
    #[arg(long, global = true)]
    pub freeze: bool,
}

impl Options {
    pub fn budget(&self) -> Budget {
        self.max_pause.into_iter().fold(Budget::default().with_freeze(self.freeze), Budget::with_max_pause)
    }
}

pub struct Request {
    pub job: Box<dyn Job>,
    pub options: Options,
    pub needs_target: bool,
}

impl Request {
    /// From the matches of the subcommand `name`.
    pub fn from_matches(name: &str, matches: &ArgMatches) -> Result<Self> {
        let view = views::find(name).ok_or_else(|| Error::Usage(format!("there is no view called {name}")))?;
        let options = Options::from_arg_matches(matches)?;
        Ok(Self { job: view.bind(matches)?, options, needs_target: view.needs_target() })
    }

    pub fn run(&self, cx: &mut Context) -> Result<Box<dyn Answer>> {
        cx.page.top = self.options.top;
        contain_panic(|| self.job.run(cx))
    }
}

/// The last resort: a bug in one view fails that command, and the session goes on.
pub fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let cause = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Error::Failed(format!("internal error, which is a bug in rsa: {}", cause.unwrap_or("a panic"))))
    })
}
