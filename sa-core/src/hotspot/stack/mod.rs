//! Threads and their stacks.
//!
//! A stack is copied first and walked afterwards, so a thread stands still for one copy at most. [`Sample`] copies
//! one, a [`Walker`] finds its frames, and [`Values`] reads what they hold. [`dump`] does that for every thread.

mod aarch64;
mod continuation;
mod copy;
mod crash;
mod describe;
mod dump;
mod frame_names;
mod gather;
mod libraries;
mod locals;
mod monitor;
mod native_frames;
mod other_threads;
mod owners;
mod safepoint;
mod sample;
mod sleepers;
mod slot_kinds;
mod standing;
mod thread;
mod thread_object;
mod top;
mod unmounted;
mod values;
mod walk;

pub use {
    copy::{Chunk, Stack},
    dump::{counts, dump},
    sample::Sample,
    standing::headers,
    thread::{Anchor, JavaThread},
    values::Values,
    walk::{Activation, JavaFrame, RawFrame, Trace, Walker},
};
