//! Class files.
