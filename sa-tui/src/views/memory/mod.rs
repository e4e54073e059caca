//! Views of memory outside the heap, and of OpenJ9's.

mod nmt;
pub mod openj9;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[&nmt::Nmt];
