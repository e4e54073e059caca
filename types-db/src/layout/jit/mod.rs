//! The code cache, profiles and compilers.

mod code;
mod compiler;
mod profile;

pub use code::*;
pub use compiler::*;
pub use profile::*;
