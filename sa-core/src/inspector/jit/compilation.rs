//! The code cache, profiles and queues. None of these readings stops the JVM.

use crate::report::{CodeCache, CodeHeap, CompileQueues, Events, Jit, MethodProfiles, NMethods, Sites};
use crate::sources::hotspot::code::{inventory, usage};
use crate::sources::hotspot::{compiler, mdo};
use crate::{Budget, Inspector, Reading, Result};

impl Inspector {
    /// The code heaps, and every blob in them.
    pub fn code_cache(&self, budget: &Budget) -> Result<Reading<CodeCache>> {
        self.read(budget, inventory::code_cache)
    }

    /// The code heaps alone, which is quick however much they hold.
    pub fn code_heaps(&self, budget: &Budget) -> Result<Reading<Vec<CodeHeap>>> {
        self.read(budget, usage::heaps)
    }

    /// The compilations of the methods that match `method`, or all of them.
    pub fn nmethods(&self, method: Option<&str>, budget: &Budget) -> Result<Reading<NMethods>> {
        self.read(budget, |probe| inventory::nmethods(probe, method))
    }

    /// The profiles of the methods that match `method`. Without one, the counters of every profiled method.
    pub fn method_profiles(&self, method: Option<&str>, budget: &Budget) -> Result<Reading<MethodProfiles>> {
        self.read(budget, |probe| mdo::profiles(probe, method))
    }

    /// The calls and type checks that have met a receiver, in the methods that match `method` or in all.
    pub fn sites(&self, method: Option<&str>, budget: &Budget) -> Result<Reading<Sites>> {
        self.read(budget, |probe| mdo::sites(probe, method))
    }

    /// What waits to be compiled, and what is being compiled.
    pub fn compile_queues(&self, budget: &Budget) -> Result<Reading<CompileQueues>> {
        self.recorded_or(|| self.read(budget, compiler::queue::read))
    }

    /// The compilers' statistics, failures and deoptimisations.
    pub fn jit(&self, budget: &Budget) -> Result<Reading<Jit>> {
        self.recorded_or(|| self.read(budget, compiler::status::read))
    }

    /// The VM's logs of recent events.
    pub fn events(&self, budget: &Budget) -> Result<Reading<Events>> {
        self.read(budget, compiler::events::read)
    }
}
