//! Analyses of classes, loaders and counters.
