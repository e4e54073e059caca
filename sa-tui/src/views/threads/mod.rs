//! Views of threads, stacks and locks.

mod activity;
mod diagnosis;
mod dump;
mod families;
mod frames;
mod jstack;
mod locks;
mod pools;
mod suspended;

pub use self::dump::thread_page;
pub use self::pools::UNBOUNDED;
use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[&dump::Threads, &pools::Pools, &suspended::Suspended];
