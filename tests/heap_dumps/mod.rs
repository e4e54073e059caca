//! Heap dumps as targets.
