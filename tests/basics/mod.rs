//! What holds for every view: targets of each kind, bad input, and doing the JVM no harm.

mod bad_input;
pub(crate) mod catalogue;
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
mod type_check;
mod vm_views;
