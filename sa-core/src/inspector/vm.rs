//! Readings of the VM as a whole.

use super::Subject;
use crate::openj9::Javacore;
use crate::report::{Flags, Info, Properties, Types};
use crate::{Budget, Error, Inspector, Reading, Result, hotspot};

impl Inspector {
    /// The VM at a glance.
    pub fn info(&self, budget: &Budget) -> Result<Reading<Info>> {
        match &self.subject {
            Subject::OpenJ9(_) if !self.is_alive() => Err(Error::Exited),
            Subject::OpenJ9(process) => Ok(Reading::new(process.info(), Vec::new(), self.is_live().then_some(0.0))),
            _ => self.read_either(budget, Javacore::info, hotspot::info::read),
        }
    }

    /// Every `-XX` flag, with its value and origin.
    pub fn flags(&self, budget: &Budget) -> Result<Reading<Flags>> {
        self.read(budget, hotspot::flags::all)
    }

    /// The system properties.
    pub fn properties(&self, budget: &Budget) -> Result<Reading<Properties>> {
        self.read(budget, hotspot::properties::read)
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
