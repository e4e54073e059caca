//! The objects and classes that compiled code holds as constants (`code/nmethod.hpp`).

use super::{NMethod, Relocation, RelocationKind};
use crate::model::Object;
use crate::report::{CodeState, Syntax};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::Klass;
use crate::sources::hotspot::oop::ObjectFormat;
use crate::{Addr, Result};

const LONGEST_STRING: u64 = 60;
const LONGEST_INSTRUCTIONS: u64 = 16;

impl NMethod {
    /// `held` is the constant in the instruction, or the word of the constants, that the relocation marks.
    fn relocated_oop(&self, probe: &Probe<'_>, relocation: &Relocation, held: u64) -> Result<Option<Object>> {
        match relocation.index {
            0 if relocation.is_narrow => probe.resolve_narrow(held as u32),
            0 => probe.resolve_from_stack(held),
            index => probe.resolve_from_stack(probe.u64(self.sections(probe)?.oop_slot(index)?)?),
        }
    }

    /// What an `oop` or `metadata` relocation refers to. Objects move, so one that cannot be read is only `?`.
    pub(super) fn name_constant(&self, probe: &Probe<'_>, relocation: &Relocation, held: u64) -> String {
        let oop = || self.relocated_oop(probe, relocation, held)?.map(|oop| name_object(probe, oop)).transpose();
        let metadata = || {
            let addr = match relocation.index {
                0 if relocation.is_narrow => ObjectFormat::of(probe)?.class_packing.unpack(held & 0xffff_ffff),
                0 => Addr(held),
                index => self.sections(probe)?.metadata(probe, index)?,
            };
            Ok(addr.non_null().map(|addr| probe.name_of_metadata(addr).unwrap_or_else(|| addr.to_string())))
        };
        match if relocation.kind == RelocationKind::Oop { oop() } else { metadata() } {
            Ok(name) => name.unwrap_or_else(|| "null".into()),
            Err(_) => "?".into(),
        }
    }
}

fn name_object(probe: &Probe<'_>, oop: Object) -> Result<String> {
    let class = oop.klass(probe)?.name(probe)?;
    Ok(match &*class {
        "java.lang.String" => format!("{:?}", oop.string_prefix(probe, LONGEST_STRING)?),
        "java.lang.Class" => match Klass::of_mirror(probe, oop)? {
            Some(klass) => format!("{}.class", klass.name(probe)?),
            None => "a primitive class".into(),
        },
        _ => format!("a {class}"),
    })
}

/// Reads all of the heap that disassembling any nmethod would, so that a snapshot can record it.
pub fn read_embedded_objects(probe: &Probe<'_>) -> Result<()> {
    let read = |nmethod: &NMethod| {
        for relocation in nmethod.relocations(probe)?.iter().filter(|it| it.kind == RelocationKind::Oop) {
            let held = if nmethod.blob.code.contains(relocation.addr) {
                let bytes = probe.bytes(relocation.addr, LONGEST_INSTRUCTIONS)?;
                let decoded = probe.target().arch().decode(&bytes, relocation.addr, &[], Syntax::Intel)?;
                decoded.first().and_then(|instruction| instruction.constant).unwrap_or(0)
            } else {
                probe.u64(relocation.addr)?
            };
            nmethod.name_constant(probe, relocation, held);
        }
        nmethod.guest(probe);
        Ok(())
    };
    for nmethod in probe.nmethods()?.iter().filter(|nmethod| nmethod.state != CodeState::Dead) {
        probe.row("nmethod", nmethod.id, || read(nmethod))?;
    }
    Ok(())
}
