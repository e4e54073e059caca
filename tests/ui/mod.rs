//! The terminal UI, the command line and the output formats.

mod command_line;
mod diff;
mod pty;
mod schemas;
mod scripts;
mod tui;
