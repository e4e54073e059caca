//! A thread's stack.
//!
//! A stack is copied first and walked afterwards, so a thread stands still for one copy at most. [`Sample`] copies
//! one, a [`Walker`] finds its frames, and [`Values`] reads what they hold.

mod aarch64;
pub mod continuation;
pub mod copy;
pub mod frame_names;
pub mod libraries;
pub mod locals;
pub mod native_frames;
pub mod sample;
mod slot_kinds;
pub mod top;
pub mod values;
pub mod walk;

pub use self::copy::{Chunk, Stack};
pub use self::sample::Sample;
pub use self::values::Values;
pub use self::walk::{Activation, JavaFrame, RawFrame, Trace, Walker};
