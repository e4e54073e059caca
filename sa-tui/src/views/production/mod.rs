//! Views that diagnose a JVM or capture it.

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[];
