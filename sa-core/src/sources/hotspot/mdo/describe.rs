//! Profiles as reports: each record beside its bytecode, with its classes named.

use std::cmp::Reverse;

use super::record::{CallTypes, Edge, Receivers};
use super::{Body, MethodData, Record, Traps, each_method, uncounted};
use crate::report::{MethodProfile, MethodProfiles, ProfileCase, ProfileSite, Receiver, SeenType, TrapCount};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Instruction, Klass, Method, Operand, find_methods};
use crate::{Addr, Result};

/// The methods that `pattern` names, or all that have a MethodData.
pub fn profiles(probe: &Probe<'_>, pattern: Option<&str>) -> Result<MethodProfiles> {
    let mut methods = Vec::new();
    if let Some(pattern) = pattern {
        for method in find_methods(probe, pattern)? {
            methods.extend(probe.row("method", method.0, || profile_of(probe, method, true))?);
        }
    } else {
        methods =
            each_method(probe, |method| method.profile(probe)?.map(|_| profile_of(probe, method, false)).transpose())?;
    }
    methods.sort_by_key(|profile| Reverse((profile.address.is_some(), profile.invocations)));
    Ok(MethodProfiles { methods })
}

pub fn profile_of(probe: &Probe<'_>, method: Method, with_sites: bool) -> Result<MethodProfile> {
    let (name, counts, data) = (method.name(probe)?, method.counts(probe)?, method.data(probe)?);
    let code = method.current_code(probe)?;
    let traps = data.as_ref().map_or(Ok(Vec::new()), |data| data.trap_counts(probe))?;
    let records = data.as_ref().filter(|_| with_sites).map_or(Ok(Vec::new()), |data| data.records(probe))?;
    let uncounted = uncounted(probe, method, &records)?;
    let described = |record: &Record| {
        let uncounted = record.total().and(uncounted.get(&record.bci).copied());
        Ok(ProfileSite { uncounted, ..site(probe, method, record, &traps)? })
    };
    Ok(MethodProfile {
        method: name.qualified.clone(),
        descriptor: name.descriptor.clone(),
        address: data.as_ref().map(|data| data.addr),
        size: data.as_ref().map(|data| data.bytes.len() as u64),
        invocations: counts.invocations,
        backedges: counts.backedges,
        throwouts: counts.throwouts,
        compile_id: code.as_ref().map(|code| code.id),
        level: code.as_ref().map(|code| code.level),
        decompiles: data.as_ref().map_or(0, MethodData::decompiles),
        overflow_recompiles: data.as_ref().map_or(0, |data| data.header(data.layout.overflow_recompiles)),
        overflow_traps: data.as_ref().map_or(0, MethodData::overflow_traps),
        sites: records.iter().map(described).collect::<Result<_>>()?,
        traps,
    })
}

fn site(probe: &Probe<'_>, method: Method, record: &Record, traps: &[TrapCount]) -> Result<ProfileSite> {
    let mut site = ProfileSite {
        bci: record.bci,
        kind: record.kind,
        offset: record.offset,
        total: record.total(),
        null_seen: record.null_seen,
        ..ProfileSite::default()
    };
    if let Some(state) = record.trap {
        site.trap = Some(Traps::of(probe)?.unfold(state, traps).join(" or "));
        site.recompiled = state.recompiled;
    }
    let has_bytecode = !matches!(record.body, Body::Modified(_) | Body::Parameters(_));
    let instruction = has_bytecode.then(|| method.instruction_at(probe, record.bci)).transpose()?;
    if let Some(instruction) = &instruction {
        site.line = method.line_at(probe, record.bci)?;
        site.bytecode = Some(match instruction.operand {
            Operand::Switch { .. } => instruction.mnemonic().to_owned(),
            _ => instruction.text(probe, method.pool(probe)?)?,
        });
    }
    match &record.body {
        Body::Bit => {}
        Body::Handler { entered } => site.handler_entered = Some(*entered),
        Body::Counter { count, types } => {
            site.count = Some((*count).into());
            add_types(probe, &mut site, types)?;
        }
        Body::Jump(edge) => (site.taken, site.displacement) = (Some(edge.count.into()), Some(edge.displacement)),
        Body::Branch { taken, not_taken } => {
            (site.taken, site.displacement) = (Some(taken.count.into()), Some(taken.displacement));
            site.not_taken = Some((*not_taken).into());
        }
        Body::Receivers { receivers, types } => {
            (site.count, site.failed) = (Some(receivers.others), receivers.failed.map(u64::from));
            (site.receivers, site.morphism) = (Some(receivers.named(probe)?), receivers.morphism());
            add_types(probe, &mut site, types)?;
        }
        Body::Ret { count, targets } => {
            site.count = Some((*count).into());
            site.cases = targets.iter().map(|(bci, edge)| case(None, Some(*bci), *edge)).collect();
        }
        Body::Switch(edges) => site.cases = switch_cases(instruction, edges),
        Body::Modified(masks) => site.modified.clone_from(masks),
        Body::Parameters(types) => add_types(probe, &mut site, types)?,
        Body::Speculation(root) => site.compiled_in = Some(root.name(probe)?.qualified.clone()),
    }
    Ok(site)
}

fn case(value: Option<i32>, target: Option<u32>, edge: Edge) -> ProfileCase {
    ProfileCase { value, target, count: edge.count.into(), displacement: edge.displacement }
}

fn switch_cases(instruction: Option<Instruction>, edges: &[Edge]) -> Vec<ProfileCase> {
    let Some(Operand::Switch { cases, default }) = instruction.map(|it| it.operand) else { return Vec::new() };
    let ways = std::iter::once((None, default)).chain(cases.into_iter().map(|(value, target)| (Some(value), target)));
    ways.zip(edges).map(|((value, target), edge)| case(value, Some(target), *edge)).collect()
}

fn add_types(probe: &Probe<'_>, site: &mut ProfileSite, types: &CallTypes) -> Result<()> {
    let seen = |slot, cell: u64| {
        // After a conflict the pointer is stale.
        let conflicting = cell & 2 != 0;
        let klass = Addr(cell & !3).non_null().filter(|_| !conflicting);
        let class = klass.map(|klass| Klass(klass).name(probe)).transpose()?;
        Ok(SeenType { slot, class, conflicting, null_seen: cell & 1 != 0 })
    };
    site.arguments = types.by_slot.iter().map(|(slot, cell)| seen(Some(*slot), *cell)).collect::<Result<_>>()?;
    site.returned = types.returned.map(|cell| seen(None, cell)).transpose()?;
    Ok(())
}

impl Receivers {
    pub fn named(&self, probe: &Probe<'_>) -> Result<Vec<Receiver>> {
        self.rows
            .iter()
            .map(|(klass, count)| Ok(Receiver { class: klass.name(probe)?, count: (*count).into() }))
            .collect()
    }
}
