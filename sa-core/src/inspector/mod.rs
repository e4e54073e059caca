//! The front door: open a target, ask for a report.

mod classes;
mod doctor;
mod heap;
mod jit;
mod openj9;
mod processes;
mod production;
mod threads;
mod vm;

use std::path::Path;
use std::time::Duration;

pub use heap::{GraphOptions, HeapOptions, spare_memory};
pub use processes::running_jvms;

use crate::hotspot::{Probe, Vm, discover};
use crate::openj9::{Javacore, Process};
pub use crate::target::OpenOptions;
use crate::target::{Dump, Live, Target};
use crate::{Budget, Error, Reading, Result};

/// An opened JVM. Between readings it holds nothing of the target, which runs on.
pub struct Inspector {
    subject: Subject,
}

enum Subject {
    HotSpot(Box<Vm>),
    OpenJ9(Box<Process>),
    Javacore(Javacore),
}

impl Inspector {
    /// Opens a running JVM, without stopping it.
    pub fn attach(pid: i32, _options: &OpenOptions) -> Result<Self> {
        // A large JVM's mappings are slow to list, so HotSpot's are listed only once.
        let subject = match Vm::open(Target::Live(Live::open(pid)?)) {
            Ok(vm) => Subject::HotSpot(vm.into()),
            Err(error) => match Live::open(pid).and_then(|live| Process::recognise(Target::Live(live))) {
                Ok(Ok(process)) => Subject::OpenJ9(process.into()),
                _ => return Err(error),
            },
        };
        Ok(Self { subject })
    }

    /// Opens a snapshot, a core dump, which may be compressed with zstd, lz4, xz or gzip, or OpenJ9's text: a javacore
    /// or the output of `-Xshareclasses:printStats`.
    pub fn open(path: &Path, options: &OpenOptions) -> Result<Self> {
        if let Some(javacore) = Javacore::open(path, &options.budget)? {
            return Ok(Self { subject: Subject::Javacore(javacore) });
        }
        let subject = match Process::recognise(Target::Dump(Box::new(Dump::open(path, options)?)))? {
            Ok(process) => Subject::OpenJ9(process.into()),
            Err(target) => Subject::HotSpot(Vm::open(target)?.into()),
        };
        Ok(Self { subject })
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
        self.javacore().map_or_else(|| self.target()?.pid(), Javacore::pid)
    }

    /// The process or its dump, whichever VM it has.
    fn target(&self) -> Option<&Target> {
        match &self.subject {
            Subject::HotSpot(vm) => Some(&vm.target),
            Subject::OpenJ9(process) => Some(&process.target),
            Subject::Javacore(_) => None,
        }
    }

    /// For OpenJ9, an error that says what to use instead.
    fn hotspot(&self) -> Result<&Vm> {
        match &self.subject {
            Subject::HotSpot(vm) => Ok(vm),
            Subject::OpenJ9(process) => Err(process.refusal()),
            Subject::Javacore(javacore) => Err(javacore.refusal()),
        }
    }

    fn javacore(&self) -> Option<&Javacore> {
        if let Subject::Javacore(javacore) = &self.subject { Some(javacore) } else { None }
    }

    /// As [`read`](Self::read), for a report that a javacore has too.
    fn read_either<T>(
        &self,
        budget: &Budget,
        parse: impl FnOnce(&Javacore) -> Result<T>,
        walk: impl FnMut(&Probe<'_>) -> Result<T>,
    ) -> Result<Reading<T>> {
        match self.javacore() {
            Some(javacore) => Ok(Reading::new(parse(javacore)?, javacore.warnings.clone(), None)),
            None => self.read(budget, walk),
        }
    }

    /// Runs one walk, frozen if the budget asks for that, and gathers its warnings and pauses.
    fn read<T>(&self, budget: &Budget, walk: impl FnMut(&Probe<'_>) -> Result<T>) -> Result<Reading<T>> {
        self.read_within(budget, None, walk)
    }

    /// As [`read`](Self::read), for a walk whose freeze has another default limit than the usual.
    fn read_within<T>(
        &self,
        budget: &Budget,
        default_limit: Option<Duration>,
        mut walk: impl FnMut(&Probe<'_>) -> Result<T>,
    ) -> Result<Reading<T>> {
        let (vm, budget) = (self.hotspot()?, &budget.for_one_reading());
        let probe = Probe::new(vm, budget);
        let result = probe.frozen_if_asked(default_limit, || walk(&probe));
        budget.check()?;
        if !self.is_alive() {
            return Err(Error::Exited);
        }
        probe.check_still_stopped();
        let hint = vm.untested().map(|untested| format!("{untested}; `rsa types --check` says what still works"));
        let report = result.map_err(|error| match (&error, &hint) {
            (Error::Missing(_) | Error::Corrupt { .. } | Error::Fault { .. } | Error::Unsupported(_), Some(hint)) => {
                Error::Unsupported(format!("{error}. {hint}"))
            }
            _ => error,
        })?;
        let mut reading = probe.account.settle(&vm.target, report);
        reading.warnings.extend(hint.filter(|_| !reading.warnings.is_empty()));
        reading.warnings.extend(discover::truncation(&vm.target));
        reading.warnings.extend(vm.target.dump().and_then(|dump| dump.warning.clone()));
        Ok(reading)
    }
}
