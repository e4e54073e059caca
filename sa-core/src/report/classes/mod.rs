//! Reports on classes, loaders and counters.

mod counters;
mod definition;
mod loaded;
mod method;

pub use {counters::*, definition::*, loaded::*, method::*};
