//! Views that diagnose a JVM or capture it.

mod snapshot;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[&snapshot::Snapshot];
