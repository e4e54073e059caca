//! The type database as a report.

use types_db::{Place, Proof, TypeDb};

use super::Probe;
use crate::base::pattern::Pattern;
use crate::report::{Inference, TypeCheck, TypeConstant, TypeField, Types, VmType};
use crate::{Addr, Result};

pub fn read(probe: &Probe<'_>, name: Option<&str>) -> Result<Types> {
    let debug_db = probe.vm.debug_db(probe.budget)?;
    let db = debug_db.unwrap_or(&probe.vm.db);
    if let Some(damage) = probe.vm.db.damage() {
        probe.warn("tables", format_args!("what JVMCI adds is missing in part: {damage}"));
    }
    let pattern = Pattern::new(name.unwrap_or("*"));
    let mut types: Vec<_> = db.types().filter(|(name, _)| pattern.matches(name)).map(describe).collect();
    types.sort_by(|a, b| a.name.cmp(&b.name));
    let constants = constants(db, &pattern);
    if types.is_empty() && constants.is_empty() {
        return Err(pattern.no_match("type", db.types().map(|(name, _)| name)));
    }
    Ok(Types { has_debug_info: debug_db.is_some(), types, constants, check: None })
}

/// Tries each subsystem, and holds the inferences against debug information where there is any.
pub fn check(probe: &Probe<'_>) -> Result<Types> {
    let (subsystems, debug_db) = (super::check::subsystems(probe)?, probe.vm.debug_db(probe.budget)?);
    let proofs = probe.vm.db.prove(debug_db.unwrap_or(&probe.vm.db));
    for Proof { name, inferred, actual } in &proofs {
        if let Some(actual) = actual.filter(|actual| actual != inferred) {
            probe.warn("inference", format_args!("{name} is inferred as {inferred}, and is {actual}"));
        }
    }
    let inferences = proofs.into_iter().map(|Proof { name, inferred, actual }| Inference { name, inferred, actual });
    let check = TypeCheck { untested: probe.vm.untested(), subsystems, inferences: inferences.collect() };
    Ok(Types { has_debug_info: debug_db.is_some(), types: Vec::new(), constants: Vec::new(), check: Some(check) })
}

fn describe((name, info): (&str, &types_db::TypeInfo)) -> VmType {
    let field = |field: &types_db::FieldInfo| {
        let (offset, address) = match field.place {
            Place::Offset(offset) => (Some(offset), None),
            Place::Static(address) => (None, Some(Addr(address))),
        };
        let source = field.source.name().to_owned();
        TypeField { name: field.name.clone(), type_name: field.type_name.clone(), offset, address, source }
    };
    let mut fields: Vec<_> = info.fields.iter().map(field).collect();
    fields.sort_by_key(|field| field.offset.unwrap_or(u64::MAX));
    let source = info.source.name().to_owned();
    VmType { name: name.to_owned(), size: info.size, superclass: info.superclass.clone(), source, fields }
}

fn constants(db: &TypeDb, pattern: &Pattern) -> Vec<TypeConstant> {
    let is_wanted =
        |name: &str| pattern.matches(name) || name.rsplit_once("::").is_some_and(|it| pattern.matches(it.0));
    let mut constants: Vec<_> = db
        .constants()
        .filter(|(name, _)| is_wanted(name))
        .map(|(name, it)| TypeConstant { name: name.to_owned(), value: it.value, source: it.source.name().to_owned() })
        .collect();
    constants.sort_by(|a, b| a.name.cmp(&b.name));
    constants
}
