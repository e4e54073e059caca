//! What a recorder takes down. Most entries are the reports of views, whose keys are promised anyway.

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::report::{
    Collection, CompileQueues, Diagnosis, Ending, Flags, GaugeSample, Heap, Histogram, Info, Jit, Pools,
    ResidentMemory, SampledFrame, Sampler, ThreadDump, TimedNote,
};
use crate::{Error, Result};

/// How to record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecordOptions {
    /// How long. By default, until the JVM ends or the budget is cancelled.
    pub duration: Option<Duration>,
    /// The time between two samples of the gauges, 1 s by default. All else keeps in step with it.
    pub interval: Duration,
    /// Samples for each second of CPU time, or 0 for no profile. By default about ten a second in all.
    pub frequency: Option<u32>,
    /// The size at which the oldest entries are overwritten, from 64 KiB to 4 GiB. The default is 256 MiB.
    pub max_size: u64,
    /// The age at which they are dropped.
    pub max_age: Option<Duration>,
    /// Somebody is watching: threads and findings are read more often, and nothing that only serves later is.
    pub is_watched: bool,
}

impl Default for RecordOptions {
    fn default() -> Self {
        let (interval, max_size) = (Duration::from_secs(1), 256 << 20);
        Self { duration: None, interval, frequency: None, max_size, max_age: None, is_watched: false }
    }
}

impl RecordOptions {
    /// Fails for a value that is out of range.
    pub fn check(&self) -> Result<()> {
        let fault = match self {
            _ if !(64 << 10..=4 << 30).contains(&self.max_size) => "the size must be from 64 KiB to 4 GiB",
            _ if !(10..=3_600_000).contains(&self.interval.as_millis()) => "the interval must be from 10 ms to an hour",
            _ if self.max_age.is_some_and(|age| age < self.interval * 10) => "the age must be ten intervals or more",
            _ => return Ok(()),
        };
        Err(Error::Unsupported(fault.to_owned()))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tick {
    pub gauges: GaugeSample,
    /// Those that have ended since the tick before.
    pub collections: Vec<Collection>,
    /// Whether the VM forgot some of them first.
    pub too_fast: bool,
}

/// The samples of a few seconds.
#[derive(Serialize, Deserialize)]
pub struct Sampled {
    pub frequency: u32,
    pub sampler: Sampler,
    pub omits_kernel_time: bool,
    pub samples: Vec<StackSample>,
}

#[derive(Serialize, Deserialize)]
pub struct StackSample {
    pub time: i64,
    pub weight: u32,
    pub thread: Arc<str>,
    pub module: Arc<str>,
    pub is_complete: bool,
    /// Innermost first.
    pub frames: Vec<SampledFrame>,
}

/// A report as it is stored. Times are milliseconds since 1970.
#[derive(Serialize, Deserialize)]
pub struct Entry<R = Report> {
    pub time: i64,
    pub warnings: Vec<String>,
    pub report: R,
}

pub trait Stored: DeserializeOwned + Send {
    /// At most eight bytes.
    const KIND: &str;
}

macro_rules! kinds {
    ($($kind:literal $variant:ident($report:ty),)*) => {
        #[derive(Serialize)]
        #[serde(untagged)]
        pub enum Report {
            $($variant(Box<$report>),)*
        }

        impl Report {
            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $kind,)*
                }
            }
        }

        $(impl Stored for $report {
            const KIND: &str = $kind;
        }

        impl From<$report> for Report {
            fn from(report: $report) -> Self {
                Self::$variant(report.into())
            }
        })*
    };
}

kinds! {
    "info" Info(Info),
    "flags" Flags(Flags),
    "gauges" Tick(Tick),
    "threads" Threads(ThreadDump),
    "pools" Pools(Pools),
    "memory" Memory(ResidentMemory),
    "heap" Heap(Heap),
    "queue" Queues(CompileQueues),
    "doctor" Diagnosis(Diagnosis),
    "jit" Jit(Jit),
    "histo" Histogram(Histogram),
    "profile" Sampled(Sampled),
    "note" Note(TimedNote),
    "ending" Ending(Ending),
}
