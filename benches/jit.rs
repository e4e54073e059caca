//! Profiles, compiled code and sampling.

use crate::frame::Scenario;

pub const SCENARIOS: &[Scenario] = &[];
