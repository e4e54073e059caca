//! `nmethod`: a compiled method, and where its tables lie (`code/nmethod.hpp`).

use std::rc::Rc;

use types_db::layout::jit::{self, MutableTables, RelocationsEnd, Tables};

use super::blob::Header;
use super::{Blob, BlobKind, Span};
use crate::report::CodeState;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::memos;
use crate::sources::hotspot::meta::Method;
use crate::{Addr, Error, Result};

#[derive(Clone, Debug)]
pub struct NMethod {
    pub blob: Rc<Blob>,
    pub method: Method,
    pub id: u32,
    /// 0 for a native wrapper, 1 to 3 for C1, 4 for C2 or JVMCI.
    pub level: u8,
    /// The metadata of dead code may be gone, and must not be followed.
    pub state: CodeState,
    pub osr_bci: Option<u32>,
    pub entry: Addr,
    pub verified_entry: Addr,
    pub osr_entry: Addr,
    /// Where the main code ends.
    pub stubs: Addr,
    header: Rc<Header>,
}

#[derive(Clone, Copy, Debug)]
pub struct Handlers {
    pub exception: Option<Addr>,
    pub deopt: Option<Addr>,
    pub method_handle_deopt: Option<Addr>,
    /// A deoptimised frame keeps its true pc this many bytes above its unextended sp.
    pub original_pc_offset: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Sections {
    pub relocations: Span,
    pub oops: Span,
    pub metadata: Span,
    pub scopes: Span,
    pub pcs: Span,
    pub dependencies: Span,
    pub handlers: Span,
    pub null_checks: Span,
}

impl Blob {
    /// `None` for any other kind of blob.
    pub fn nmethod(self: &Rc<Self>, probe: &Probe<'_>) -> Result<Option<Rc<NMethod>>> {
        self.is_nmethod()
            .then(|| probe.memo(memos::NMethods, self.addr, || NMethod::read(probe, self).map(Rc::new)))
            .transpose()
    }
}

impl NMethod {
    fn read(probe: &Probe<'_>, blob: &Rc<Blob>) -> Result<Self> {
        let layout = probe.layout::<jit::NMethod>()?;
        let header = Header::read(probe, blob.addr, layout.header.0)?;
        // An enum on JDK 21, whose width the tables do not give.
        let level = header.get(layout.level)? as u8;
        let state = match i64::from(header.get(layout.state)? as i8) {
            ..-1 | 6.. => return Err(header.corrupt()),
            -1 => CodeState::NotInstalled,
            0 => CodeState::InUse,
            state if state <= layout.states.not_entrant => CodeState::NotEntrant,
            _ => CodeState::Dead,
        };
        if level > 4 && level != u8::MAX {
            return Err(header.corrupt());
        }
        Ok(Self {
            blob: blob.clone(),
            method: Method(Addr(header.get(layout.method)?)),
            id: header.get(layout.id)? as u32,
            level: if level == u8::MAX { 0 } else { level },
            state,
            osr_bci: u32::try_from(header.get(layout.entry_bci)? as i32).ok(),
            entry: header.place(layout.entry, blob.code.start)?,
            verified_entry: header.place(layout.verified_entry, blob.code.start)?,
            osr_entry: Addr(header.get(layout.osr_entry)?),
            stubs: header.place(layout.stubs, blob.addr)?,
            header: Rc::new(header),
        })
    }

    pub fn handlers(&self, probe: &Probe<'_>) -> Result<Handlers> {
        let (layout, Self { blob, header, .. }) = (probe.layout::<jit::NMethodHandlers>()?, self);
        let handler = |position| {
            let is_real = |pc: &Addr| blob.code.contains(*pc) && blob.kind == BlobKind::NMethod;
            Ok::<_, Error>(Some(header.place(position, blob.addr)?).filter(is_real))
        };
        Ok(Handlers {
            exception: handler(layout.exception_handler)?,
            deopt: handler(layout.deopt_handler)?,
            method_handle_deopt: layout.method_handle_deopt_handler.map(handler).transpose()?.flatten(),
            original_pc_offset: header.get(layout.original_pc)? as i64,
        })
    }

    pub fn sections(&self, probe: &Probe<'_>) -> Result<Sections> {
        Sections::read(&*probe.layout()?, &self.blob, &self.header)
    }

    /// Whether this compilation is still where it was read, asked past the cache.
    pub fn is_current(&self, probe: &Probe<'_>) -> Result<bool> {
        let layout = &probe.code_cache()?.layout;
        let block = self.blob.addr.offset(-(layout.heap.block.0 as i64));
        Ok(probe.get_fresh(self.blob.addr, probe.layout::<jit::NMethod>()?.id)? as u32 == self.id
            && probe.get_fresh(block, layout.heap.block_is_used)? != 0)
    }
}

impl Handlers {
    /// Whether a frame that returns to `pc` was deoptimised.
    pub fn is_deopt_pc(&self, pc: Addr) -> bool {
        [self.deopt, self.method_handle_deopt].contains(&Some(pc))
    }
}

impl Sections {
    /// The address of entry `index` of the table of oops, counted from 1. It holds a whole reference.
    pub fn oop_slot(&self, index: u32) -> Result<Addr> {
        self.slot(self.oops, index)
    }

    pub fn oop_slots(&self) -> impl Iterator<Item = Addr> + use<> {
        let table = self.oops;
        (0..table.len() / 8).map(move |index| table.start.index(index, 8))
    }

    /// Entry `index` of the table of methods and classes, counted from 1.
    pub fn metadata(&self, probe: &Probe<'_>, index: u32) -> Result<Addr> {
        probe.pointer(self.slot(self.metadata, index)?)
    }

    fn slot(&self, table: Span, index: u32) -> Result<Addr> {
        let slot = table.start.words(i64::from(index) - 1);
        Some(slot).filter(|slot| table.contains(*slot)).ok_or(Error::corrupt("an nmethod's table", table.start))
    }

    fn read(layout: &jit::NMethodTables, blob: &Blob, header: &Header) -> Result<Self> {
        let at = |base: Addr, field| Ok::<_, Error>(base.plus(header.get(field)?));
        match &layout.tables {
            Tables::InBlob(tables) => {
                let start = blob.addr.plus(blob.header_size);
                let end = match tables.relocations_end {
                    RelocationsEnd::Size(size) => at(start, size)?,
                    RelocationsEnd::Pointer(end) => Addr(header.get(end)?),
                };
                let own = |field| at(blob.addr, field);
                let (oops, metadata) = (own(tables.oops)?, own(tables.metadata)?);
                let (scopes, pcs) = (header.place(layout.scopes, blob.addr)?, own(layout.pcs)?);
                let (dependencies, handlers) = (own(tables.dependencies)?, own(layout.handlers)?);
                let (null_checks, last) = (own(layout.null_checks)?, own(tables.null_checks_end)?);
                let bounds = [oops, metadata, scopes, pcs, dependencies, handlers, null_checks, last, blob.span().end];
                if !bounds.is_sorted() || ![start, end, blob.content].is_sorted() {
                    return Err(header.corrupt());
                }
                Ok(Self {
                    relocations: Span::new(start, end),
                    oops: Span::new(oops, metadata),
                    metadata: Span::new(metadata, scopes),
                    scopes: Span::new(scopes, pcs),
                    pcs: Span::new(pcs, dependencies),
                    dependencies: Span::new(dependencies, handlers),
                    handlers: Span::new(handlers, null_checks),
                    null_checks: Span::new(null_checks, last),
                })
            }
            Tables::Outside(tables) => {
                let (base, data) = (Addr(header.get(tables.immutable)?), Span::new(blob.code.end, blob.span().end));
                let (relocations, oops, metadata) = match &tables.mutable {
                    MutableTables::InBlob(offset) => {
                        let metadata = at(data.start, *offset)?;
                        let oops = Span::new(data.start, metadata);
                        (blob.addr.plus(blob.header_size), oops, Span::new(metadata, data.end))
                    }
                    MutableTables::Outside(block) => {
                        let start = Addr(header.get(block.start)?);
                        (start, data, Span::new(at(start, tables.relocation_size)?, at(start, block.size)?))
                    }
                };
                let (null_checks, handlers) = (at(base, layout.null_checks)?, at(base, layout.handlers)?);
                let (pcs, scopes) = (at(base, layout.pcs)?, header.place(layout.scopes, base)?);
                let end = at(base, tables.immutable_size)?;
                if ![base, null_checks, handlers, pcs, scopes, end].is_sorted() {
                    return Err(header.corrupt());
                }
                Ok(Self {
                    relocations: Span::new(relocations, at(relocations, tables.relocation_size)?),
                    oops,
                    metadata,
                    scopes: Span::new(scopes, end),
                    pcs: Span::new(pcs, scopes),
                    dependencies: Span::new(base, null_checks),
                    handlers: Span::new(handlers, pcs),
                    null_checks: Span::new(null_checks, handlers),
                })
            }
        }
    }
}
