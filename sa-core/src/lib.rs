//! Reads a running HotSpot JVM, or its core dump, from outside.
//!
//! Open a target with [`Inspector`], and ask it for a [`report`]. No JDK, agent or attach mechanism is involved, so the
//! JVM may be hung, stopped or dead. Its memory is never written, and most readings do not stop it.
//!
//! ```no_run
//! use sa_core::{Budget, Inspector, OpenOptions};
//!
//! let jvm = Inspector::attach(4242, &OpenOptions::default())?;
//! let reading = jvm.flags(&Budget::default())?;
//! for flag in reading.report.flags.iter().filter(|flag| flag.origin != "default") {
//!     println!("{} = {}", flag.name, flag.value);
//! }
//! // Warnings name whatever could not be read.
//! assert!(reading.warnings.is_empty());
//! # Ok::<(), sa_core::Error>(())
//! ```
//!
//! # Readings
//!
//! Each method of [`Inspector`] makes one [`Reading`]: a report that owns its data and serialises to the JSON that `rsa`
//! prints, the warnings that make it partial, and how long the JVM stood still. An [`Error`] means no report at all.
//! Text in a report comes from the target, so escape it before it reaches a terminal or a page.
//!
//! | to learn about | ask |
//! |---|---|
//! | what is wrong | [`Inspector::diagnose`] |
//! | threads and locks | [`Inspector::threads`] |
//! | memory | [`Inspector::histogram`], [`Inspector::retained`], [`Inspector::path`], [`Inspector::hprof`] |
//! | speed | [`Inspector::sample`], [`Inspector::jit`], [`Inspector::sites`], [`Inspector::disassemble`] |
//! | the past | [`Inspector::record`], [`Inspector::timeline`], [`Inspector::at`] |
//! | classes | [`Inspector::classes`], [`Inspector::loaders`], [`Inspector::write_classes`] |
//!
//! # Files
//!
//! A core or a snapshot answers as the process did, but for what measures over time. A heap dump or a thread dump
//! answers what it can, and [`Inspector::views`] says what that is.
//!
//! ```no_run
//! use std::path::Path;
//! use sa_core::{Budget, Inspector, OpenOptions};
//!
//! let mut options = OpenOptions::default();
//! options.sysroot = Some("/opt/copy-of-the-jdk".into());
//! let (core, budget) = (Inspector::open(Path::new("core.4242.zst"), &options)?, Budget::default());
//! core.snapshot(Path::new("crash.rsa"), true, &budget)?; // opens anywhere, with no JDK
//! # Ok::<(), sa_core::Error>(())
//! ```
//!
//! # Limits and cancelling
//!
//! A [`Budget`] bounds the pause. Its clones share progress and cancellation, and an [`Inspector`] can be shared by
//! threads.
//!
//! ```no_run
//! use std::time::Duration;
//! use sa_core::{Budget, Error, Inspector, OpenOptions};
//!
//! let jvm = Inspector::attach(4242, &OpenOptions::default())?;
//! let budget = Budget::default().with_max_pause(Duration::from_millis(200));
//! let watchdog = budget.clone();
//! std::thread::spawn(move || {
//!     std::thread::sleep(Duration::from_secs(10));
//!     watchdog.cancel();
//! });
//! match jvm.histogram(true, &budget) {
//!     Ok(reading) => println!("{} classes have live objects", reading.report.classes.len()),
//!     Err(Error::Cancelled | Error::PauseExpired) => println!("too slow; the JVM runs on"),
//!     Err(error) => return Err(error),
//! }
//! # Ok::<(), sa_core::Error>(())
//! ```
//!
//! The crate's `examples` folder has whole programs: `blocked_threads`, `hot_methods` and `heap_dump`.

#![deny(missing_docs, unsafe_code)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]

mod analysis;
mod base;
mod export;
mod inspector;
mod model;
#[allow(unsafe_code)]
mod process;
mod profiler;
pub mod report;
mod sources;

pub use crate::base::addr::Addr;
pub use crate::base::budget::{Budget, Progress};
pub use crate::base::error::{Absence, Error, Result};
pub use crate::base::host::PrivateFile;
pub use crate::inspector::*;
pub use crate::profiler::SampleOptions;
pub use crate::report::Reading;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
