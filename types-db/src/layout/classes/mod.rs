//! The parts of a class that only a listing or a class file needs, and the VM's accounts of its own memory.

pub mod bytecode;
pub mod cds;
pub mod counters;
pub mod definition;
pub mod metaspace;
