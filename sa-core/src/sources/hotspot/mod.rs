//! Walkers of HotSpot's structures. They take a [`Probe`], and use copyable handles such as `Klass` and `Method`.

pub mod capture;
pub mod check;
pub mod classes;
pub mod clock;
pub mod code;
pub mod collectors;
pub mod compiler;
pub mod counters;
pub mod discover;
mod evidence;
pub mod flags;
pub mod heap;
pub mod info;
pub mod libjvm;
pub mod mdo;
pub mod memory;
mod memos;
pub mod meta;
pub mod monitor;
pub mod native_libraries;
pub mod oop;
mod probe;
pub mod samples;
mod source;
pub mod stack;
pub mod threads;
pub mod truffle;
pub mod types;
mod vm;
pub mod vm_struct;
pub mod whatis;

pub use self::discover::is_still_starting;
pub use probe::Probe;
pub use vm::Vm;
