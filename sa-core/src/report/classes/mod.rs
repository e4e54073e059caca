//! Reports on classes, loaders and counters.

mod counters;
mod definition;
mod loaded;
mod method;
mod truffle;

pub use {counters::*, definition::*, loaded::*, method::*, truffle::*};
