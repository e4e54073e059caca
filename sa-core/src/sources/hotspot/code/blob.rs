//! `CodeBlob`: the header of everything in the code cache (`code/codeBlob.hpp`).

use std::rc::Rc;
use std::sync::Arc;

use types_db::Field;
use types_db::layout::jit::Position;

use super::Span;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::memos;
use crate::{Addr, Error, Result};

const LARGEST_BLOB: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BlobKind {
    NMethod,
    /// An nmethod that calls a native method, or is a method-handle intrinsic. It has no scopes.
    NativeWrapper,
    Interpreter,
    Adapter,
    VtableStubs,
    StubRoutines,
    Deoptimization,
    UncommonTrap,
    Exception,
    Safepoint,
    Upcall,
    /// A runtime stub if it has a frame, else some buffer.
    Other,
}

impl BlobKind {
    /// Blobs have no type information that every build keeps, but their names are constant.
    fn of(name: &str) -> Self {
        match name {
            "nmethod" => Self::NMethod,
            "native nmethod" => Self::NativeWrapper,
            "Interpreter" => Self::Interpreter,
            "I2C/C2I adapters" | "MethodHandles adapters" => Self::Adapter,
            "vtable chunks" => Self::VtableStubs,
            "DeoptimizationBlob" => Self::Deoptimization,
            "UncommonTrapBlob" => Self::UncommonTrap,
            "ExceptionBlob" => Self::Exception,
            "SafepointBlob" => Self::Safepoint,
            _ if name.starts_with("upcall_stub") => Self::Upcall,
            _ if name.starts_with("StubRoutines") || name.ends_with("_blob (stub gen)") => Self::StubRoutines,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Blob {
    pub addr: Addr,
    pub kind: BlobKind,
    pub name: Arc<str>,
    pub size: u64,
    pub header_size: u64,
    /// Where its constants start. They end at its code.
    pub content: Addr,
    /// Its instructions, an nmethod's stubs included.
    pub code: Span,
    /// With the return address; 0 if it has no frame, or none of a fixed size.
    pub frame_words: u64,
    /// From here on the frame is built, but for the epilogues.
    pub frame_complete: Option<Addr>,
    pub(super) oop_maps: Addr,
}

/// A copy of a blob's header.
#[derive(Debug)]
pub(super) struct Header {
    addr: Addr,
    bytes: Vec<u8>,
}

impl Header {
    pub fn read(probe: &Probe<'_>, addr: Addr, size: u64) -> Result<Self> {
        Ok(Self { addr, bytes: probe.bytes(addr, size)? })
    }

    pub fn corrupt(&self) -> Error {
        Error::corrupt("a code blob", self.addr)
    }

    pub fn get(&self, field: Field) -> Result<u64> {
        field.read(&self.bytes).ok_or_else(|| self.corrupt())
    }

    pub fn place(&self, position: Position, base: Addr) -> Result<Addr> {
        position.read(&self.bytes, base.0).map(Addr).ok_or_else(|| self.corrupt())
    }
}

impl Blob {
    /// The blob that starts at `addr`.
    pub fn at(probe: &Probe<'_>, addr: Addr) -> Result<Rc<Self>> {
        probe.memo(memos::Blobs, addr, || Self::read(probe, addr).map(Rc::new))
    }

    fn read(probe: &Probe<'_>, addr: Addr) -> Result<Self> {
        let cache = probe.code_cache()?;
        let layout = &cache.layout.blob;
        let header = Header::read(probe, addr, layout.header.0)?;
        let (size, content) = (header.get(layout.size)?, header.place(layout.content, addr)?);
        let code = Span::new(header.place(layout.code, addr)?, header.place(layout.code_end, addr)?);
        if size > LARGEST_BLOB || ![addr, content, code.start, code.end, addr.plus(size)].is_sorted() {
            return Err(header.corrupt());
        }
        let name = Addr(header.get(layout.name)?);
        let name: Arc<str> = probe.memo(memos::BlobNames, name, || Ok(probe.c_string(name)?.into()))?;
        let (kind, header_size) = (BlobKind::of(&name), header.get(layout.header_size)?);
        // Else a damaged name would turn an nmethod into some other blob.
        if kind == BlobKind::Other && layout.nmethod_header.is_some_and(|size| size.0 == header_size) {
            return Err(header.corrupt());
        }
        let not_negative = |field| Ok::<_, Error>(u64::try_from(header.get(field)? as i64).ok());
        Ok(Self {
            addr,
            kind,
            name,
            size,
            header_size,
            content,
            code,
            frame_words: not_negative(layout.frame_words)?.unwrap_or(0),
            frame_complete: not_negative(layout.frame_complete)?.map(|offset| code.start.plus(offset)),
            oop_maps: Addr(header.get(layout.oop_maps)?),
        })
    }

    pub fn span(&self) -> Span {
        Span::new(self.addr, self.addr.plus(self.size))
    }

    pub fn is_nmethod(&self) -> bool {
        matches!(self.kind, BlobKind::NMethod | BlobKind::NativeWrapper)
    }
}
