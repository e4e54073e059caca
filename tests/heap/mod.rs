//! The heap: every collector and layout, objects, the graph and dumps.

mod collectors;
mod zoo;
