//! The front end of `rsa`: its command line, scripts and terminal UI.
//!
//! This crate is the binary's implementation, and its modules are not a stable API. Programs that read JVMs should use
//! `sa-core`.

mod cli;
mod completion;
mod demo;
mod diff;
mod grammar;
mod memory;
mod request;
mod target;
mod tui;

#[doc(hidden)]
pub mod command;
#[doc(hidden)]
pub mod context;
#[doc(hidden)]
pub mod doc;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod render;
#[doc(hidden)]
pub mod view;
#[doc(hidden)]
pub mod views;

#[doc(hidden)]
pub use cli::parse_script;
pub use cli::run;
#[doc(hidden)]
pub use memory::Metered;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
