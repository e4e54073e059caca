//! The heap: its spaces, its objects, and what keeps them alive.

mod graph;
mod spaces;

pub use {graph::*, spaces::*};
