//! What differs between the collectors: where their objects lie, how references are read, and when objects move.
//!
//! A collector only lists spans of objects ([`survey`]). What visits those is in [`heap`](super::heap).

pub mod activity;
pub mod barrier;
mod contiguous;
pub mod epoch;
mod g1;
pub mod g1_bitmap;
pub mod history;
pub mod in_flight;
pub mod shenandoah;
pub mod spaces;
pub mod stale_loads;
pub mod survey;
mod tlab;
pub mod watch;
pub mod z_barrier;
mod z_pages;
pub mod z_stacks;
