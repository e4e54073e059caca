//! Listing and writing classes.

use crate::frame::Scenario;

pub const SCENARIOS: &[Scenario] = &[];
