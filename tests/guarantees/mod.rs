//! What holds for every view: targets of each kind, bad input, and doing the JVM no harm.

mod bad_input;
mod busy;
pub(crate) mod catalogue;
mod cut_lists;
mod damage;
mod damaged_cores;
mod disturbance;
mod every_view;
mod harmless;
mod harness;
mod limits;
mod memory_cap;
mod signal_storm;
mod soak;
