//! Where a method is inlined, by the scopes of every nmethod whose table of metadata names it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::Result;
use crate::report::{CodeState, InlinedCopies, InlinedCopy};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::code::{DebugInfo, NMethod};
use crate::sources::hotspot::meta::{Method, find_methods};

pub fn read(probe: &Probe<'_>, pattern: &str) -> Result<InlinedCopies> {
    let wanted: BTreeSet<_> = find_methods(probe, pattern)?.into_iter().map(|method| method.0).collect();
    let (mut nmethods, mut copies) = (probe.nmethods()?, Vec::new());
    nmethods.retain(|it| it.state != CodeState::Dead && it.level > 0);
    nmethods.sort_by_key(|it| Reverse((it.state == CodeState::InUse, it.level, it.id)));
    for nmethod in nmethods {
        let held = || {
            let table = nmethod.sections(probe)?.metadata;
            let is_named = probe.pointers(table.start, table.len() / 8)?.iter().any(|it| wanted.contains(it));
            if is_named { copies_in(probe, &nmethod, |method| wanted.contains(&method.0)) } else { Ok(Vec::new()) }
        };
        copies.extend(probe.row("nmethod", nmethod.id, held)?.unwrap_or_default());
    }
    Ok(InlinedCopies { copies })
}

fn copies_in(probe: &Probe<'_>, nmethod: &NMethod, is_wanted: impl Fn(Method) -> bool) -> Result<Vec<InlinedCopy>> {
    let (debug, mut seen, mut copies) = (DebugInfo::read(probe, nmethod)?, BTreeSet::new(), Vec::new());
    for desc in &debug.pcs {
        let scopes = debug.scopes(probe, *desc)?;
        for (depth, scope) in scopes.iter().enumerate().filter(|(_, scope)| is_wanted(scope.method)) {
            let callers = || scopes.iter().skip(depth + 1);
            let path: Vec<_> = callers().map(|it| (it.method.0, it.bci)).collect();
            if !path.is_empty() && seen.insert((scope.method.0, path)) {
                copies.push(InlinedCopy {
                    method: scope.method.name(probe)?.qualified.clone(),
                    nmethod: nmethod.summary(probe)?,
                    callers: callers().map(|it| it.method.scope_at(probe, it.bci)).collect::<Result<_>>()?,
                });
            }
        }
    }
    Ok(copies)
}
