//! The proof for references that ZGC had not brought up to date when they were read from a running JVM.
//!
//! No pause tells when ZGC moves an object and gives its page to others, or drops the tables of where objects went.
//! Either can come between the reading of such a reference and that of its object. So each is resolved again at the
//! end, from fresh memory, and must lead to the same place. A reference that is up to date needs no proof: its object
//! stays put until the colours change.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashSet;

use super::barrier::Barrier;
use super::z_barrier::RecentTables;
use crate::process::reader::Reader;
use crate::sources::hotspot::Probe;
use crate::{Addr, Result};

/// A reading with more of them cannot be proved.
const MOST_LOADS: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StaleLoad {
    /// `None` for a reference from a copy of a stack.
    pub slot: Option<Addr>,
    pub reference: u64,
    pub object: Addr,
}

#[derive(Default)]
pub struct StaleLoads {
    loads: RefCell<FxHashSet<StaleLoad>>,
    has_overflowed: Cell<bool>,
}

impl StaleLoads {
    pub fn note(&self, load: StaleLoad) {
        let mut loads = self.loads.borrow_mut();
        if loads.len() < MOST_LOADS {
            loads.insert(load);
        } else {
            self.has_overflowed.set(true);
        }
    }

    /// Whether all that were noted since the last call still lead where they did.
    pub fn still_hold(&self, probe: &Probe<'_>) -> Result<bool> {
        let (loads, has_overflowed) = (self.loads.take(), self.has_overflowed.take());
        if loads.is_empty() {
            return Ok(true);
        }
        // The tables are read before the slots: by the time that a table is dropped, no live slot needs it.
        let (barrier, recent) = (Barrier::read(probe, None)?, RecentTables::default());
        let (tables, slots) = (Reader::new(probe.memory()), Reader::new(probe.memory()));
        let leads_there =
            |load: &StaleLoad, reference| barrier.resolve(&tables, &recent, reference).ok() == Some(load.object);
        let is_kept = |load: &StaleLoad| {
            let now = load.slot.map_or(Ok(load.reference), |slot| slots.u64(slot));
            now.is_ok_and(|now| now == load.reference || leads_there(load, now))
        };
        Ok(!has_overflowed && loads.iter().all(|load| leads_there(load, load.reference)) && loads.iter().all(is_kept))
    }
}
