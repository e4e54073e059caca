//! The heap: every collector and layout, objects, the graph and dumps.

mod collectors;
mod dumps;
mod graph;
mod gzipped;
mod handles;
pub(crate) mod leaks;
mod lookalikes;
mod objects;
mod queries;
mod tomcat;
mod value_objects;
mod visualvm;
pub mod zoo;
