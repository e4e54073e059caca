//! The VM as a whole: its flags, properties, types and counters.

mod counter_kinds;
mod counters;
pub mod graal;
mod type_check;
pub mod views;
