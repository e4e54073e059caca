//! Answers about the heap's objects.

mod branches;
mod containers;
mod dominators;
pub mod expression;
pub mod histogram;
pub mod holders;
pub mod inspect;
pub mod kept;
pub mod native_owners;
pub mod objects;
mod owners;
pub mod paths;
pub mod retained;
pub mod stale;
pub mod strings;
pub mod suspects;
pub mod tree;
pub mod waste;
mod ways;
