//! Answers about the heap's objects.

mod dominators;
mod expression;
pub mod graph;
pub mod histogram;
pub mod inspect;
pub mod objects;
pub mod paths;
pub mod retained;
pub mod spaces;
pub mod strings;
pub mod vm_struct;
pub mod whatis;
