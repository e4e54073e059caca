//! What the heap says of a Truffle interpreter.

mod legend;
pub mod specializations;
mod statistics;
