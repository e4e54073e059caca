//! The JIT logs of both VMs.

mod hotspot;
mod openj9;
