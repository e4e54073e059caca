//! The compilers: their threads and queues, their troubles, and the VM's logs of recent events.

pub mod allocations;
pub mod copies;
mod deoptimizations;
pub mod events;
pub mod inlining;
pub mod queue;
pub mod remaining;
pub mod status;
mod tiers;
mod verdict;
