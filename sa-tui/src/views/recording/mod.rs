//! Making a recording, and the views of one as a whole.

mod compare;
mod condition;
pub mod gauges;
mod launch;
mod metrics;
mod record;
mod timeline;
mod triggers;

use crate::view::AnyView;

pub const VIEWS: &[&dyn AnyView] = &[&record::Record, &timeline::Timeline, &compare::DiffTimeline];
