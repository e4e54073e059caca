//! Memory outside the heap.

report! {
    /// What Native Memory Tracking has counted.
    pub struct NativeMemory {
        /// `off`, `summary` or `detail`.
        pub tracking: String,
        /// Those that hold anything, the most committed first.
        pub categories: Vec<MemoryCategory>,
    }

    /// The native memory of one part of the VM.
    pub struct MemoryCategory {
        /// As `jcmd VM.native_memory` names it.
        pub name: String,
        /// Address space: `malloc`, `arena` and `mapped_reserved` together.
        pub reserved: u64,
        /// What may be resident: `malloc`, `arena` and `mapped_committed` together.
        pub committed: Option<u64>,
        /// From `malloc`.
        pub malloc: u64,
        /// In how many blocks.
        pub malloc_count: u64,
        /// The most there has been, where the VM keeps that.
        pub malloc_peak: Option<u64>,
        /// In the VM's arenas.
        pub arena: u64,
        /// Reserved with `mmap`.
        pub mapped_reserved: u64,
        /// Of that, committed. From JDK 11 on, the VM does not keep it for thread stacks.
        pub mapped_committed: Option<u64>,
    }
}
