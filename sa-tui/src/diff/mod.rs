//! `diff`: any view of two targets, or of one at two moments, joined by row key.

mod join;
mod recipes;
mod report;

use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::{ArgMatches, FromArgMatches};
use sa_core::{Budget, Inspector, OpenOptions};

use crate::context::{Context, Page, wait};
use crate::doc::{Table, units};
use crate::error::Result;
use crate::view::{Answer, AnyView, Job};
use crate::{memory, views};
use recipes::Recipe;
use report::Comparison;
pub use report::schema;

const USUAL_WAIT: Duration = Duration::from_secs(1);
/// These write a file, or show one address.
const NOT_COMPARED: [&str; 4] = ["hprof", "record", "snapshot", "whatis"];

#[derive(clap::Args)]
#[group(id = "diff")]
pub struct Args {
    /// Wait this long between the two readings [default: 1s for two moments of one JVM]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    after: Option<Duration>,
    /// List the rows that are the same on both sides too
    #[arg(long)]
    same: bool,
}

/// Whether `view` has the general comparison, rather than none or one of its own.
pub fn is_offered(view: &dyn AnyView) -> bool {
    view.needs_target()
        && !NOT_COMPARED.contains(&view.name())
        && views::find(&format!("diff {}", view.name())).is_none()
}

pub fn bind(view: &dyn AnyView, matches: &ArgMatches) -> Result<Box<dyn Job>> {
    Ok(Box::new(Diff { view: view.name(), job: view.bind(matches)?, args: Args::from_arg_matches(matches)? }))
}

struct Diff {
    view: &'static str,
    job: Box<dyn Job>,
    args: Args,
}

/// One reading, reduced to what is compared.
struct Side {
    label: String,
    table: Table,
    warnings: Vec<String>,
    pause_ms: Option<f64>,
    read_at: Instant,
}

/// The first reading of a JVM that is compared with itself. Every later run is held against it.
#[derive(Default)]
struct Baseline(Option<Arc<Side>>);

impl Diff {
    fn read(&self, jvm: &Arc<Inspector>, budget: &Budget) -> Result<Side> {
        let answer = self.job.run(&mut Context::new(std::slice::from_ref(jvm), budget, &mut Page::default()))?;
        let label = match jvm.info(&Budget::default()).map(|reading| reading.report) {
            Ok(info) => {
                format!("{}, JDK {}", info.file.unwrap_or(format!("pid {}", info.pid.unwrap_or(0))), info.vm.version)
            }
            Err(_) => format!("pid {}", jvm.pid().unwrap_or(0)),
        };
        let label =
            answer.recorded_at().map_or(label.clone(), |time| format!("{label}, at {}", views::clock_time(time)));
        let (warnings, pause_ms) = (answer.warnings().to_vec(), answer.pause_ms());
        Ok(Side {
            label,
            table: Recipe::of(self.view).table(answer.as_ref())?,
            warnings,
            pause_ms,
            read_at: Instant::now(),
        })
    }
}

impl Job for Diff {
    fn refresh(&self) -> Option<Duration> {
        self.job.refresh()
    }

    fn cost(&self) -> Option<&'static str> {
        self.job.cost()
    }

    fn watch(&self) -> Option<Duration> {
        None
    }

    fn terminal_rows(&self) -> Option<usize> {
        self.job.terminal_rows()
    }

    fn run(&self, cx: &mut Context) -> Result<Box<dyn Answer>> {
        cx.jvm()?;
        let (first, second) = (&cx.targets[0], &cx.targets[cx.targets.len() - 1]);
        let is_one_file = first.first_of_several().is_some() && first.first_of_several() == second.first_of_several();
        let earliest = first.first_of_several().filter(|_| is_one_file);
        let earliest =
            earliest.map(|path| Inspector::open(&path, &OpenOptions::default()).map(Arc::new)).transpose()?;
        let first = earliest.as_ref().unwrap_or(first);
        let is_one_jvm = first.is_live() && second.is_live() && first.pid() == second.pid();
        let (a, a_pause) = match cx.page.state::<Baseline>().0.clone() {
            Some(baseline) => (baseline, None),
            None => {
                let a = Arc::new(self.read(first, cx.budget)?);
                cx.page.state::<Baseline>().0 = is_one_jvm.then(|| Arc::clone(&a));
                wait(self.args.after.or(is_one_jvm.then_some(USUAL_WAIT)).unwrap_or_default(), cx.budget)?;
                (Arc::clone(&a), a.pause_ms)
            }
        };
        let mut b = self.read(second, cx.budget)?;
        if is_one_jvm {
            b.label = format!("the same, {} later", units::seconds((b.read_at - a.read_at).as_secs_f64()));
        }
        let warnings = [("a", &a.warnings), ("b", &b.warnings)]
            .into_iter()
            .flat_map(|(side, warnings)| warnings.iter().map(move |warning| format!("{side}: {warning}")));
        let pause_ms = a_pause.into_iter().chain(b.pause_ms).reduce(|a, b| a + b);
        // Within one JVM a hidden class keeps its name.
        let is_one_recording = first.period().is_some_and(|a| second.period().is_some_and(|b| a.start == b.start));
        let normalise = if is_one_jvm || is_one_recording { str::to_owned } else { recipes::stable_name };
        memory::reckon();
        let joined = join::join([&a.table, &b.table], normalise, Recipe::of(self.view).incidental)?;
        let comparison = Comparison::new(self.view, [a.label.clone(), b.label.clone()], joined, self.args.same);
        Ok(Box::new(sa_core::Reading::new(comparison, warnings.collect(), pause_ms)))
    }
}
