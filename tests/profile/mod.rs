//! The sampling profiler.

mod lost_samples;
mod samples;
