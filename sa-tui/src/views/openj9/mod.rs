//! Views of JIT logs, and of what only OpenJ9 has.

mod jitlog;
mod jitlog_pair;
mod jitlog_parts;
pub mod memory;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[&jitlog::JitLog];
