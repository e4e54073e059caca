//! Histograms, heap dumps and the object graph.

use crate::frame::Scenario;

pub const SCENARIOS: &[Scenario] = &[];
