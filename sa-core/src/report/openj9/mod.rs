//! Reports on JIT logs, and on what only OpenJ9 has.

mod jitlog;
mod memory;

pub use {jitlog::*, memory::*};
