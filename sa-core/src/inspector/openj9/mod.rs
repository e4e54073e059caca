//! Readings of JIT logs and OpenJ9.
