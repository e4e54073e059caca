//! Collections, pauses and allocation.

report! {
    /// What the collector has done lately, and how fast threads allocate. Times are seconds since the JVM started.
    #[derive(Default)]
    pub struct Gc {
        /// The collector's name.
        pub collector: String,
        /// How long the JVM was watched. 0 for a file.
        pub duration_seconds: f64,
        /// The time at the end, if it is known.
        pub uptime_seconds: Option<f64>,
        /// Those that the VM still remembered, and then those that were watched.
        pub collections: Vec<Collection>,
        /// Whether collections came too fast to tell apart, so that some are missing.
        pub too_fast: bool,
        /// The share of the watch that was spent in pauses, from 0 to 1.
        pub paused_share: Option<f64>,
        /// The same since the JVM started, with the pauses of other VM operations.
        pub lifetime_paused_share: Option<f64>,
        /// Over all the pauses of `collections`.
        pub pauses: Option<PauseTimes>,
        /// Bytes a second during the watch; for a file, since the JVM started, by the threads that are left.
        pub allocation_rate: Option<f64>,
        /// Bytes a second by which the old generation grew during the watch, where there is one.
        pub promotion_rate: Option<f64>,
        /// The least that was in use after one of the last five collections since a full one, with the garbage that it left.
        pub live_bytes: Option<u64>,
        /// Bytes a second by which the use after collections grows, once there are three.
        pub live_trend: Option<f64>,
        /// The bytes in objects that have regions or pages of their own, under a collector that has such.
        pub humongous_bytes: Option<u64>,
        /// How long threads took to stop for a safepoint on average, during the watch if there was any, else ever.
        pub time_to_safepoint_ms: Option<f64>,
        /// The longest during the watch. Safepoints within 2 ms of each other share their mean.
        pub longest_time_to_safepoint_ms: Option<f64>,
        /// The platform threads that have allocated, the fastest first. A virtual thread counts for its carrier.
        pub threads: Vec<ThreadAllocation>,
        /// The heap through the watch, at even steps.
        pub samples: Vec<HeapSample>,
    }

    /// One run of the collector.
    #[derive(serde::Deserialize)]
    pub struct Collection {
        /// When it began.
        pub time: f64,
        /// What it did.
        pub kind: CollectionKind,
        /// In the VM's words. Up to JDK 21 the VM remembers only the last.
        pub cause: Option<String>,
        /// How long the application stood still; of a concurrent cycle, in all its pauses.
        pub pause_ms: Option<f64>,
        /// From its start to its end.
        pub duration_ms: f64,
        /// The heap in use before it.
        pub heap_before: Option<u64>,
        /// And after.
        pub heap_after: Option<u64>,
        /// Whether it ended during the watch.
        pub watched: bool,
    }

    /// Percentiles of pauses.
    pub struct PauseTimes {
        /// How many pauses there are.
        pub count: u64,
        /// The median.
        pub p50_ms: f64,
        /// Nine in ten are no longer.
        pub p90_ms: f64,
        /// 99 in 100 are no longer.
        pub p99_ms: f64,
        /// The longest.
        pub max_ms: f64,
    }

    /// What one thread allocates.
    pub struct ThreadAllocation {
        /// Its name.
        pub name: String,
        /// Its Java id.
        pub id: Option<i64>,
        /// Bytes a second, over the same time as the JVM's.
        pub allocation_rate: Option<f64>,
        /// Bytes since it started.
        pub allocated: u64,
    }

    /// The heap at one moment.
    pub struct HeapSample {
        /// Seconds since the watch began.
        pub time: f64,
        /// Bytes in use.
        pub used: u64,
        /// The longest pause that has ended since the sample before.
        pub pause_ms: f64,
    }
}

worded! {
    /// What a collection does.
    CollectionKind {
        /// It stops the application, and empties the young generation; under G1, perhaps some old regions too.
        Young = "young",
        /// It stops the application, and collects the whole heap.
        Full = "full",
        /// A pause of the marking that G1 or CMS otherwise does beside the application.
        Marking = "marking",
        /// A cycle of ZGC or Shenandoah, which has only short pauses.
        Concurrent = "concurrent",
        /// The same, of ZGC's young generation alone.
        ConcurrentYoung = "concurrent-young",
        /// A cycle of Shenandoah that fell behind, and was finished in a pause.
        Degenerated = "degenerated",
    }
}
