//! Answers about the heap's objects.

mod dominators;
mod expression;
pub mod histogram;
pub mod inspect;
pub mod kept;
pub mod objects;
pub mod paths;
pub mod retained;
pub mod strings;
