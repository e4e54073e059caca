//! A JVM over time, as a recording has it. Times are in RFC 3339.

mod gauges;

pub use self::gauges::*;
use super::Finding;

report! {
    /// The gauges and the findings of a recording, or of a part of it.
    pub struct Timeline {
        /// The oldest first.
        pub samples: Vec<GaugeSample>,
        /// In the order in which they began.
        pub findings: Vec<TimedFinding>,
        /// What the triggers did.
        pub notes: Vec<TimedNote>,
        /// Absent while it is written, and if the recorder was killed.
        pub ending: Option<Ending>,
    }

    /// Something that was wrong for a while.
    pub struct TimedFinding {
        /// When the doctor first found it.
        pub time: String,
        /// When the doctor first no longer did.
        pub until: Option<String>,
        /// As it was then.
        #[serde(flatten)]
        pub finding: Finding,
    }

    /// Something that the recorder did.
    #[derive(serde::Deserialize)]
    pub struct TimedNote {
        /// When.
        pub time: String,
        /// What.
        pub text: String,
    }

    /// Why a recording ends.
    #[derive(Default, serde::Deserialize)]
    pub struct Ending {
        /// When it does.
        pub time: String,
        /// False if the recorder was told to stop, and the JVM ran on.
        pub jvm_ended: bool,
        /// The JVM's, if it exited and the kernel still told.
        pub exit_code: Option<i32>,
        /// The signal that ended it, such as `SIGKILL`.
        pub signal: Option<String>,
        /// Whether the kernel killed it for its cgroup's memory. Unknown where no cgroup could be read.
        pub killed_for_memory: Option<bool>,
    }

    /// What a recorder has done.
    pub struct Recorded {
        /// For how long.
        pub duration_seconds: f64,
        /// The samples of gauges that it took.
        pub samples: u64,
        /// What it wrote in all, some of which the ring may have overwritten.
        pub bytes: u64,
        /// Why it ended.
        pub ending: Ending,
    }

    /// What a recording covers, in seconds since 1970.
    #[derive(Copy, PartialEq)]
    pub struct Period {
        /// Its oldest entry.
        pub start: f64,
        /// Its newest.
        pub end: f64,
        /// The moment that readings are of.
        pub at: f64,
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.exit_code, &self.signal) {
            _ if !self.jvm_ended => f.write_str("the recorder was stopped, and the JVM ran on"),
            _ if self.killed_for_memory == Some(true) => {
                f.write_str("the kernel killed the JVM for its cgroup's memory")
            }
            (Some(code), _) => write!(f, "the JVM exited with code {code}"),
            (_, Some(signal)) => write!(f, "the JVM was ended by {signal}"),
            _ => f.write_str("the JVM ended, and only its parent was told how"),
        }
    }
}
