//! Reports on threads, their stacks and their locks.

mod diagnosis;
mod frame;
mod thread;

pub use diagnosis::*;
pub use frame::*;
pub use thread::*;
