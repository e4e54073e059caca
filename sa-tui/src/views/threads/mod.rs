//! Views of threads, stacks and locks.

mod activity;
mod diagnosis;
mod dump;
mod frames;
mod jstack;
mod locks;
mod pools;
mod suspended;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[&dump::Threads, &pools::Pools, &suspended::Suspended];
