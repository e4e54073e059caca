//! The ways to visit a heap's objects.
//!
//! The spans of most collectors can be parsed, and one walker serves them all ([`census`]). The others are traced from
//! the roots.

pub mod census;
pub mod class_counts;
pub mod classes;
pub mod copy;
pub mod estimate;
mod graph;
pub mod image;
mod race;
mod reader;
pub mod references;
pub mod roots;
pub mod select;
pub mod starts;
mod texts;
pub mod trace;
pub mod visit;
pub mod walk;
pub mod window;
