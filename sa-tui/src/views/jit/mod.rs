//! Views of the compilers, their profiles and their code.

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[];
