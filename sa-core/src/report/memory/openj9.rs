//! OpenJ9's memory and its shared class cache.

report! {
    /// What a javacore says of memory, beyond the heap's totals.
    pub struct OpenJ9Memory {
        /// The heap's regions, by kind.
        pub areas: Vec<HeapArea>,
        /// The VM's memory outside the heap, by use.
        pub segments: Vec<MemorySegments>,
    }

    /// The heap's regions of one kind.
    pub struct HeapArea {
        /// Such as `nursery` or `tenured`.
        pub name: String,
        /// Their size.
        pub capacity: u64,
        /// Bytes that were not free when the last collection ended. The nursery's include its empty survivor space.
        pub used_after_gc: Option<u64>,
    }

    /// The VM's memory segments of one kind.
    pub struct MemorySegments {
        /// Such as `Class Memory` or `JIT Code Cache`.
        pub name: String,
        /// Bytes in use.
        pub used: Option<u64>,
        /// Their size.
        pub capacity: Option<u64>,
        /// The size that they may grow to.
        pub limit: Option<u64>,
    }

    /// OpenJ9's shared class cache.
    #[derive(Default)]
    pub struct SharedCache {
        /// Its name.
        pub name: Option<String>,
        /// Whether it has layers. Size and free space are then the top layer's, and the contents those of all.
        pub layered: bool,
        /// In bytes.
        pub size: Option<u64>,
        /// Bytes that are free.
        pub free: Option<u64>,
        /// How full the VM says it is.
        pub percent_full: Option<u64>,
        /// The classes that it holds.
        pub rom_classes: Option<u64>,
        /// The compiled methods that it holds.
        pub aot_methods: Option<u64>,
        /// Every number that the VM gives, named alike for a javacore and for `printStats`.
        pub figures: Vec<CacheFigure>,
        /// How it was created.
        pub settings: Vec<CacheSetting>,
    }

    /// One number about a shared class cache.
    pub struct CacheFigure {
        /// The VM's words for it, in lower case.
        pub name: String,
        /// `bytes`, `count` or `percent`.
        pub unit: &'static str,
        /// Null for a limit that is not set.
        pub value: Option<u64>,
    }

    /// One setting of a shared class cache.
    pub struct CacheSetting {
        /// The VM's words for it, in lower case.
        pub name: String,
        /// As the VM prints it.
        pub value: String,
    }
}
