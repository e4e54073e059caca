//! The heap: its spaces, its objects, and what keeps them alive.

mod graph;
mod objects;
mod rows;
mod spaces;

pub use {graph::*, objects::*, rows::Rows, spaces::*};
