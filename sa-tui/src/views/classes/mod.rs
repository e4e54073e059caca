//! Views of classes, loaders and counters.

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[];
