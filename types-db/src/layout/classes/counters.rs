//! Where compiled code counts for a JVMCI compiler.

use crate::{Field, layout};

layout! {
    JvmciCounters {
        /// Points at `JVMCICounterSize` slots of 64 bits.
        of_thread: Field = "JavaThread::_jvmci_counters",
    }
}
