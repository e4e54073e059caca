//! Views of threads, stacks and locks.

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[];
