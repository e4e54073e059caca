//! The heap: every collector and layout, objects, the graph and dumps.

mod collectors;
mod dumps;
mod graph;
mod gzipped;
mod handles;
mod lookalikes;
mod objects;
mod visualvm;
mod zoo;
