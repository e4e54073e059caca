//! The VM as a whole: its version, arguments, flags, performance counters and list of threads.

use crate::{Const, Field, Layout, Missing, Size, Static, TypeDb, layout};

layout! {
    Version {
        release: Static = "Abstract_VM_Version::_s_vm_release",
        description: Static = "Abstract_VM_Version::_s_internal_vm_info_string",
    }

    Arguments {
        command: Static = "Arguments::_java_command",
        jvm_args: Static = "Arguments::_jvm_args_array",
        jvm_arg_count: Static = "Arguments::_num_jvm_args",
    }

    Flags {
        table: Static = "JVMFlag::flags" | "Flag::flags",
        count: Static = "JVMFlag::numFlags" | "Flag::numFlags",
        stride: Size = "JVMFlag" | "Flag",
        name: Field = "JVMFlag::_name" | "Flag::_name",
        value: Field = "JVMFlag::_addr" | "Flag::_addr",
        attributes: Field = "JVMFlag::_flags" | "Flag::_flags",
        kind: Field = "JVMFlag::_type" | "Flag::_type",
        kind_encoding: FlagKindEncoding,
    }

    PerfData {
        prologue: Static = "PerfMemory::_prologue",
        magic: Field = "PerfDataPrologue::magic",
        used: Field = "PerfDataPrologue::used",
        first_entry: Field = "PerfDataPrologue::entry_offset",
        entry_count: Field = "PerfDataPrologue::num_entries",
        entry_length: Field = "PerfDataEntry::entry_length",
        name_offset: Field = "PerfDataEntry::name_offset",
        vector_length: Field = "PerfDataEntry::vector_length",
        data_type: Field = "PerfDataEntry::data_type",
        data_units: Field = "PerfDataEntry::data_units",
        data_variability: Field = "PerfDataEntry::data_variability",
        data_offset: Field = "PerfDataEntry::data_offset",
    }

    GrowableArray {
        length: Field = "GrowableArrayBase::_len" | "GenericGrowableArray::_len",
        data: Field = "GrowableArray<int>::_data",
    }

    ThreadArray {
        list: Static = "ThreadsSMRSupport::_java_thread_list",
        length: Field = "ThreadsList::_length",
        threads: Field = "ThreadsList::_threads",
    }

    ThreadChain {
        newest: Static = "Threads::_thread_list",
        next: Field = "JavaThread::_next",
        count: Static = "Threads::_number_of_threads",
    }

    CollectedHeap {
        instance: Static = "Universe::_collectedHeap",
        reserved: Field = "CollectedHeap::_reserved",
        region_start: Field = "MemRegion::_start",
        region_words: Field = "MemRegion::_word_size",
        is_collecting: Field = "CollectedHeap::_is_stw_gc_active" | "CollectedHeap::_is_gc_active",
        collections: Field = "CollectedHeap::_total_collections",
    }

    /// How references and class pointers are compressed.
    Compression {
        oop_base: Static = "CompressedOops::_base" | "CompressedOops::_narrow_oop._base" | "Universe::_narrow_oop._base",
        oop_shift: Static =
            "CompressedOops::_shift" | "CompressedOops::_narrow_oop._shift" | "Universe::_narrow_oop._shift",
        klass_base: Static = "CompressedKlassPointers::_base"
            | "CompressedKlassPointers::_narrow_klass._base"
            | "Universe::_narrow_klass._base",
        klass_shift: Static = "CompressedKlassPointers::_shift"
            | "CompressedKlassPointers::_narrow_klass._shift"
            | "Universe::_narrow_klass._shift",
        compact_klass_shift: Option<Const> = "markWord::klass_shift" in (24..),
    }
}

/// How a flag names the C++ type of its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagKindEncoding {
    Name,
    Index,
}

impl Layout for FlagKindEncoding {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        let is_index = db.field("JVMFlag::_type").is_some_and(|field| field.type_name.as_deref() == Some("int"));
        Ok(if is_index { Self::Index } else { Self::Name })
    }
}

/// What holds for the boolean flags that this release does not have. Any other flag that is absent is unknown.
#[derive(Clone, Debug)]
pub struct AbsentFlags {
    pub known: Vec<(&'static str, bool)>,
    /// On a small machine JDK 8 runs Serial without setting its flag.
    pub is_serial_implied: bool,
}

impl Layout for AbsentFlags {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        // A build can be made without any collector, and without JVMCI.
        const OPTIONAL: [&str; 9] = [
            "UseConcMarkSweepGC",
            "UseEpsilonGC",
            "UseG1GC",
            "UseJVMCICompiler",
            "UseParNewGC",
            "UseParallelGC",
            "UseSerialGC",
            "UseShenandoahGC",
            "UseZGC",
        ];
        let by_release = [
            ("UseCompactObjectHeaders", db.release.is_in(..24), false),
            ("UseCompressedClassPointers", db.release.is_in(27..), true),
            ("UseObjectMonitorTable", db.release.is_in(..24), false),
            ("UseObjectMonitorTable", db.release.is_in(28..), true),
        ];
        let by_release =
            by_release.into_iter().filter(|(_, applies, _)| *applies).map(|(name, _, is_on)| (name, is_on));
        Ok(Self {
            known: OPTIONAL.map(|name| (name, false)).into_iter().chain(by_release).collect(),
            is_serial_implied: db.release.is_in(..=8),
        })
    }
}

#[derive(Clone, Debug)]
pub enum ThreadList {
    Array(ThreadArray),
    Chain(ThreadChain),
}

impl Layout for ThreadList {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        ThreadChain::resolve(db).map(Self::Chain).or_else(|_| ThreadArray::resolve(db).map(Self::Array))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::resolves_everywhere;

    #[test]
    fn every_release_describes_the_vm() {
        resolves_everywhere!(
            Version,
            Arguments,
            Flags,
            PerfData,
            GrowableArray,
            ThreadList,
            CollectedHeap,
            Compression
        );
    }
}
