//! Readings of the heap.

use crate::analysis::heap::{histogram, spaces};
use crate::hotspot::gc::visit::{Scope, UNLIMITED};
use crate::report::{Heap, Histogram};
use crate::{Budget, Inspector, Reading, Result};

impl Inspector {
    /// The heap's spaces and regions. The JVM is not stopped.
    pub fn heap(&self, budget: &Budget) -> Result<Reading<Heap>> {
        self.read(budget, spaces::read)
    }

    /// Objects by class: all of them, or with `live` those that the roots lead to.
    ///
    /// Finding the live ones stops the JVM, and is the only way under ZGC and Shenandoah.
    pub fn histogram(&self, live: bool, budget: &Budget) -> Result<Reading<Histogram>> {
        self.read_within(budget, Some(UNLIMITED), |probe| histogram::read(probe, Scope::new(live)))
    }
}
