//! `record`: a black box, kept from outside.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use sa_core::report::Recorded;
use sa_core::{PrivateFile, RecordOptions};

use super::condition::parse_size;
use super::launch;
use super::metrics::Metrics;
use super::triggers::{self, Triggers};
use crate::context::is_stream;
use crate::memory;
use crate::views::prelude::*;

const TICKS_BETWEEN_TRIMS: u64 = 10;

pub struct Record;

#[derive(clap::Args)]
pub struct Args {
    /// The recording. One that is there already is kept as FILE.old
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// How long to record [default: until the JVM ends, or Ctrl-C]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    /// The time between two samples of the gauges. All else keeps in step, and so does the cost
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = humantime::parse_duration)]
    interval: Duration,
    /// Overwrite the oldest entries at this size
    #[arg(long, value_name = "SIZE", default_value = "256M", value_parser = parse_size)]
    max_size: u64,
    /// Drop entries at this age
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    max_age: Option<Duration>,
    /// Samples for each second of CPU time, or 0 for no profile [default: about ten a second on all CPUs]
    #[arg(long, value_name = "HZ", value_parser = clap::value_parser!(u32).range(..=1000))]
    frequency: Option<u32>,
    /// Keep the latest gauges in this file as OpenMetrics text, for node_exporter
    #[arg(long, value_name = "FILE")]
    metrics: Option<PathBuf>,
    #[command(flatten)]
    triggers: triggers::Args,
    /// In place of a target: start this, and record its JVM
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl View for Record {
    const NAME: &str = "record";
    const ABOUT: &str = "Keep a black box: gauges, stacks, a profile and findings, in a ring that outlives the JVM";
    const ENDS_BY_INTERRUPT: bool = true;
    type Args = Args;
    type Report = Recorded;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Recorded>> {
        if cx.page.is_tui() {
            return Err(Error::Usage("record runs for long, so start it from the command line".to_owned()));
        }
        if args.command.is_empty() && !cx.jvm()?.is_live() {
            return Err(Error::Failed("record measures over time, so it needs a live JVM".to_owned()));
        }
        let mut options = RecordOptions::default();
        (options.duration, options.interval, options.frequency) = (args.duration, args.interval, args.frequency);
        (options.max_size, options.max_age) = (args.max_size, args.max_age);
        options.check().map_err(|error| Error::Usage(error.to_string()))?;
        // All that can be refused is, before a program is started or an older recording is moved.
        let mut triggers = Triggers::new(&args.triggers, &args.output)?;
        let mut metrics = args.metrics.as_deref().map(Metrics::new).transpose()?;
        let unnamed = create(&args.output)?;
        let launched = (!args.command.is_empty()).then(|| launch::start(cx, &args.command)).transpose()?;
        let jvm = launched.as_ref().map_or_else(|| cx.jvm(), Ok)?;
        let (file, pid) = (publish(unnamed, &args.output)?, jvm.pid().unwrap_or(0));
        // Past `ulimit -f`, a write must fail as on a full disk, and not end rsa.
        signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
        let mut ticks = 0u64;
        let observe = &mut |sample: &_, findings: &[_]| {
            metrics.iter_mut().for_each(|metrics| metrics.update(pid, sample, findings));
            ticks += 1;
            ticks.is_multiple_of(TICKS_BETWEEN_TRIMS).then(memory::give_back);
            triggers.look(pid, sample, findings)
        };
        let mut reading = jvm.record(&file, &options, observe, cx.budget)?;
        reading.warnings.extend(metrics.and_then(|metrics| metrics.finish(pid)));
        reading.warnings.extend(triggers.finish(cx.budget));
        Ok(reading)
    }

    fn present(report: &Arc<Recorded>, args: &Args, _: &mut Page) -> Doc {
        let tone = if report.ending.jvm_ended && report.ending.exit_code != Some(0) { Tone::Bad } else { Tone::Plain };
        let next = Command::new("rsa timeline").arg(args.output.display());
        Doc::new().with(
            Fields::new()
                .field("recorded", Cell::seconds(report.duration_seconds))
                .field("written", Cell::bytes(report.bytes))
                .field("ending", Cell::text(&report.ending).tone(tone))
                .field("next", Cell::text(next)),
        )
    }
}

fn create(path: &Path) -> Result<PrivateFile> {
    if is_stream(path) {
        return Err(Error::Usage("a recording is a ring, so it needs a regular file".to_owned()));
    }
    if File::open(path).is_ok_and(|older| matches!(older.try_lock_shared(), Err(TryLockError::WouldBlock))) {
        return Err(Error::Failed(format!("another recorder is writing {}", path.display())));
    }
    Ok(PrivateFile::create(path)?)
}

/// A recorder that is restarted with its JVM must not destroy the record of how the last one died.
fn publish(unnamed: PrivateFile, path: &Path) -> Result<File> {
    let file = unnamed.file().try_clone().map_err(Error::file(path))?;
    if path.is_file() {
        fs::rename(path, path.with_added_extension("old")).map_err(Error::file(path))?;
    }
    unnamed.publish()?;
    Ok(file)
}
