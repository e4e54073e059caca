//! Analyses of the heap.
