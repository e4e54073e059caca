//! Reports on classes, loaders and counters.

mod definition;
mod loaded;
mod method;

pub use {definition::*, loaded::*, method::*};
