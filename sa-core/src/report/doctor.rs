//! What is wrong with a JVM.

report! {
    /// What is wrong with a JVM.
    pub struct Diagnosis {
        /// The most serious first. A healthy JVM has none.
        pub findings: Vec<Finding>,
    }

    /// One thing that is wrong.
    pub struct Finding {
        /// What kind of trouble it is.
        pub kind: FindingKind,
        /// One sentence.
        pub summary: String,
        /// The facts that it rests on.
        pub evidence: Vec<String>,
        /// The rsa command that shows more, without its target.
        pub next: String,
    }

    /// A kind of trouble. They are ordered from the most serious.
    #[derive(Copy, PartialEq, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "kebab-case")]
    pub enum FindingKind {
        /// The JVM died of a signal or a fatal error.
        Crash,
        /// An `OutOfMemoryError` caused the dump.
        OutOfMemory,
        /// Threads wait for each other.
        Deadlock,
        /// The VM waits for a thread that does not stop.
        StuckSafepoint,
        /// The collector cannot free much.
        HeapNearlyFull,
        /// Collections take most of the time.
        GcThrash,
        /// There is no room for compiled code.
        CodeCacheFull,
        /// Many threads wait for one lock.
        LockConvoy,
        /// The same classes are loaded over and over.
        LoaderLeak,
        /// The JVM only interprets.
        CompilerOff,
        /// Methods wait long to be compiled.
        CompilerBehind,
        /// A method is compiled and thrown away, over and over.
        DeoptimizationLoop,
        /// OpenJ9's shared class cache has no room.
        SharedCacheFull,
        /// A hot call has too many receivers to be inlined.
        MegamorphicSite,
    }
}
