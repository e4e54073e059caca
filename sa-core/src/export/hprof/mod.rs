//! HPROF heap dumps.
