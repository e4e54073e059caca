//! Readings of classes, loaders and counters.
