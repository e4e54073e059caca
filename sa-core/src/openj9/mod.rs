//! OpenJ9, as far as its text output and its libraries show it. Nothing here reads its memory.

mod arguments;
mod process;
pub mod text;

pub use process::Process;
