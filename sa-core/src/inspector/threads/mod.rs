//! Readings of threads and locks.
