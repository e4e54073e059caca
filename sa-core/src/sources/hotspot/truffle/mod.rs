//! What the heap says of a Truffle interpreter.

mod guests;
mod legend;
pub mod specializations;
mod statistics;
