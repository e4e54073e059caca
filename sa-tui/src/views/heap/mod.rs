//! Views of the heap and its objects.

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[];
