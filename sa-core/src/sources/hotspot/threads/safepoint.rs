//! Whether the VM is stopping its Java threads, and what for (`runtime/safepoint.hpp`, `runtime/vmThread.hpp`). Only
//! libjvm.so's symbols lead to that.

use crate::report::{JavaThread, Safepoint, SafepointState, ThreadName, VmState};
use crate::sources::hotspot::Probe;
use crate::{Addr, Result};

/// The addresses of the state and of the current operation.
struct Roots(Option<(Addr, Addr)>);

/// Without the threads that it waits for.
pub fn read(probe: &Probe<'_>) -> Result<Option<Safepoint>> {
    let symbol = |name| probe.local_symbol(name).ok();
    let find = || Some((symbol("_ZN20SafepointSynchronize6_stateE")?, symbol("_ZN8VMThread17_cur_vm_operationE")?));
    let Some((state, operation)) = probe.vm.constant(|| Ok(Roots(find())))?.0 else { return Ok(None) };
    let state = match probe.u32(state)? {
        0 => SafepointState::None,
        1 => SafepointState::Synchronizing,
        _ => SafepointState::Reached,
    };
    let operation = probe.pointer(operation)?.non_null().and_then(|operation| name(probe, operation));
    Ok(Some(Safepoint { state, operation, waiting_for: Vec::new() }))
}

/// An operation's class, `VM_G1CollectFull`, is told by its vtable.
fn name(probe: &Probe<'_>, operation: Addr) -> Option<String> {
    let vtable = probe.native_name(probe.pointer(operation).ok()?)?.symbol?;
    Some(vtable.split_once("VM_")?.1.trim_end_matches([')', '}']).to_owned())
}

/// Threads in native code or blocked in the VM count as stopped.
pub fn late_threads(probe: &Probe<'_>, threads: &[JavaThread]) -> Vec<ThreadName> {
    let is_in = |thread: &JavaThread, state| thread.vm_state == Some(state);
    // Up to JDK 12, those that have answered stay in the VM's state, and queue for a lock until the last one has.
    let others_queue =
        probe.local_symbol("Safepoint_lock").is_ok() && threads.iter().any(|it| is_in(it, VmState::Java));
    let late = threads.iter().filter(|it| is_in(it, VmState::Java) || (is_in(it, VmState::Vm) && !others_queue));
    late.map(JavaThread::reference).collect()
}
