//! Reports on classes, loaders and counters.
