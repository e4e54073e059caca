//! Reports on JIT logs and OpenJ9.
