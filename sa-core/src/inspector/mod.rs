//! The front door: open a target, ask for a report.

mod classes;
mod heap;
mod jit;
mod memory;
mod processes;
mod profile;
mod recording;
mod threads;
mod vm;

use std::any::Any;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use heap::{GraphOptions, HeapOptions, spare_memory};
pub use processes::running_jvms;

use crate::analysis::heap::kept::LastGraph;
pub use crate::export::hprof::HprofOptions;
pub use crate::model::recording::RecordOptions;
pub use crate::process::OpenOptions;
use crate::process::input::Input;
use crate::process::{Dump, Live, Target};
use crate::sources::Source;
use crate::sources::hotspot::{Probe, Vm, is_still_starting};
use crate::sources::hprof::Hprof;
use crate::sources::openj9::{Javacore, Phd, Process};
use crate::sources::recording::Recording;
pub use crate::sources::recording::When;
use crate::sources::thread_dump::ThreadDumps;
use crate::{Budget, Reading, Result};

/// An opened JVM, or a file that one has left. Between readings it holds nothing of a process, which runs on.
pub struct Inspector {
    source: Box<dyn Source>,
    last_graph: LastGraph,
}

impl Inspector {
    fn of(source: impl Source) -> Self {
        Self { source: Box::new(source), last_graph: LastGraph::default() }
    }

    /// Opens a running JVM, without stopping it. One that is still starting is given a few seconds.
    pub fn attach(pid: i32, options: &OpenOptions) -> Result<Self> {
        const PATIENCE: Duration = Duration::from_secs(3);
        let start = Instant::now();
        loop {
            match Self::attach_now(pid) {
                Err(error) if is_still_starting(&error) && start.elapsed() < PATIENCE => options.budget.check()?,
                outcome => return outcome,
            }
            std::thread::sleep(PATIENCE / 200);
        }
    }

    fn attach_now(pid: i32) -> Result<Self> {
        // A large JVM's mappings are slow to list, so HotSpot's are listed only once.
        Vm::open(Target::Live(Live::open(pid)?)).map(Self::of).or_else(|error| {
            match Live::open(pid).and_then(|live| Process::recognise(Target::Live(live))) {
                Ok(Ok(process)) => Ok(Self::of(process)),
                _ => Err(error),
            }
        })
    }

    /// Opens a snapshot, a recording, a core dump, a heap dump (HPROF or OpenJ9's PHD), thread dumps as text or JSON,
    /// a javacore, or the output of `-Xshareclasses:printStats`. Cores and dumps may be compressed with zstd, lz4, xz
    /// or gzip.
    ///
    /// Of several thread dumps in one file it opens the last; `FILE#2` names the second.
    pub fn open(path: &Path, options: &OpenOptions) -> Result<Self> {
        let budget = &options.budget;
        let (path, number) = ThreadDumps::split_number(path);
        if let Some(javacore) = Javacore::open(path, budget)?.filter(|_| number.is_none()) {
            return Ok(Self::of(javacore));
        }
        let input = Input::open(path)?;
        // It comes first, since the others would expand it as one stream, which damage stops.
        if Recording::recognises(&input) {
            return Recording::open(input, budget).map(Self::of);
        }
        if let Some(dumps) = ThreadDumps::open(&input, number, budget)? {
            return Ok(Self::of(dumps));
        }
        if Hprof::recognises(&input) {
            return Hprof::open(input, budget).map(Self::of);
        }
        if Phd::recognises(&input) {
            return Phd::open(input, budget).map(Self::of);
        }
        match Process::recognise(Target::Dump(Box::new(Dump::open(input, options)?)))? {
            Ok(process) => Ok(Self::of(process)),
            Err(target) => Vm::open(target).map(Self::of),
        }
    }

    /// The views that the target has, by their names on the command line. `None` if it has them all.
    pub fn views(&self) -> Option<&'static [&'static str]> {
        self.source.offer().map(|offer| offer.views)
    }

    /// Of a file of several thread dumps that was opened without a number: the path that opens its first.
    pub fn first_of_several(&self) -> Option<PathBuf> {
        (&*self.source as &dyn Any).downcast_ref::<ThreadDumps>()?.name_of_first().map(PathBuf::from)
    }

    /// False for a snapshot that leaves the heap out.
    pub fn has_heap(&self) -> bool {
        self.target().and_then(Target::dump).is_none_or(|dump| dump.left_out.is_empty())
    }

    /// Whether the target is a process and not a file.
    pub fn is_live(&self) -> bool {
        self.target().and_then(Target::live).is_some()
    }

    /// False once a live target has exited.
    pub fn is_alive(&self) -> bool {
        self.target().and_then(Target::live).is_none_or(Live::is_alive)
    }

    /// The process's id; of a file, the one that it had.
    pub fn pid(&self) -> Option<i32> {
        self.source.pid()
    }

    /// The process or its core, whichever VM it has.
    fn target(&self) -> Option<&Target> {
        self.source.target()
    }

    /// For any other target, an error that says what to use instead.
    fn hotspot(&self) -> Result<&Vm> {
        (&*self.source as &dyn Any).downcast_ref().ok_or_else(|| self.source.refusal())
    }

    /// Runs one walk of what only HotSpot has.
    fn read<T>(&self, budget: &Budget, walk: impl FnMut(&Probe<'_>) -> Result<T>) -> Result<Reading<T>> {
        self.hotspot()?.read(budget, walk)
    }
}

/// For an answer made of two readings: adds the warnings of the `other` that are not among `warnings` already.
fn merge_warnings(warnings: &mut Vec<String>, mut other: Vec<String>) {
    other.retain(|warning| !warnings.contains(warning));
    warnings.append(&mut other);
}
