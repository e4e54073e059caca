//! Readings of the VM as a whole.

use crate::analysis::doctor;
use crate::analysis::library::properties;
use crate::report::{Diagnosis, Flags, Info, Properties, Types};
use crate::sources::Span;
use crate::sources::hotspot;
use crate::{Budget, Inspector, Reading, Result};

impl Inspector {
    /// The VM at a glance.
    pub fn info(&self, budget: &Budget) -> Result<Reading<Info>> {
        self.source.info(budget)
    }

    /// Looks for the usual troubles of a JVM. Nothing is stopped.
    pub fn diagnose(&self, budget: &Budget) -> Result<Reading<Diagnosis>> {
        self.recorded_or(|| Ok(self.source.evidence(budget)?.map(|evidence| doctor::diagnose(&evidence))))
    }

    /// Every `-XX` flag, with its value and origin.
    pub fn flags(&self, budget: &Budget) -> Result<Reading<Flags>> {
        self.recorded_or(|| self.read(budget, hotspot::flags::all))
    }

    /// The system properties.
    pub fn properties(&self, budget: &Budget) -> Result<Reading<Properties>> {
        self.read_objects(Span::FewObjects, budget, |heap| properties::read(heap))
    }

    /// The types and constants that match `name`, which may hold `*`, or all of them.
    ///
    /// Where the VM has debug information, the first call reads it, which takes seconds. The target is never stopped.
    pub fn types(&self, name: Option<&str>, budget: &Budget) -> Result<Reading<Types>> {
        self.read(&budget.clone().with_freeze(false), |probe| hotspot::types::read(probe, name))
    }

    /// Reads a sample of each subsystem, and says which views are lost with those that fail. Nothing is stopped.
    pub fn check_types(&self, budget: &Budget) -> Result<Reading<Types>> {
        self.read(&budget.clone().with_freeze(false), hotspot::types::check)
    }
}
