//! `ObjectMonitor`, which an object gets once threads contend for it or wait on it (`runtime/objectMonitor.hpp`,
//! `runtime/lockStack.hpp`).

use types_db::layout::threads::{LockStack, Monitor as Layout};

use crate::model::Object;
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

const LOCK_BITS: u64 = 3;
const INFLATED: u64 = 2;
const ANONYMOUS_OWNER: u64 = 1;
const BEING_DEFLATED: u64 = 2;
const LARGEST_LOCK_STACK: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Monitor(pub Addr);

/// How the VM records who has something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Nobody,
    /// A `java.lang.Thread`'s id.
    Id(i64),
    /// A `JavaThread`, or a lock record on its stack.
    Address(Addr),
    /// Whoever has the object on its lock stack, or in one of its frames.
    Holder,
}

impl Monitor {
    /// `None` if the object has none, or if monitors are kept in a table.
    pub fn of(probe: &Probe<'_>, object: Object) -> Result<Option<Self>> {
        let mark = probe.u64(object.0)?;
        let is_inflated = mark & LOCK_BITS == INFLATED && !probe.is_flag_on("UseObjectMonitorTable")?;
        Ok(is_inflated.then_some(Self(Addr(mark & !LOCK_BITS))))
    }

    pub fn object(self, probe: &Probe<'_>) -> Result<Option<Object>> {
        let layout = probe.layout::<Layout>()?;
        probe.root(self.0, types_db::Field { is_oop_handle: layout.encoding.object_is_handle, ..layout.object })
    }

    pub fn owner(self, probe: &Probe<'_>) -> Result<Owner> {
        let layout = probe.layout::<Layout>()?;
        Ok(match probe.get_ptr(self.0, layout.owner)?.0 {
            0 | BEING_DEFLATED | u64::MAX => Owner::Nobody,
            ANONYMOUS_OWNER => {
                let record = layout.stack_locker.map(|field| probe.get_ptr(self.0, field)).transpose()?;
                record.and_then(Addr::non_null).map_or(Owner::Holder, Owner::Address)
            }
            id if layout.encoding.owner_is_id => Owner::Id(id as i64),
            address => Owner::Address(Addr(address)),
        })
    }
}

/// The objects that a `JavaThread` holds by lightweight locking.
pub fn lock_stack(probe: &Probe<'_>, thread: Addr) -> Result<Vec<Object>> {
    let layout = probe.layout::<LockStack>()?;
    let (Some(in_thread), Some(first), Some(top)) = (layout.in_thread, layout.first, layout.top) else {
        return Ok(Vec::new());
    };
    let first = in_thread.then(first).offset;
    // The top counts bytes from the thread.
    let count = probe.get(thread, in_thread.then(top))?.saturating_sub(first) / 8;
    if count > LARGEST_LOCK_STACK {
        return Err(Error::corrupt("a lock stack", thread));
    }
    let words = probe.pointers(thread.plus(first), count)?;
    words.into_iter().filter_map(|word| probe.resolve_in_thread(word.0, thread, None).transpose()).collect()
}
