//! What a reading returns. Reports own their data, know no offsets, and serialise to the JSON that `rsa` prints.

/// Declares report structures: serialisable, with a schema, and free to gain fields.
macro_rules! report {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
        #[non_exhaustive]
        $item
    )*};
}

/// Declares an enum of the reports whose values are written as words.
macro_rules! worded {
    ($($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[non_exhaustive]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant,)* }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $word,)* })
            }
        }
    )*};
}

mod classes;
mod doctor;
mod heap;
mod jit;
mod memory;
mod profile;
mod recording;
mod threads;
mod vm;
mod words;

pub use self::classes::*;
pub use self::doctor::*;
pub use self::heap::*;
pub use self::jit::*;
pub use self::memory::*;
pub use self::profile::*;
pub use self::recording::*;
pub use self::threads::*;
pub use self::vm::*;

report! {
    /// A report, with what is missing from it and what it cost the target.
    pub struct Reading<T> {
        /// What was read.
        #[serde(flatten)]
        pub report: T,
        /// What could not be read. If there are any, the report is partial.
        pub warnings: Vec<String>,
        /// How long threads of a live JVM stood still, in all. Absent for a file.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub pause_ms: Option<f64>,
        /// From a recording: when it was read, in RFC 3339.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub recorded_at: Option<String>,
    }
}

impl<T> Reading<T> {
    /// A reading that was put together from others.
    pub fn new(report: T, warnings: Vec<String>, pause_ms: Option<f64>) -> Self {
        Self { report, warnings, pause_ms, recorded_at: None }
    }

    /// The same reading, with its report converted.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Reading<U> {
        let Self { report, warnings, pause_ms, recorded_at } = self;
        Reading { report: convert(report), warnings, pause_ms, recorded_at }
    }
}
