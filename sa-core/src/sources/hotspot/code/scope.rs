//! An nmethod's debug information: for each recorded pc, the chain of inlined methods that stands there
//! (`code/pcDesc.hpp`, `code/scopeDesc.hpp`).

use std::rc::Rc;
use std::sync::Arc;

use types_db::layout::jit::{self, PcFlags};

use super::NMethod;
use super::nmethod::Sections;
use crate::base::cursor::Cursor;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::memos;
use crate::sources::hotspot::meta::Method;
use crate::{Addr, Error, Result};

/// Forced inlining of method handles goes far deeper than `MaxInlineLevel`, but not this deep.
const MAX_INLINE_DEPTH: usize = 1024;

/// What is known at one pc: the return address of a call, or another safepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PcDesc {
    pub pc: Addr,
    /// Equal for two records with the same scopes; 0 if there are none.
    pub scope: u32,
    pub(super) objects: u32,
    flags: u32,
}

impl PcDesc {
    /// Its flags, in HotSpot's words.
    pub fn flag_names(self, probe: &Probe<'_>) -> Result<Vec<&'static str>> {
        let bits = probe.layout::<PcFlags>()?;
        let all = [
            (Some(bits.reexecutes), "reexecute"),
            (Some(bits.rethrows), "rethrow"),
            (Some(bits.returns_oop), "return_oop"),
            (bits.is_method_handle_call, "method_handle"),
        ];
        Ok(all.into_iter().filter_map(|(bit, name)| (bit?.0 & i64::from(self.flags) != 0).then_some(name)).collect())
    }
}

/// One Java frame of a compiled frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope {
    pub method: Method,
    /// -1 at the method's entry, before its first bytecode.
    pub bci: i32,
    pub(super) locals: u32,
    pub(super) monitors: u32,
}

pub struct DebugInfo {
    pub nmethod: NMethod,
    /// In address order.
    pub pcs: Vec<PcDesc>,
    pub(super) layout: Arc<jit::DebugInfo>,
    pub(super) sections: Sections,
    stream: Vec<u8>,
}

impl NMethod {
    pub fn debug_info(&self, probe: &Probe<'_>) -> Result<Rc<DebugInfo>> {
        probe.memo(memos::DebugInfos, self.blob.addr, || DebugInfo::read(probe, self).map(Rc::new))
    }
}

impl DebugInfo {
    /// As [`NMethod::debug_info`], without remembering it, for a walk that visits each nmethod once.
    pub fn read(probe: &Probe<'_>, nmethod: &NMethod) -> Result<Self> {
        let (layout, sections) = (probe.layout::<jit::DebugInfo>()?, nmethod.sections(probe)?);
        let code = nmethod.blob.code;
        let records = probe.bytes(sections.pcs.start, sections.pcs.len())?;
        let parse = |record: &[u8]| {
            // Sentinels stand before and after the code.
            let offset = layout.pc_offset.read(record).filter(|offset| *offset <= code.len())?;
            let word = |field: types_db::Field| field.read(record).map(|value| value as u32);
            let (scope, objects, flags) = (word(layout.scope)?, word(layout.objects)?, word(layout.flags)?);
            Some(PcDesc { pc: code.start.plus(offset), scope, objects, flags }).filter(|_| scope != 0)
        };
        let pcs: Vec<_> = records.chunks_exact(layout.pc_stride.0 as usize).filter_map(parse).collect();
        if !pcs.is_sorted_by_key(|desc| desc.pc) {
            return Err(Error::corrupt("an nmethod's table of pcs", sections.pcs.start));
        }
        let stream = probe.bytes(sections.scopes.start, sections.scopes.len())?;
        Ok(Self { nmethod: nmethod.clone(), pcs, layout, sections, stream })
    }

    /// The record at exactly `pc`. Every return address has one.
    pub fn exact(&self, pc: Addr) -> Option<PcDesc> {
        self.pcs.get(self.pcs.partition_point(|desc| desc.pc < pc)).copied().filter(|desc| desc.pc == pc)
    }

    /// The record that covers the instruction at `pc`: the next one, since each stands after the code it describes.
    pub fn covering(&self, pc: Addr) -> Option<PcDesc> {
        self.pcs.get(self.pcs.partition_point(|desc| desc.pc <= pc)).copied()
    }

    /// Innermost first. The last is the compiled method itself.
    pub fn scopes(&self, probe: &Probe<'_>, desc: PcDesc) -> Result<Vec<Scope>> {
        let (mut scopes, mut offset) = (Vec::new(), desc.scope);
        while offset != 0 {
            let mut stream = self.stream_at(offset);
            if scopes.len() == MAX_INLINE_DEPTH {
                return Err(stream.corrupt());
            }
            let mut next = || stream.varint(self.layout.varint);
            offset = next()?;
            let method = Method(self.sections.metadata(probe, next()?)?);
            let bci = (next()? as i32).wrapping_sub(1);
            let (locals, _expressions, monitors) = (next()?, next()?, next()?);
            scopes.push(Scope { method, bci, locals, monitors });
        }
        Ok(scopes)
    }

    pub(super) fn stream_at(&self, offset: u32) -> Cursor<'_> {
        let rest = self.stream.get(offset as usize..).unwrap_or_default();
        Cursor::new(rest, "an nmethod's debug information", self.sections.scopes.start)
    }
}
