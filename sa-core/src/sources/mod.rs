//! Each kind of target, turned into the model and into reports. No source knows another.

pub mod hotspot;
pub mod hprof;
pub mod jitlog;
pub mod openj9;
pub mod recording;
mod source;
pub mod thread_dump;

pub use self::source::{HeapWork, Offer, Source, Span};
