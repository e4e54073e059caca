//! The figures that a recorder takes each second. Recordings store them, so gauges can only be added.

/// One of the gauges of a [`GaugeSample`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct GaugeKind {
    /// Its key.
    pub name: &'static str,
    /// What it measures.
    pub help: &'static str,
    /// In what.
    pub unit: GaugeUnit,
    /// Its value in a sample.
    pub of: fn(&GaugeSample) -> Option<f64>,
}

/// What a gauge is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GaugeUnit {
    /// Bytes.
    Bytes,
    /// Seconds.
    Seconds,
    /// A fraction from 0 to 1.
    Share,
    /// A number that rises and falls.
    Number,
    /// A number that only rises.
    Total,
}

macro_rules! gauges {
    ($($name:ident: $number:ty, $unit:ident, $help:literal;)*) => {
        report! {
            /// A JVM at one moment. Rates and shares are since the sample before, and what is unknown is null.
            #[derive(Default, serde::Deserialize)]
            pub struct GaugeSample {
                /// When it was taken.
                pub time: String,
                /// The same in seconds since 1970.
                pub unix_seconds: f64,
                $(#[doc = $help] pub $name: Option<$number>,)*
                /// Each pool.
                pub pools: Vec<PoolLoad>,
            }
        }

        impl GaugeSample {
            /// Every gauge.
            pub const KINDS: &[GaugeKind] = &[$(GaugeKind {
                name: stringify!($name),
                help: $help,
                unit: GaugeUnit::$unit,
                of: |sample| sample.$name.map(|value| value as f64),
            },)*];
        }
    };
}

gauges! {
    uptime: f64, Seconds, "How long the JVM has run";
    cpu: f64, Number, "CPUs that it keeps busy";
    cpu_limit: f64, Number, "CPUs that it may use: its cgroup's quota, else the machine's";
    throttled: f64, Share, "Share of its cgroup's periods in which the quota ran out";
    resident: u64, Bytes, "Resident memory";
    memory_limit: u64, Bytes, "Memory that its cgroup may use";
    memory_charged: u64, Bytes, "Memory that counts against that limit, without the cache of files";
    memory_heap: u64, Bytes, "Resident Java heap";
    memory_gc: u64, Bytes, "Resident tables of the collector";
    memory_metaspace: u64, Bytes, "Resident metaspace";
    memory_code: u64, Bytes, "Resident code cache";
    memory_stacks: u64, Bytes, "Resident stacks";
    memory_direct: u64, Bytes, "Resident direct buffers";
    memory_malloc: u64, Bytes, "Resident memory that malloc has handed out";
    memory_malloc_free: u64, Bytes, "Resident memory that was freed and not given back";
    memory_files: u64, Bytes, "Resident files";
    memory_other: u64, Bytes, "All other resident memory";
    heap_used: u64, Bytes, "Heap in use, garbage included";
    heap_committed: u64, Bytes, "Heap that is committed";
    heap_max: u64, Bytes, "The most that the heap can grow to";
    heap_after_gc: u64, Bytes, "Heap in use after the last collection";
    collections: u64, Total, "Collections so far";
    paused: f64, Share, "Share of the time that collections held the application";
    longest_pause: f64, Seconds, "The longest pause of a collection since the sample before";
    allocation_rate: u64, Bytes, "Bytes allocated in the heap each second";
    threads: u64, Number, "Platform threads";
    threads_runnable: u64, Number, "Threads that are runnable";
    threads_blocked: u64, Number, "Threads that wait for a monitor";
    threads_waiting: u64, Number, "Threads that wait, with a time limit or without";
    pool_active: u64, Number, "Threads and connections of pools that are at work";
    pool_queued: u64, Number, "Tasks and threads that wait for a pool, scheduled tasks aside";
    code_used: u64, Bytes, "Code cache in use";
    code_reserved: u64, Bytes, "The most that the code cache can hold";
    compile_queue: u64, Number, "Methods that wait to be compiled";
    compilations: u64, Total, "Compilations so far";
    traps: u64, Total, "Uncommon traps so far";
    classes: u64, Number, "Classes that are loaded";
    descriptors: u64, Number, "Open files and sockets";
}

report! {
    /// How full a pool is.
    #[derive(serde::Deserialize)]
    pub struct PoolLoad {
        /// Its name.
        pub name: String,
        /// Its threads or connections that are at work.
        pub active: Option<u64>,
        /// How many it may have.
        pub maximum: Option<u64>,
        /// What waits for it.
        pub queued: Option<u64>,
    }
}
