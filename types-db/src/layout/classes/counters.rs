//! Where compiled code counts for a JVMCI compiler, and the header of PerfData.

use crate::{Field, Static, layout};

layout! {
    JvmciCounters {
        /// Points at `JVMCICounterSize` slots of 64 bits.
        of_thread: Field = "JavaThread::_jvmci_counters",
    }

    /// What jcmd shows of the block's own header.
    PerfHeader {
        capacity: Static = "PerfMemory::_capacity",
        major_version: Field = "PerfDataPrologue::major_version",
        minor_version: Field = "PerfDataPrologue::minor_version",
        overflow: Field = "PerfDataPrologue::overflow",
        changed_at: Field = "PerfDataPrologue::mod_time_stamp",
    }
}
