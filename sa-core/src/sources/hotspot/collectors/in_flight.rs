//! Allocations in flight (`gc/shared/memAllocator.cpp`). The VM claims the memory for a large object, or for a thread's
//! next buffer, some time before it writes a header there. Until then the heap has a gap that cannot be parsed.

use super::survey::Collector;
use crate::process::Pause;
use crate::report::VmState;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::threads::list::java_threads;
use crate::sources::hotspot::threads::{JavaThread, headers};
use crate::{Addr, Result};

/// Whether `pause` may have caught a thread with such a gap, in a heap that is walked.
pub fn may_be_caught(probe: &Probe<'_>, pause: &Pause<'_>) -> Result<bool> {
    if Collector::of(probe)?.must_be_traced() {
        return Ok(false);
    }
    let may_allocate = |thread: &JavaThread| match thread.state {
        _ if thread.state != VmState::Java && thread.anchor.sp.is_null() => false,
        VmState::Vm => true,
        // A collection allocates for the thread that asked for it, which wakes later.
        VmState::Blocked => return_address(probe, thread).is_some_and(|pc| is_allocator(probe, pc)),
        // Older releases claim memory in C1's stubs too.
        VmState::Java => {
            let registers = thread.tid(probe).ok().and_then(|tid| pause.registers(tid));
            registers.is_some_and(|registers| is_allocator(probe, registers.pc))
        }
        _ => false,
    };
    let threads = java_threads(probe).and_then(|threads| headers(probe, &threads)).unwrap_or_default();
    Ok(threads.iter().flatten().any(may_allocate))
}

fn return_address(probe: &Probe<'_>, thread: &JavaThread) -> Option<Addr> {
    thread.anchor.pc.non_null().or_else(|| {
        let mut word = [0; 8];
        probe.memory().read(thread.first_anchored_byte()?, &mut word).ok()?;
        Some(Addr(u64::from_le_bytes(word)))
    })
}

/// Such stubs and codelets have names like `new_type_array`, `_new_instance_Java` and `anewarray`.
fn is_allocator(probe: &Probe<'_>, pc: Addr) -> bool {
    let name = match probe.codelet_at(pc) {
        Ok(Some(codelet)) => Some(codelet.name),
        _ => probe.blob_at(pc).ok().flatten().map(|blob| blob.name.clone()),
    };
    name.is_some_and(|name| name.contains("new"))
}
