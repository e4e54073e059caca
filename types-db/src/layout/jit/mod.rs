//! The code cache, profiles and compilers.

mod code;
mod compiler;
mod profile;
mod uncounted;

pub use code::*;
pub use compiler::*;
pub use profile::*;
pub use uncounted::*;
