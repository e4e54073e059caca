//! Views of the heap and its objects.

mod histo;
mod spaces;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[&spaces::Heap, &histo::Histo];
