//! Uncommon traps: their names, and what a profile remembers of them (`runtime/deoptimization.hpp`).

use std::sync::Arc;

use types_db::layout::jit::TrapNames;

use super::MethodData;
use super::record::TrapState;
use crate::report::TrapCount;
use crate::sources::hotspot::Probe;
use crate::{Addr, Result};

/// A record has room for few reasons, so the second of each pair is stored as the first.
const FOLDED: [(&str, &str); 6] = [
    ("null_check", "div0_check"),
    ("null_check", "speculate_null_check"),
    ("null_assert", "speculate_null_assert"),
    ("class_check", "speculate_class_check"),
    ("range_check", "unstable_fused_if"),
    ("intrinsic", "unstable_if"),
];

pub struct Traps(TrapNames);

impl Traps {
    pub fn of(probe: &Probe<'_>) -> Result<Arc<Self>> {
        probe.vm.constant(|| {
            let mut names = TrapNames::clone(&*probe.layout()?);
            for reason in 0..names.reason_limit {
                if let (Some(table), false) = (names.reason_table, names.reasons.contains_key(&reason)) {
                    let name = probe.pointer(Addr(table.address).index(reason.into(), 8))?;
                    names.reasons.insert(reason, probe.c_string(name)?);
                }
            }
            Ok(Self(names))
        })
    }

    pub fn reason_limit(&self) -> u32 {
        self.0.reason_limit
    }

    pub fn reason(&self, number: u32) -> String {
        self.0.reasons.get(&number).cloned().unwrap_or_else(|| format!("reason{number}"))
    }

    /// The reason and the action that compiled code asks for.
    pub fn request(&self, request: i32) -> (String, String) {
        // Otherwise it is the pool index of a class that was not loaded.
        let Ok(bits) = u32::try_from(!request) else { return ("unloaded".into(), "reinterpret".into()) };
        let action = self.0.actions.get(&(bits & 7)).cloned().unwrap_or_else(|| format!("action{}", bits & 7));
        (self.reason(bits >> 3 & 31), action)
    }

    /// The reasons that a record's state can stand for, narrowed by the method's own counts.
    pub fn unfold(&self, state: TrapState, counts: &[TrapCount]) -> Vec<String> {
        let Some(stored) = state.reason.map(|reason| self.reason(reason)) else { return vec!["many".into()] };
        let fits = |reason: &&String| **reason == stored || FOLDED.contains(&(&stored, reason));
        let reasons: Vec<_> = counts.iter().map(|it| &it.reason).filter(fits).cloned().collect();
        if reasons.is_empty() { vec![stored] } else { reasons }
    }
}

impl MethodData {
    /// Each count stops at 255.
    pub fn trap_counts(&self, probe: &Probe<'_>) -> Result<Vec<TrapCount>> {
        let (start, length) = (self.layout.trap_counts.offset as usize, self.layout.counted_reasons.0.clamp(0, 64));
        let counts = self.bytes.iter().skip(start).take(length as usize).zip(0..).filter(|(count, _)| **count > 0);
        let named = |(count, reason): (&u8, u32)| {
            Ok(TrapCount { reason: Traps::of(probe)?.reason(reason), count: (*count).into() })
        };
        counts.map(named).collect()
    }
}
