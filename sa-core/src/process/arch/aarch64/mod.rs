//! AArch64 instructions.

mod decode;
mod sequence;
mod word;

pub use decode::decode;
pub use word::{Flow, Word};
