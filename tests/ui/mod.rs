//! The terminal UI, the command line and the output formats.

mod clhsdb;
mod command_line;
mod diff;
mod heap_and_threads;
mod hot_code;
mod pty;
mod redirections;
mod schemas;
mod scripts;
mod tui;
