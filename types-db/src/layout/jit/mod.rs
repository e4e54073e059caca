//! The code cache, profiles and compilers.

mod code;

pub use code::*;
