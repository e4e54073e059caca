//! Turns the model, and reports, into answers. Nothing here knows which kind of target they came from.

pub mod classes;
pub mod doctor;
pub mod heap;
pub mod library;
pub mod pauses;
pub mod query;
pub mod threads;

pub use crate::base::text::is_of_the_jdk;
