//! Loads references. Every one passes through here, so that a collector's load barrier has one place.

use std::rc::Rc;

use types_db::Field;

use super::{ObjectFormat, Oop};
use crate::hotspot::Probe;
use crate::hotspot::gc::barrier::Barrier;
use crate::hotspot::gc::z_barrier::RecentTables;
use crate::{Addr, Result};

struct Loads {
    barrier: Barrier,
    recent: RecentTables,
}

impl Probe<'_> {
    /// The reference in a field of an object or an element of an array.
    pub fn heap_reference(&self, slot: Addr) -> Result<Option<Oop>> {
        match ObjectFormat::of(self)?.narrow_oops {
            Some(_) => self.resolve_narrow(self.u32(slot)?),
            None => self.resolve(self.u64(slot)?),
        }
    }

    /// The object that a field of a VM structure refers to, directly or through a handle.
    pub fn root(&self, base: Addr, field: Field) -> Result<Option<Oop>> {
        let word = self.get_ptr(base, field)?;
        self.resolve(if field.is_oop_handle && !word.is_null() { self.u64(word)? } else { word.0 })
    }

    /// The object that a full-width reference, from the heap or from a handle, now stands for.
    pub fn resolve(&self, reference: u64) -> Result<Option<Oop>> {
        let loads = self.loads()?;
        Ok(loads.barrier.resolve(self, &loads.recent, reference)?.non_null().map(Oop))
    }

    /// As [`resolve`](Self::resolve), for a reference in a stack slot, a register or compiled code.
    pub fn resolve_from_stack(&self, reference: u64) -> Result<Option<Oop>> {
        let (loads, object) = (self.loads()?, self.resolve(reference)?);
        // Generational ZGC updates a stack some time after the objects have begun to move.
        if let (Barrier::Z(z), Some(Oop(address))) = (&loads.barrier, object)
            && address.0 == reference
            && let Some(moved) = z.successor(self, &loads.recent, address)?
            && z.is_vacated(self, address)?
        {
            return Ok(Some(Oop(moved)));
        }
        Ok(object)
    }

    /// As [`resolve_from_stack`](Self::resolve_from_stack), and surer, where the `JavaThread` that holds it is known.
    pub fn resolve_in_thread(&self, reference: u64, thread: Addr) -> Result<Option<Oop>> {
        if let Barrier::Z(z) = &self.loads()?.barrier
            && let Some(colour) = z.stale_colour(self, thread)
        {
            return self.resolve(z.coloured(reference, colour));
        }
        self.resolve_from_stack(reference)
    }

    /// As [`resolve`](Self::resolve), for a reference in a stack chunk whose frames end at `end`.
    pub fn resolve_from_chunk(&self, reference: u64, end: Addr) -> Result<Option<Oop>> {
        match &self.loads()?.barrier {
            // Until generational ZGC visits a chunk, its references are plain, and the word after them is their colour.
            Barrier::Z(z) if z.is_generational() => self.resolve(z.coloured(reference, self.u64(end)?)),
            _ => self.resolve(reference),
        }
    }

    fn loads(&self) -> Result<Rc<Loads>> {
        self.shared(|| Ok(Loads { barrier: Barrier::read(self, None)?, recent: RecentTables::default() }))
    }

    pub fn resolve_narrow(&self, reference: u32) -> Result<Option<Oop>> {
        match ObjectFormat::of(self)?.narrow_oops {
            Some(packing) if reference != 0 => self.resolve(packing.unpack(reference.into()).0),
            _ => Ok(None),
        }
    }
}
