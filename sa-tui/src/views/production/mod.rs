//! Views that diagnose a JVM or capture it.

pub mod doctor;
mod profile;
mod snapshot;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[&doctor::Doctor, &profile::Profile, &snapshot::Snapshot];
