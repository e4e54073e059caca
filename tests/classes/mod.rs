//! Classes, loaders, and the memory that they take.

mod class_files;
mod javap;
mod listing;
mod loaders;
mod memory;
