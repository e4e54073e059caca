//! Snapshots, large cores and start-up.

use crate::frame::Scenario;

pub const SCENARIOS: &[Scenario] = &[];
