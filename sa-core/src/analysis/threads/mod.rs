//! Analyses of threads and locks.
