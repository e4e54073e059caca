//! Threads, frames and locks.
