//! What follows from a list of threads: who blocks whom, and which stacks are equal.

pub mod groups;
pub mod idle;
pub mod pools;
pub mod recorded;
pub mod suspended;
pub mod waits;
