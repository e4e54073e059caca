//! A HotSpot JVM as a source: every reading of it starts here.

use std::time::Duration;

use super::classes::{cds, list, loaders};
use super::collectors::spaces;
use super::heap::copy::Overlay;
use super::heap::visit::UNLIMITED;
use super::threads::dump;
use super::{Probe, Vm, discover, evidence, info};
use crate::analysis::doctor::Evidence;
use crate::process::Target;
use crate::report::{Cds, Classes, Heap, Info, Loaders, ThreadCounts, ThreadDump, ThreadOptions};
use crate::sources::{HeapWork, Offer, Source, Span};
use crate::{Budget, Error, Reading, Result};

impl Vm {
    /// Runs one walk, frozen if the budget asks for that, and gathers its warnings and pauses.
    pub fn read<T>(&self, budget: &Budget, walk: impl FnMut(&Probe<'_>) -> Result<T>) -> Result<Reading<T>> {
        self.read_within(budget, None, walk)
    }

    /// As [`read`](Self::read), for a walk whose freeze has another default limit than the usual.
    pub fn read_within<T>(
        &self,
        budget: &Budget,
        default_limit: Option<Duration>,
        mut walk: impl FnMut(&Probe<'_>) -> Result<T>,
    ) -> Result<Reading<T>> {
        let budget = &budget.for_one_reading();
        let overlay = self.target.live().map(|live| Overlay::new(live));
        let probe =
            overlay.as_ref().map_or_else(|| Probe::new(self, budget), |it| Probe::with_overlay(self, budget, it));
        let result = probe.frozen_if_asked(default_limit, || walk(&probe));
        budget.check()?;
        if self.target.live().is_some_and(|live| !live.is_alive()) {
            return Err(Error::Exited);
        }
        probe.check_still_stopped();
        let hint = self.untested().map(|untested| format!("{untested}; `rsa types --check` says what still works"));
        let report = result.map_err(|error| match (&error, &hint) {
            (Error::Missing(_) | Error::Corrupt { .. } | Error::Fault { .. } | Error::Unsupported(_), Some(hint)) => {
                Error::Unsupported(format!("{error}. {hint}"))
            }
            _ => error,
        })?;
        let mut reading = self.target.reading(&probe.account, report);
        reading.warnings.extend(hint.filter(|_| !reading.warnings.is_empty()));
        reading.warnings.extend(discover::truncation(&self.target));
        reading.warnings.extend(self.target.dump().and_then(|dump| dump.warning.clone()));
        Ok(reading)
    }
}

impl Source for Vm {
    fn offer(&self) -> Option<Offer> {
        None
    }

    fn target(&self) -> Option<&Target> {
        Some(&self.target)
    }

    fn info(&self, budget: &Budget) -> Result<Reading<Info>> {
        self.read(budget, info::read)
    }

    fn threads(&self, options: &ThreadOptions, budget: &Budget) -> Result<Reading<ThreadDump>> {
        self.read(budget, |probe| dump::dump(probe, options))
    }

    fn thread_counts(&self, budget: &Budget) -> Result<Reading<ThreadCounts>> {
        self.read(budget, dump::counts)
    }

    fn classes(&self, class: &str, loader: Option<&str>, budget: &Budget) -> Result<Reading<Classes>> {
        self.read(budget, |probe| Ok(Classes { classes: list::select_with_sources(probe, class, loader)? }))
    }

    fn loaders(&self, budget: &Budget) -> Result<Reading<Loaders>> {
        self.read(budget, loaders::read)
    }

    fn cds(&self, budget: &Budget) -> Result<Reading<Cds>> {
        self.read(budget, cds::read)
    }

    fn heap(&self, budget: &Budget) -> Result<Reading<Heap>> {
        self.read(budget, spaces::read)
    }

    fn evidence(&self, budget: &Budget) -> Result<Reading<Evidence>> {
        evidence::gather(self, budget)
    }

    fn read_objects(&self, span: Span, budget: &Budget, work: HeapWork<'_>) -> Result<Reading<()>> {
        let budget = &budget.clone().with_freeze(budget.freeze && span != Span::Graph);
        self.read_within(budget, (span == Span::EveryObject).then_some(UNLIMITED), |probe| work(probe))
    }
}
