//! The facts that walkers need, by subsystem. An unknown JDK that lacks one loses only the views that use it.

pub mod classes;
pub mod heap;
pub mod jit;
pub mod meta;
pub mod threads;
pub mod vm;
