//! Real JVMs, their cores, the JDK's tools and `rsa`, for the tests and the benchmark.
//!
//! ```ignore
//! use crate::support::*;
//!
//! fn stacks_name_main(jdk: &Jdk) {
//!     let jvm = jdk.fixture("Idle").flags("-Xint").start(); // fixtures/java/Idle.java, once it says "ready"
//!     assert_eq!(jvm.ask("echo hello"), "hello");
//!     let expected = jvm.jcmd("Thread.print");
//!     jvm.live_then_core(|target| {
//!         let report = target.json("threads --native"); // asserts exit code 0
//!         let main = report["threads"].row("name", "main");
//!         target.rsa("mdo 'No::such'").run().exits(1).complains("No::such");
//!     });
//! }
//! on_each_jdk!(stacks_name_main); // stacks_name_main::jdk8, ::jdk11, …, ::other_jdks
//! ```
//!
//! - [`on_each_jdk!`] and [`on_one_jdk!`] turn functions into tests. `cargo test --test e2e jdk17` runs one release.
//! - A fixture is one Java file that ends its `main` with `Fixture.serve(…)`; see `fixtures/java/Fixture.java`.
//!   Each JDK compiles it for itself, so it keeps to the Java of the oldest release that runs it.
//! - [`Jdk::application`] is a real program under load. [`Shared`] lets several tests use one JVM or core.
//! - A test that lacks an optional tool calls [`skip`] and returns, which fails under `CI=true`.
//! - Wait with [`wait_until`], [`Jvm::wait_for`] or [`Jvm::settle`], never for a fixed time.
//! - Every process started here ends with its handle, and with the test process however that ends.

// The tests and the benchmark each use a part.
#![allow(dead_code, unused_imports, unused_macros)]

#[macro_use]
mod matrix;

mod compile;
mod cores;
mod jdk;
mod json;
mod jvm;
mod launch;
mod optional;
mod oracles;
mod process;
mod recordings;
mod rsa;
mod samples;
mod scratch;
mod seeded;
mod waiting;

pub use compile::{c_library, c_program, fixtures_dir};
pub use cores::{Core, kernel_cores_available};
pub use jdk::{Jdk, RELEASES};
pub use json::{Json, hex, json_lines};
pub use jvm::Jvm;
pub use launch::Launch;
pub use matrix::{Shared, run_on_other_jdks, run_on_release};
pub use nix::sys::signal::Signal;
pub use optional::{debian_jars, has_perf_events, is_root, note, program, skip};
pub use process::{Outcome, Run, Running, spawn};
pub use recordings::RecordedEntry;
pub use rsa::{RSA, Target, binary_under_test, rsa};
pub use samples::{json_of, openj9_fixture, real_samples, respellings, samples, with_file};
pub use scratch::scratch_dir;
pub use seeded::Seeded;
pub use serde_json::Value;
pub use waiting::{PATIENCE, wait_for_some, wait_until};

/// Splits a command line as a shell would.
fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap_or_else(|| panic!("unbalanced quotes in: {line}"))
}
