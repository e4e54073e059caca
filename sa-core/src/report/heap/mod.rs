//! The heap: its spaces, its objects, and what keeps them alive.

mod graph;
mod leaks;
mod objects;
mod rows;
mod spaces;

pub use {graph::*, leaks::*, objects::*, rows::Rows, spaces::*};
