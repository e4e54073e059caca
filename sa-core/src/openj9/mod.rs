//! OpenJ9, as far as its text output and its libraries show it. Nothing here reads its memory.

pub mod text;
