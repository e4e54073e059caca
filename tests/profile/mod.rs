//! The sampling profiler.

mod launch;
mod lost_samples;
mod samples;
