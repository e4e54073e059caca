//! Views of the process's memory, of collections, and of OpenJ9's memory.

mod gc;
mod nmt;
pub mod openj9;
mod resident;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[&resident::Memory, &gc::Gc, &nmt::Nmt];
