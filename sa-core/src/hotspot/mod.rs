//! Walkers of HotSpot's structures. They take a [`Probe`], and use copyable handles such as `Klass` and `Oop`.

pub mod capture;
pub mod check;
pub mod classes;
pub mod clock;
pub mod code;
pub mod collections;
pub mod compiler;
pub mod discover;
pub mod flags;
pub mod gc;
pub mod info;
pub mod libjvm;
pub mod mdo;
pub mod meta;
pub mod native_libraries;
pub mod oop;
pub mod perfdata;
mod probe;
pub mod properties;
pub mod stack;
pub mod thread_list;
pub mod types;
mod vm;

pub use probe::Probe;
pub use vm::Vm;
