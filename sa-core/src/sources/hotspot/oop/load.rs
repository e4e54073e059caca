//! Loads single references through the collector's load barrier. Walks of the whole heap use a `Resolver` instead.

use std::rc::Rc;

use types_db::Field;

use super::ObjectFormat;
use crate::model::Object;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::barrier::Barrier;
use crate::sources::hotspot::collectors::stale_loads::StaleLoad;
use crate::sources::hotspot::collectors::z_barrier::RecentTables;
use crate::sources::hotspot::collectors::z_stacks::StackColours;
use crate::{Addr, Result};

struct Loads {
    barrier: Barrier,
    recent: RecentTables,
}

impl Probe<'_> {
    /// The reference in a field of an object or an element of an array.
    pub fn heap_reference(&self, slot: Addr) -> Result<Option<Object>> {
        match ObjectFormat::of(self)?.narrow_oops {
            Some(packing) => self.load(Some(slot), || Ok(packing.unpack_reference(self.u32(slot)?))),
            None => self.load(Some(slot), || self.u64(slot)),
        }
    }

    /// The object that a field of a VM structure refers to, directly or through a handle.
    pub fn root(&self, base: Addr, field: Field) -> Result<Option<Object>> {
        let slot = if field.is_oop_handle { self.get_ptr(base, field)? } else { base.plus(field.offset) };
        slot.non_null().map_or(Ok(None), |slot| self.load(Some(slot), || self.u64(slot)))
    }

    /// The object that a full-width reference, from the heap or from a handle, now stands for.
    pub fn resolve(&self, reference: u64) -> Result<Option<Object>> {
        self.load(None, || Ok(reference))
    }

    fn load(&self, slot: Option<Addr>, reference: impl FnOnce() -> Result<u64>) -> Result<Option<Object>> {
        let (loads, is_running) = (self.loads()?, self.may_change());
        let resolve = || {
            let reference = match loads.barrier {
                // This barrier reads the object's header.
                Barrier::Shenandoah(_) if is_running => self.follow(|| reference().map(Addr))?.0,
                _ => reference()?,
            };
            let object = loads.barrier.resolve(self, &loads.recent, reference)?;
            if is_running && matches!(&loads.barrier, Barrier::Z(z) if z.is_stale(reference)) {
                self.stale_loads.note(StaleLoad { slot, reference, object });
            }
            Ok(object)
        };
        Ok(if is_running { self.follow(resolve) } else { resolve() }?.non_null().map(Object))
    }

    /// As [`resolve`](Self::resolve), for a plain address whose colour is unknown, as in compiled code.
    pub fn resolve_from_stack(&self, reference: u64) -> Result<Option<Object>> {
        let (loads, object) = (self.loads()?, self.resolve(reference)?);
        // Generational ZGC updates it some time after the objects have begun to move.
        if let (Barrier::Z(z), Some(Object(address))) = (&loads.barrier, object)
            && address.0 == reference
            && let Some(moved) = z.successor(self, &loads.recent, address)?
            && z.is_vacated(self, address)?
        {
            return Ok(Some(Object(moved)));
        }
        Ok(object)
    }

    /// As [`resolve`](Self::resolve), for a reference in the frame at `sp` of a `JavaThread`, or in the thread itself.
    pub fn resolve_in_thread(&self, reference: u64, thread: Addr, sp: Option<Addr>) -> Result<Option<Object>> {
        match (&self.loads()?.barrier, StackColours::of(self, thread)?) {
            (Barrier::Z(z), Some(colours)) => self.resolve(z.coloured(reference, colours.at(sp))),
            _ => self.resolve_from_stack(reference),
        }
    }

    /// As [`resolve`](Self::resolve), for a reference in a stack chunk whose frames end at `end`.
    pub fn resolve_from_chunk(&self, reference: u64, end: Addr) -> Result<Option<Object>> {
        match &self.loads()?.barrier {
            // Until generational ZGC visits a chunk, its references are plain, and the word after them is their colour.
            Barrier::Z(z) if z.is_generational() => self.resolve(z.coloured(reference, self.u64(end)?)),
            _ => self.resolve(reference),
        }
    }

    fn loads(&self) -> Result<Rc<Loads>> {
        self.shared(|| Ok(Loads { barrier: Barrier::read(self, None)?, recent: RecentTables::default() }))
    }

    pub fn resolve_narrow(&self, reference: u32) -> Result<Option<Object>> {
        self.resolve(ObjectFormat::of(self)?.narrow_oops.map_or(0, |packing| packing.unpack_reference(reference)))
    }
}
