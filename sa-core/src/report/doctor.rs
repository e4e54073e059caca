//! What is wrong with a JVM.

report! {
    /// What is wrong with a JVM.
    #[derive(serde::Deserialize)]
    pub struct Diagnosis {
        /// The most serious first. A healthy JVM has none.
        pub findings: Vec<Finding>,
        /// What was looked for.
        pub checked: Vec<FindingKind>,
        /// What could not be.
        pub skipped: Vec<SkippedCheck>,
    }

    /// A kind of trouble that the target may have all the same.
    #[derive(serde::Deserialize)]
    pub struct SkippedCheck {
        /// The kind.
        pub kind: FindingKind,
        /// Why it was not looked for.
        pub reason: String,
    }

    /// One thing that is wrong.
    #[derive(serde::Deserialize)]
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

    /// A kind of trouble.
    #[derive(Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
    #[serde(rename_all = "kebab-case")]
    pub enum FindingKind {
        /// The JVM died of a signal or a fatal error.
        Crash,
        /// An `OutOfMemoryError` was thrown.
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
        /// The process is close to being killed for its memory.
        MemoryLimitNear,
        /// Direct buffers are close to their limit.
        DirectMemoryFull,
        /// Metaspace is close to its limit.
        MetaspaceFull,
        /// Few more files or sockets can be opened.
        DescriptorsNearlyOut,
        /// Most of the process's memory is `malloc`'s.
        NativeMemoryHigh,
        /// The process's cgroup uses up its CPU quota.
        CpuThrottled,
        /// Full collections are asked for again and again.
        ExplicitGc,
        /// Threads wait for a lock whose owner has ended.
        AbandonedLock,
        /// A pool has nothing free, and those who ask for more go on waiting.
        PoolExhausted,
        /// Every carrier is kept by a virtual thread that waits.
        CarriersPinned,
        /// A collection waits for native code to leave a critical region.
        GcBlocked,
        /// Objects wait for the finalizer thread, which does not keep up.
        FinalizerStuck,
        /// Threads, or their pools, are made and never ended.
        ThreadLeak,
        /// A method that takes much of the CPU runs in the interpreter.
        HotInterpreted,
        /// Compiled code falls back to the interpreter again and again.
        TrapStorm,
        /// Making and throwing exceptions takes much of the CPU.
        ExceptionStorm,
        /// Type checks search a class's interfaces one by one.
        TypeCheckScan,
        /// A hot method handle is no constant, so its target is not inlined.
        OpaqueMethodHandle,
    }
}

impl FindingKind {
    /// Whether the JVM has stopped working, or is about to.
    pub fn is_grave(self) -> bool {
        use FindingKind::*;
        self <= CodeCacheFull
            || matches!(self, MemoryLimitNear | DirectMemoryFull | MetaspaceFull | DescriptorsNearlyOut)
            || matches!(self, AbandonedLock | PoolExhausted | CarriersPinned | GcBlocked)
    }
}

impl Finding {
    /// Whether the two are one trouble, seen at two times.
    pub fn is_like(&self, other: &Self) -> bool {
        self.kind == other.kind && self.next == other.next
    }
}
