//! Thread dumps.

use crate::frame::Scenario;

pub const SCENARIOS: &[Scenario] = &[];
