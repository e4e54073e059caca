//! The calls that no optimised code has inlined, from the tree of every compilation in use.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::inlining;
use crate::Result;
use crate::report::{CallFate, CodeState, RemainingCall, RemainingCalls};
use crate::sources::hotspot::Probe;

pub fn read(probe: &Probe<'_>) -> Result<RemainingCalls> {
    let (mut nmethods, mut by_site) = (probe.nmethods()?, BTreeMap::new());
    nmethods.retain(|it| it.state == CodeState::InUse && it.level == 4);
    probe.budget.begin("Reading compilations", nmethods.len() as u64);
    for nmethod in nmethods {
        probe.budget.advance(1)?;
        let is_gone = || Ok(!nmethod.is_current(probe)?);
        let Some(tree) = probe.row_unless_gone("nmethod", nmethod.id, is_gone, || inlining::read(probe, &nmethod))?
        else {
            continue;
        };
        let mut callers = Vec::from_iter(tree.nmethod.method);
        for call in tree.calls {
            callers.truncate(call.depth as usize);
            let Some(caller) = callers.last().cloned() else { continue };
            callers.push(call.method.clone());
            if call.fate == CallFate::Called && call.count != Some(0) {
                let site = (caller.clone(), call.bci, call.method.clone());
                by_site.insert(site, RemainingCall { caller, compile_id: nmethod.id, callee_samples: None, call });
            }
        }
    }
    let mut calls: Vec<_> = by_site.into_values().collect();
    calls.sort_by_key(|it| Reverse(it.call.count));
    Ok(RemainingCalls { samples: None, calls })
}
