//! Reports on threads, their stacks and their locks.

mod diagnosis;
mod frame;
mod pools;
mod thread;

pub use self::pools::*;
pub use diagnosis::*;
pub use frame::*;
pub use thread::*;
