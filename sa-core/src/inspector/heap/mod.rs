//! Readings of the heap.
