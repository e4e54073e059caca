//! The collectors, and the ways to visit what they hold.
//!
//! A collector only lists spans ([`survey`]). Most can be parsed, and one walker serves them all ([`census`]); the others
//! are traced from the roots.

pub mod allowance;
pub mod barrier;
pub mod census;
pub mod classes;
mod contiguous;
pub mod estimate;
mod g1;
mod g1_bitmap;
pub mod image;
pub mod in_flight;
pub mod object_set;
pub mod references;
pub mod roots;
pub mod select;
pub mod shenandoah;
pub mod stale_loads;
pub mod survey;
pub mod tally;
mod tlab;
pub mod trace;
pub mod visit;
pub mod walk;
pub mod window;
pub mod workers;
pub mod z_barrier;
mod z_pages;
pub mod z_stacks;
