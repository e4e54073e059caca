//! The terminal UI, the command line and the output formats.
