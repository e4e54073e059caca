//! The terminal UI, the command line and the output formats.

mod clhsdb;
mod command_line;
mod diff;
mod heap_and_threads;
mod hot_code;
pub mod pty;
mod redirections;
mod released;
mod schemas;
mod scripts;
mod tui;
