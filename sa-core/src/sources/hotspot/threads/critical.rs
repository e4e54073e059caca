//! The threads whose JNI critical regions keep a collection waiting (`gc/shared/gcLocker.hpp`, `gc/z/zJNICritical.cpp`).
//!
//! Shenandoah, and G1 from JDK 22 on, pin the region instead and go on.

use std::sync::Arc;

use types_db::layout::threads::CriticalRegions;

use crate::report::{JavaThread, ThreadName};
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

const IS_WAITING: [&str; 3] =
    ["_ZN8GCLocker22_is_gc_request_pendingE", "_ZN8GCLocker9_needs_gcE", "_ZN9GC_locker9_needs_gcE"];
/// It is below -1 while ZGC waits, and -1 once the last thread has left.
const Z_COUNT: &str = "_ZN12ZJNICritical6_countE";
/// Native code nests no deeper, so more means that the field is not where it was inferred.
const DEEPEST: u64 = 1000;

struct Variables {
    is_waiting: Option<Addr>,
    z_count: Option<Addr>,
}

pub fn is_collection_waiting(probe: &Probe<'_>) -> bool {
    let find = || {
        let is_waiting = IS_WAITING.iter().find_map(|name| probe.local_symbol(name).ok());
        Ok(Variables { is_waiting, z_count: probe.local_symbol(Z_COUNT).ok() })
    };
    probe.vm.constant(find).is_ok_and(|variables| {
        variables.is_waiting.is_some_and(|at| probe.u8(at).is_ok_and(|it| it == 1))
            || variables.z_count.is_some_and(|at| probe.u64(at).is_ok_and(|it| (it as i64) < -1))
    })
}

pub fn inside(probe: &Probe<'_>, threads: &[JavaThread]) -> Result<Vec<ThreadName>> {
    probe.with_checked(|layout: &Arc<CriticalRegions>| {
        let mut names = Vec::new();
        for (thread, address) in threads.iter().filter_map(|thread| Some((thread, thread.address?))) {
            match probe.get_fresh(address, layout.depth)? {
                0 => {}
                1..DEEPEST => names.push(thread.reference()),
                _ => return Err(Error::corrupt("a thread's count of critical regions", address)),
            }
        }
        Ok(names)
    })
}
