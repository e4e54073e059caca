//! The code cache: its heaps, the blobs in them, and what the compilers recorded about their code.
//!
//! Blobs do not move, but a freed one's place is soon reused. Whoever needs certainty asks
//! [`NMethod::is_current`] afterwards.

mod blob;
mod cache;
pub mod constants;
mod disassembly;
mod dispatch;
mod interpreter;
pub mod inventory;
mod loop_summary;
mod loops;
mod names;
mod nmethod;
mod oop_map;
mod relocation;
mod scope;
pub mod select;
mod touches;
pub mod usage;
mod value;

pub use {
    crate::report::CodeState as NMethodState,
    blob::{Blob, BlobKind},
    cache::{Block, CodeCache, CodeHeap},
    disassembly::disassemble,
    nmethod::NMethod,
    oop_map::{OopMapItem, OopMapKind, Slot},
    relocation::{Relocation, RelocationKind},
    scope::{DebugInfo, PcDesc, Scope},
    value::{Location, LocationKind, ScopeValue},
};

use crate::Addr;

/// The addresses from `start` up to, and without, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: Addr,
    pub end: Addr,
}

impl Span {
    pub fn new(start: Addr, end: Addr) -> Self {
        Self { start, end }
    }

    pub fn len(self) -> u64 {
        self.end.since(self.start)
    }

    pub fn contains(self, addr: Addr) -> bool {
        self.start <= addr && addr < self.end
    }
}
