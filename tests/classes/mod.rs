//! Classes, loaders and counters.
