//! What a JIT log says, and how two differ.

/// Which part of a JIT log to read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct JitLogOptions {
    /// Start-up ends at the first line that holds this text, and not where the VM says that it does.
    pub startup_marker: Option<String>,
    /// Stop reading where start-up ends.
    pub startup_only: bool,
}

report! {
    /// One JIT log, or two and their differences.
    pub struct JitLogs {
        /// The first log.
        #[serde(flatten)]
        pub first: JitLog,
        /// Absent for a single log.
        #[serde(flatten)]
        pub comparison: Option<JitLogComparison>,
    }

    /// The statistics of one log. A time is null where the log has none.
    pub struct JitLog {
        /// The file that was read.
        pub file: String,
        /// `OpenJ9` or `HotSpot`.
        pub vm: String,
        /// Compilations that did not fail, with AOT loads and native wrappers.
        pub compiled: u64,
        /// Compilations and AOT loads that failed.
        pub failed: u64,
        /// Of those compiled, the entries into a running loop: HotSpot's OSR, OpenJ9's DLT.
        pub osr: u64,
        /// How often HotSpot made compiled code not entrant.
        pub made_not_entrant: Option<u64>,
        /// The time that those compiled took.
        pub time: Option<CompileTimes>,
        /// The last time in the log, from the VM's start.
        pub duration_ms: Option<u64>,
        /// When start-up ended.
        pub startup: Option<StartupEnd>,
        /// The longest that the compile queue was.
        pub queue_peak: Option<QueuePeak>,
        /// Those compiled, from the lowest level up.
        pub levels: Vec<CompileGroup>,
        /// Those that failed, by reason, the commonest first.
        pub failures: Vec<CompileGroup>,
        /// All, by OpenJ9's compiler thread or HotSpot's compiler.
        pub threads: Vec<CompileGroup>,
        /// The slowest compilations, at most 20.
        pub longest: Vec<LongCompile>,
        /// The run from start to end.
        pub timeline: JitTimeline,
        /// Lines read, blank ones included.
        pub lines: u64,
        /// Lines that are not the JIT's, or are damaged.
        pub unrecognised: u64,
        /// The first 20 of them.
        pub unrecognised_lines: Vec<LogLine>,
    }

    /// Compilations with something in common.
    pub struct CompileGroup {
        /// The level, reason or thread.
        pub name: String,
        /// How many there are.
        pub count: u64,
        /// How long they took.
        pub time: Option<CompileTimes>,
    }

    /// Compile times, in microseconds.
    #[derive(Copy)]
    pub struct CompileTimes {
        /// How many compilations have a time.
        pub timed: u64,
        /// Their sum.
        pub total_us: u64,
        /// Their mean.
        pub mean_us: f64,
        /// The least.
        pub min_us: u64,
        /// The greatest.
        pub max_us: u64,
    }

    /// One slow compilation.
    pub struct LongCompile {
        /// Such as `java.lang.String::hashCode`.
        pub method: String,
        /// HotSpot does not log it.
        pub descriptor: Option<String>,
        /// Its level.
        pub level: String,
        /// How long it took.
        pub time_us: u64,
        /// About when it ran, from the VM's start.
        pub at_ms: Option<u64>,
        /// Why it failed, if it did.
        pub failure: Option<String>,
        /// Its line in the log, from 1.
        pub line: u64,
    }

    /// The end of start-up.
    pub struct StartupEnd {
        /// The last time in the log up to there.
        pub at_ms: Option<u64>,
        /// The line that marks it.
        pub line: u64,
        /// Compilations until then that did not fail.
        pub compiled: u64,
    }

    /// The compile queue at its longest.
    pub struct QueuePeak {
        /// Waiting requests.
        pub size: u64,
        /// When, from the VM's start.
        pub at_ms: Option<u64>,
        /// Whether queue sizes are lower bounds, worked out from the order of HotSpot's compile ids.
        pub inferred: bool,
    }

    /// A run in at most 128 equal steps.
    pub struct JitTimeline {
        /// What a step measures: `ms`, or `lines` in a log without times.
        pub unit: String,
        /// The length of a step. The first begins at 0.
        pub step: u64,
        /// Compilations in each step, failed ones included.
        pub compilations: Vec<u64>,
        /// The greatest queue size in each step; null where the log gives none.
        pub queue: Vec<Option<u64>>,
    }

    /// A line of a log.
    pub struct LogLine {
        /// Its number, from 1.
        pub line: u64,
        /// Its first 200 characters.
        pub text: String,
    }

    /// A second log, and the methods that fared differently in it.
    pub struct JitLogComparison {
        /// The second log.
        pub second: JitLog,
        /// Methods that both runs compiled to the same level.
        pub same: u64,
        /// The packages of `methods`, those with the most differences first.
        pub packages: Vec<PackageDifference>,
        /// Methods compiled in only one run or to another level, in the order of `packages`.
        pub methods: Vec<MethodDifference>,
    }

    /// How the methods of one package differ.
    pub struct PackageDifference {
        /// Its name; empty for the unnamed package.
        pub package: String,
        /// Methods that only the first run compiled.
        pub only_first: u64,
        /// Methods that only the second run compiled.
        pub only_second: u64,
        /// Methods that reached another level.
        pub other_level: u64,
        /// The time that the first run spent on all these methods.
        pub first_us: Option<u64>,
        /// The time that the second did.
        pub second_us: Option<u64>,
    }

    /// A method that two runs treated differently.
    pub struct MethodDifference {
        /// Its package.
        pub package: String,
        /// Its name, less the numbers and addresses of generated names.
        pub method: String,
        /// Given where both logs are OpenJ9's.
        pub descriptor: Option<String>,
        /// In the first run.
        pub first: MethodOutcome,
        /// In the second.
        pub second: MethodOutcome,
    }

    /// What one run did with a method.
    pub struct MethodOutcome {
        /// The highest level that it reached; null if it was never compiled.
        pub level: Option<String>,
        /// How often it was compiled.
        pub compiled: u64,
        /// How often that failed.
        pub failed: u64,
        /// The time spent on both.
        pub time_us: Option<u64>,
    }
}
