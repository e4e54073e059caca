//! Answers about the heap's objects.

pub mod histogram;
pub mod spaces;
