//! The [`View`] trait, and the type-erased forms through which the front ends run any view.

use std::any::Any;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use clap::{ArgMatches, Args, FromArgMatches};
use sa_core::Reading;
use schemars::{JsonSchema, Schema};
use serde::Serialize;

use crate::context::{Context, Page};
use crate::doc::{Doc, Table};
use crate::error::Result;
use crate::render::json::{self, Layout};
use crate::render::members::{self, Members, Visit};

/// The usual time between refreshes.
pub const EVERY_SECOND: Option<Duration> = Some(Duration::from_secs(1));

/// A place in the TUI's tab bar.
#[derive(Clone, Copy, Debug)]
pub struct Tab {
    /// Tabs with the same group share one entry in the bar, and a second row chooses among them.
    pub group: &'static str,
    pub title: &'static str,
    /// Lower comes first, within the group and among groups.
    pub order: u32,
    pub command: &'static str,
}

/// One question about a JVM, and how its answer is shown. See [`crate::views`].
pub trait View: Sync + 'static {
    /// The subcommand. `diff NAME` takes the place of the general comparison of the view `NAME`.
    const NAME: &'static str;
    /// One line of help, with no full stop.
    const ABOUT: &'static str;
    const TABS: &'static [Tab] = &[];
    const NEEDS_TARGET: bool = true;
    /// How many rows of each table a terminal gets as text, unless `--top` says otherwise.
    const TERMINAL_ROWS: Option<usize> = None;

    /// Whether Ctrl-C is its usual end, after which its report is printed.
    const ENDS_BY_INTERRUPT: bool = false;

    /// `()` for none. Taken: `at`, `format`, `top`, `jq`, `max-pause`, `freeze`, `less-memory`, `sysroot`, `jdk`, `all`, `tui`, `target`.
    type Args: Args + Send + Sync;
    type Report: Serialize + JsonSchema + Send + Sync + Any;

    fn collect(cx: &mut Context, args: &Self::Args) -> Result<Reading<Self::Report>>;

    /// The report is shared so that a table can keep it, and make rows on demand.
    fn present(report: &Arc<Self::Report>, args: &Self::Args, page: &mut Page) -> Doc;

    /// The rows for CSV and for `diff`, where those of the document's first table will not do.
    fn table(_report: &Arc<Self::Report>, _args: &Self::Args) -> Option<Table> {
        None
    }

    /// How often the TUI runs the view again by itself. Only for views that never stop the JVM.
    fn refresh(_args: &Self::Args) -> Option<Duration> {
        None
    }

    /// For a view that is slow or stops the JVM for long: a sentence that says so. Its tab then waits for Enter.
    fn cost(_args: &Self::Args) -> Option<&'static str> {
        None
    }

    /// How often the command line runs and prints the view again, until Ctrl-C or the JVM's exit.
    fn watch(_args: &Self::Args) -> Option<Duration> {
        None
    }
}

/// Any view.
pub trait AnyView: Sync {
    fn name(&self) -> &'static str;
    fn about(&self) -> &'static str;
    fn tabs(&self) -> &'static [Tab];
    fn needs_target(&self) -> bool;
    /// Adds the view's help and arguments.
    fn describe(&self, command: clap::Command) -> clap::Command;
    fn bind(&self, matches: &ArgMatches) -> Result<Box<dyn Job>>;
    fn schema(&self) -> Schema;
}

/// Any view, with its arguments.
pub trait Job: Send + Sync {
    fn refresh(&self) -> Option<Duration>;
    fn cost(&self) -> Option<&'static str>;
    fn watch(&self) -> Option<Duration>;
    fn terminal_rows(&self) -> Option<usize>;
    fn ends_by_interrupt(&self) -> bool {
        false
    }
    fn run(&self, cx: &mut Context) -> Result<Box<dyn Answer>>;
}

/// Any view's report.
pub trait Answer: Members + Send + Sync {
    fn report(&self) -> &dyn Any;
    fn warnings(&self) -> &[String];
    fn pause_ms(&self) -> Option<f64>;
    /// Of a recording's entry, in RFC 3339.
    fn recorded_at(&self) -> Option<&str> {
        None
    }
    fn doc(&self, page: &mut Page) -> Doc;
    fn table(&self) -> Table;
    fn write_json(&self, out: &mut dyn Write, layout: Layout) -> io::Result<()>;
}

impl<V: View> AnyView for V {
    fn name(&self) -> &'static str {
        V::NAME
    }

    fn about(&self) -> &'static str {
        V::ABOUT
    }

    fn tabs(&self) -> &'static [Tab] {
        V::TABS
    }

    fn needs_target(&self) -> bool {
        V::NEEDS_TARGET
    }

    fn describe(&self, command: clap::Command) -> clap::Command {
        V::Args::augment_args(command).about(V::ABOUT)
    }

    fn bind(&self, matches: &ArgMatches) -> Result<Box<dyn Job>> {
        Ok(Box::new(Bound::<V>(Arc::new(V::Args::from_arg_matches(matches)?))))
    }

    fn schema(&self) -> Schema {
        schema_of::<V::Report>()
    }
}

/// The schema of a report as it is printed, with its warnings and its pause.
pub(crate) fn schema_of<R: JsonSchema>() -> Schema {
    schemars::generate::SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<Reading<R>>()
}

struct Bound<V: View>(Arc<V::Args>);

impl<V: View> Job for Bound<V> {
    fn refresh(&self) -> Option<Duration> {
        V::refresh(&self.0)
    }

    fn cost(&self) -> Option<&'static str> {
        V::cost(&self.0)
    }

    fn watch(&self) -> Option<Duration> {
        V::watch(&self.0)
    }

    fn terminal_rows(&self) -> Option<usize> {
        V::TERMINAL_ROWS
    }

    fn ends_by_interrupt(&self) -> bool {
        V::ENDS_BY_INTERRUPT
    }

    fn run(&self, cx: &mut Context) -> Result<Box<dyn Answer>> {
        cx.page.begin_run();
        let reading = V::collect(cx, &self.0)?.map(Arc::new);
        cx.page.end_run(reading.report.clone());
        Ok(Box::new(Collected::<V> { reading, args: Arc::clone(&self.0) }))
    }
}

struct Collected<V: View> {
    reading: Reading<Arc<V::Report>>,
    args: Arc<V::Args>,
}

impl<V: View> Answer for Collected<V> {
    fn report(&self) -> &dyn Any {
        &*self.reading.report
    }

    fn warnings(&self) -> &[String] {
        &self.reading.warnings
    }

    fn pause_ms(&self) -> Option<f64> {
        self.reading.pause_ms
    }

    fn recorded_at(&self) -> Option<&str> {
        self.reading.recorded_at.as_deref()
    }

    fn doc(&self, page: &mut Page) -> Doc {
        V::present(&self.reading.report, &self.args, page)
    }

    fn table(&self) -> Table {
        V::table(&self.reading.report, &self.args).unwrap_or_else(|| self.doc(&mut Page::default()).into_table())
    }

    fn write_json(&self, out: &mut dyn Write, layout: Layout) -> io::Result<()> {
        json::write(out, &self.reading, layout)
    }
}

impl<V: View> Members for Collected<V> {
    fn visit(&self, visit: Visit<'_>) {
        members::split(&self.reading, visit);
    }
}
