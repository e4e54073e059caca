//! Threads, their frames and their monitors.

use crate::{Const, Field, Layout, Missing, Size, Static, TypeDb, layout};

layout! {
    JavaThread {
        size: Size = "JavaThread",
        object: Field = "JavaThread::_threadObj",
        os_thread: Field = "JavaThread::_osthread",
        stack_base: Field = "JavaThread::_stack_base",
        stack_size: Field = "JavaThread::_stack_size",
        state: Field = "JavaThread::_thread_state",
        states: ThreadStates,
        anchor: Field = "JavaThread::_anchor",
        anchor_fields: Anchor,
        deoptimizing: Field = "JavaThread::_vframe_array_head",
        pending_monitor: Field = "JavaThread::_current_pending_monitor",
        waiting_monitor: Field = "JavaThread::_current_waiting_monitor",
        /// The class that a thread waits to see initialised is stored somewhere after this.
        exception_pc: Field = "JavaThread::_exception_pc",
        virtual_thread: Option<Field> = "JavaThread::_vthread" in (21..),
        continuation_entry: Option<Field> = "JavaThread::_cont_entry" in (21..),
        tid: Field = "OSThread::_thread_id",
        os_state: Option<Field> = "OSThread::_state" in (11..),
        name_of_vm_thread: Field = "NamedThread::_name",
    }

    /// The values of `JavaThread::_thread_state`, in rising order. Up to JDK 27 each is followed by a transition.
    ThreadStates {
        native: Const = "_thread_in_native",
        vm: Const = "_thread_in_vm",
        java: Const = "_thread_in_Java",
        blocked: Const = "_thread_blocked",
    }

    ContinuationEntry {
        size: Size = "ContinuationEntry",
    }

    /// The mark of the methods that stack traces leave out.
    HiddenMethods {
        flag: Const = "ConstMethodFlags::_misc_is_hidden",
    }

    /// Where a thread left Java code.
    Anchor {
        sp: Field = "JavaFrameAnchor::_last_Java_sp",
        fp: Field = "JavaFrameAnchor::_last_Java_fp",
        pc: Field = "JavaFrameAnchor::_last_Java_pc",
    }

    Frames {
        call_stub_return: Static = "StubRoutines::_call_stub_return_address",
        wrapper_anchor: Field = "JavaCallWrapper::_anchor",
        anchor: Anchor,
        upcall_data: Option<Field> = "UpcallStub::_frame_data_offset" in (25..),
        lock_record: Size = "BasicObjectLock",
        locked_object: Field = "BasicObjectLock::_obj",
        interpreter: InterpreterFrame,
    }

    Monitor {
        object: Field = "ObjectMonitor::_object",
        owner: Field = "ObjectMonitor::_owner",
        stack_locker: Option<Field> = "ObjectMonitor::_stack_locker" in (24..=25),
        encoding: MonitorEncoding,
    }

    LockStack {
        in_thread: Option<Field> = "JavaThread::_lock_stack" in (21..),
        top: Option<Field> = "LockStack::_top" in (21..),
        first: Option<Field> = "LockStack::_base[0]" in (21..),
    }

    CriticalRegions {
        /// How many the thread is in.
        depth: Field = "JavaThread::_jni_active_critical",
    }

    ClassInitialization {
        thread: Field = "InstanceKlass::_init_thread",
        in_progress: Const = "InstanceKlass::being_initialized",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterpreterFrame {
    Plain,
    /// A slot after the method keeps its class alive (JDK-8154580, JDK 9).
    WithMirror,
}

impl Layout for InterpreterFrame {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(if db.release.is_at_least(9) { Self::WithMirror } else { Self::Plain })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct MonitorEncoding {
    /// `_object` points at a slot that holds the object (JDK-8247281, JDK 16).
    pub object_is_handle: bool,
    /// `_owner` is a `java.lang.Thread`'s id, and not an address (JDK-8338383, JDK 24).
    pub owner_is_id: bool,
}

impl Layout for MonitorEncoding {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(Self {
            object_is_handle: db.release.is_at_least(16),
            owner_is_id: db.has_field("JavaThread::_monitor_owner_id"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::{self, resolves_everywhere};

    #[test]
    fn every_release_describes_its_threads() {
        resolves_everywhere!(JavaThread, Frames, Monitor, LockStack, CriticalRegions, ClassInitialization);
    }

    #[test]
    fn continuations_come_with_virtual_threads() {
        let entry = |release| JavaThread::resolve(&stored::db(release)).unwrap().continuation_entry;
        assert_eq!([17, 25].map(|release| entry(release).map(|field| field.offset)), [None, Some(1560)]);
    }
}
