//! Finds the code that an `ID|METHOD|ADDR` argument names.

use std::cmp::Reverse;
use std::rc::Rc;

use super::{Blob, NMethod, Span};
use crate::report::{CodeState, CompiledMethod};
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

pub struct Selected {
    pub blob: Rc<Blob>,
    /// All of the blob's code, or one routine in it.
    pub code: Span,
    /// The other nmethods that fit, best first.
    pub others: Vec<Rc<NMethod>>,
}

impl Selected {
    fn whole(blob: Rc<Blob>) -> Self {
        Self { code: blob.code, blob, others: Vec::new() }
    }

    /// Code in use comes before retired code, then by tier, whole methods before loops, and the newest first.
    pub fn best_of(mut nmethods: Vec<Rc<NMethod>>) -> Option<Self> {
        nmethods.sort_by_key(|it| Reverse((it.state == CodeState::InUse, it.level, it.osr_bci.is_none(), it.id)));
        let (best, others) = nmethods.split_first()?;
        Some(Self { others: others.to_vec(), ..Self::whole(best.blob.clone()) })
    }

    pub fn other_summaries(&self, probe: &Probe<'_>) -> Result<Vec<CompiledMethod>> {
        self.others.iter().filter_map(|it| probe.row("nmethod", it.id, || it.summary(probe)).transpose()).collect()
    }
}

pub fn select(probe: &Probe<'_>, typed: &str) -> Result<Selected> {
    let typed = typed.trim();
    if let Some(Ok(addr)) = typed.to_lowercase().starts_with("0x").then(|| typed.parse()) {
        return by_address(probe, addr);
    }
    if let Ok(id) = typed.parse::<u64>() {
        let found = probe.nmethods()?.into_iter().find(|nmethod| u64::from(nmethod.id) == id);
        let gone = || Error::NoMatch(format!("no nmethod has the id {id}; it may have been freed (see `nmethods`)"));
        return Ok(Selected::whole(found.ok_or_else(gone)?.blob.clone()));
    }
    if let Some(selected) = by_stub_name(probe, typed)? {
        return Ok(selected);
    }
    Selected::best_of(probe.nmethods_of(typed)?).ok_or_else(|| {
        Error::NoMatch(format!("{typed} is not compiled, or only inlined in other methods (see `inlined`)"))
    })
}

fn by_address(probe: &Probe<'_>, addr: Addr) -> Result<Selected> {
    let outside = || Error::NoMatch(format!("{addr} is in no blob of the code cache; `whatis` says what it is"));
    let whole = Selected::whole(probe.blob_at(addr)?.ok_or_else(outside)?);
    let routine = if whole.blob.is_nmethod() { None } else { probe.routine_at(addr)? };
    Ok(Selected { code: routine.map_or(whole.code, |routine| routine.code), ..whole })
}

/// `call_stub` is named `Stub Generator call_stub_stub` in JDK 26, and `call_stub_stub (stub gen)` later. Either will do.
fn is_called(name: &str, typed: &str) -> bool {
    let short = ["_stub (", "_blob ("].into_iter().find_map(|suffix| Some(name.rsplit_once(suffix)?.0));
    let short = short.or_else(|| name.strip_prefix("Stub Generator ")?.strip_suffix("_stub"));
    short.into_iter().chain([name]).any(|name| name.eq_ignore_ascii_case(typed))
}

fn by_stub_name(probe: &Probe<'_>, typed: &str) -> Result<Option<Selected>> {
    let codelets = probe.row("the interpreter's", "codelets", || probe.codelets())?.unwrap_or_default();
    let stubs = probe.row("the VM's", "stubs", || probe.stub_routines())?.unwrap_or_default();
    let routines = codelets.iter().map(|it| (&it.name, it.code)).chain(stubs.iter().map(|it| (&it.name, it.code)));
    if let Some((_, code)) = routines.into_iter().find(|(name, _)| is_called(name, typed)) {
        return by_address(probe, code.start).map(Some);
    }
    if typed.contains("::") && !typed.contains(' ') {
        return Ok(None);
    }
    let is_named = |blob: &Rc<Blob>| !blob.is_nmethod() && is_called(&blob.name, typed);
    Ok(probe.each_blob(|blob, _| Ok(is_named(blob).then(|| blob.clone())))?.into_iter().next().map(Selected::whole))
}
