//! Classes, loaders and counters.

mod class_files;
mod counter_kinds;
mod counters;
mod graal;
mod javap;
mod listing;
mod loaders;
mod memory;
mod truffle;
