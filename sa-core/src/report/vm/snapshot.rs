//! A snapshot that was written.

report! {
    /// A snapshot that was written.
    pub struct Snapshot {
        /// Its path.
        pub file: String,
        /// Its size.
        pub bytes: u64,
        /// The bytes of the JVM's memory in it, before compression.
        pub memory_bytes: u64,
        /// Whether it holds the whole Java heap.
        pub heap: bool,
        /// The number of ELF files in it.
        pub libraries: u64,
        /// The bytes of the largest mappings that were copied after the JVM had been released. Usually 0.
        pub bytes_after_pause: u64,
    }
}
