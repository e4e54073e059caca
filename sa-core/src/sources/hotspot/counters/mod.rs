//! The VM's performance counters, and Graal's.

pub mod graal;
pub mod groups;
pub mod perfdata;
