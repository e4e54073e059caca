//! Reports on the heap.
