//! What a view is given to work with.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sa_core::{Budget, Inspector, PrivateFile};

use crate::error::{Error, Result};

/// The most values that a trend keeps: more than the widest chart shows.
const TREND_LENGTH: usize = 300;

/// The open targets, and the limits of one run of a command.
pub struct Context<'a> {
    pub budget: &'a Budget,
    pub page: &'a mut Page,
    pub(crate) targets: &'a [Arc<Inspector>],
    pub(crate) took_stdout: bool,
}

impl<'a> Context<'a> {
    pub(crate) fn new(targets: &'a [Arc<Inspector>], budget: &'a Budget, page: &'a mut Page) -> Self {
        Self { budget, page, targets, took_stdout: false }
    }

    pub fn jvm(&self) -> Result<&'a Inspector> {
        self.targets.first().map(Arc::as_ref).ok_or_else(|| Error::Usage("no JVM is open: pick one first".to_owned()))
    }

    /// The two sides of a `diff`. Where only one target is open, it is both.
    pub fn jvms(&self) -> Result<(&'a Inspector, &'a Inspector)> {
        let first = self.jvm()?;
        Ok((first, self.targets.get(1).map_or(first, Arc::as_ref)))
    }

    /// Lets `write` fill the file at `path`, which is private and appears only when whole. The path `-` is stdout, and
    /// the report is then not printed. The file is not buffered.
    pub fn write_file<T>(&mut self, path: &Path, write: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
        self.write_file_from(path, |_, file| write(file))
    }

    /// The same, for a writer that needs the context.
    pub(crate) fn write_file_from<T>(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut Self, &mut File) -> Result<T>,
    ) -> Result<T> {
        if !is_stdout(path) {
            return write_whole(path, |file| write(self, file));
        }
        if self.page.is_tui() || io::stdout().is_terminal() {
            return Err(Error::Usage("this output is not for a terminal: name a file, or redirect it".to_owned()));
        }
        self.took_stdout = true;
        write(self, &mut io::stdout().as_fd().try_clone_to_owned()?.into())
    }
}

pub(crate) fn is_stdout(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1"].map(Path::new).contains(&path)
}

/// Whether `path` is a device, a pipe or an open descriptor, which renaming a file over it would replace.
pub(crate) fn is_stream(path: &Path) -> bool {
    // Only the system's own links count: in a shared folder, anyone could have left one.
    let is_system = |folder: &Path| ["/dev", "/dev/fd", "/proc/self/fd"].map(Path::new).contains(&folder);
    let is_descriptor = path.parent().is_some_and(is_system) && path.is_symlink();
    is_stdout(path) || is_descriptor || path.metadata().is_ok_and(|existing| !existing.is_file())
}

/// Sleeps for `time`, or while `goes_on`. It fails as soon as the budget is cancelled.
pub(crate) fn wait_while(time: Duration, budget: &Budget, goes_on: impl Fn() -> bool) -> Result<()> {
    const CANCEL_LATENCY: Duration = Duration::from_millis(20);
    let started = Instant::now();
    while let Some(left) = time.checked_sub(started.elapsed()).filter(|_| goes_on()) {
        if budget.is_cancelled() {
            return Err(sa_core::Error::Cancelled.into());
        }
        std::thread::sleep(left.min(CANCEL_LATENCY));
    }
    Ok(())
}

pub(crate) fn wait(time: Duration, budget: &Budget) -> Result<()> {
    wait_while(time, budget, || true)
}

/// Writes a private file that appears only when whole, or to a device or a pipe.
pub(crate) fn write_whole<T>(path: &Path, write: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    let blame = |error| match error {
        Error::Output(source) => Error::file(path)(source),
        other => other,
    };
    if is_stream(path) {
        return write(&mut File::options().append(true).open(path).map_err(Error::file(path))?).map_err(blame);
    }
    let partial = PrivateFile::create(path)?;
    let written = write(&mut partial.file().try_clone().map_err(Error::file(path))?).map_err(blame)?;
    partial.publish()?;
    Ok(written)
}

/// Where a command's result goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Medium {
    #[default]
    Stream,
    Tui,
}

struct Moment {
    report: Arc<dyn Any + Send + Sync>,
    at: Instant,
}

/// What lasts from one run of a command to the next: a page of the TUI, or a command that repeats.
#[derive(Default)]
pub struct Page {
    medium: Medium,
    pub(crate) top: Option<usize>,
    earlier: Option<Moment>,
    latest: Option<Moment>,
    trends: HashMap<String, Vec<f64>>,
    states: HashMap<TypeId, Box<dyn Any + Send>>,
}

impl Page {
    pub(crate) fn new(medium: Medium) -> Self {
        Self { medium, ..Self::default() }
    }

    pub fn is_tui(&self) -> bool {
        self.medium == Medium::Tui
    }

    /// The user's `--top N`. Tables and JSON arrays are cut without the view's help; listings are not.
    pub fn top(&self) -> Option<usize> {
        self.top
    }

    /// The report of the run before this one, and how much older it is.
    pub fn earlier<R: Any + Send + Sync>(&self) -> Option<(Arc<R>, Duration)> {
        let earlier = self.earlier.as_ref()?;
        let now = self.latest.as_ref().map_or_else(Instant::now, |latest| latest.at);
        Some((Arc::clone(&earlier.report).downcast().ok()?, now - earlier.at))
    }

    /// Appends `value` to the series called `name`, and gives the series so far.
    pub fn trend(&mut self, name: &str, value: f64) -> Vec<f64> {
        let values = self.trends.entry(name.to_owned()).or_default();
        if values.len() == TREND_LENGTH {
            values.remove(0);
        }
        values.push(value);
        values.clone()
    }

    /// Anything else that the view wants to keep: one value of each type.
    pub fn state<T: Any + Default + Send>(&mut self) -> &mut T {
        let state = self.states.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        state.downcast_mut().expect("states are filed by type")
    }

    pub(crate) fn begin_run(&mut self) {
        if self.latest.is_some() {
            self.earlier = self.latest.take();
        }
    }

    pub(crate) fn end_run(&mut self, report: Arc<dyn Any + Send + Sync>) {
        self.latest = Some(Moment { report, at: Instant::now() });
    }
}
