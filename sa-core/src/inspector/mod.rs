//! The front door: open a target, ask for a report.

mod classes;
mod heap;
mod jit;
mod openj9;
mod processes;
mod production;
mod threads;
mod vm;

use std::path::{Path, PathBuf};
use std::time::Duration;

#[allow(unused_imports)]
pub use openj9::*;
pub use processes::running_jvms;

use crate::hotspot::{Probe, Vm, discover};
use crate::target::{Dump, Live, Target};
use crate::{Budget, Error, Reading, Result};

/// How to open a target.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OpenOptions {
    /// Where a core's libraries are: a copy of its root file system, its JDK, or a folder of libraries.
    pub sysroot: Option<PathBuf>,
    /// Shows the progress of expanding a compressed core, and can cancel it.
    pub budget: Budget,
}

/// An opened JVM. Between readings it holds nothing of the target, which runs on.
pub struct Inspector {
    vm: Vm,
}

impl Inspector {
    /// Opens a running JVM, without stopping it.
    pub fn attach(pid: i32, _options: &OpenOptions) -> Result<Self> {
        Vm::open(Target::Live(Live::open(pid)?)).map(|vm| Self { vm })
    }

    /// Opens a snapshot or a core dump, which may be compressed with zstd, lz4, xz or gzip.
    pub fn open(path: &Path, options: &OpenOptions) -> Result<Self> {
        Vm::open(Target::Dump(Box::new(Dump::open(path, options)?))).map(|vm| Self { vm })
    }

    /// Whether the target is a process and not a file.
    pub fn is_live(&self) -> bool {
        self.vm.target.live().is_some()
    }

    /// False once a live target has exited.
    pub fn is_alive(&self) -> bool {
        self.vm.target.live().is_none_or(Live::is_alive)
    }

    /// The process's id; of a file, the one that it had.
    pub fn pid(&self) -> Option<i32> {
        self.vm.target.pid()
    }

    /// Runs one walk, frozen if the budget asks for that, and gathers its warnings and pauses.
    fn read<T>(&self, budget: &Budget, walk: impl FnOnce(&Probe<'_>) -> Result<T>) -> Result<Reading<T>> {
        self.read_within(budget, None, walk)
    }

    /// As [`read`](Self::read), for a walk whose freeze has another default limit than the usual.
    fn read_within<T>(
        &self,
        budget: &Budget,
        default_limit: Option<Duration>,
        walk: impl FnOnce(&Probe<'_>) -> Result<T>,
    ) -> Result<Reading<T>> {
        let probe = Probe::new(&self.vm, budget);
        let result = probe.frozen_if_asked(default_limit, || walk(&probe));
        budget.check()?;
        if !self.is_alive() {
            return Err(Error::Exited);
        }
        let mut warnings = probe.take_warnings();
        warnings.extend(discover::truncation(&self.vm.target));
        let pause_ms = self.is_live().then(|| probe.paused().as_micros() as f64 / 1000.0);
        Ok(Reading { report: result?, warnings, pause_ms })
    }
}
