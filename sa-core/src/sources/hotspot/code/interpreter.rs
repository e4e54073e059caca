//! The template interpreter's codelets: one for each bytecode, method entry and helper (`code/stubs.hpp`,
//! `interpreter/interpreter.hpp`).

use std::sync::Arc;

use types_db::layout::jit::Codelets;

use super::Span;
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

const MAX_CODELETS: usize = 4096;
/// `CodeEntryAlignment` where the flag cannot be read.
const USUAL_ALIGNMENT: u64 = 32;

#[derive(Clone, Debug)]
pub struct Codelet {
    /// A bytecode's name, or words such as `method entry point (kind = zerolocals)`.
    pub name: Arc<str>,
    pub code: Span,
}

impl Probe<'_> {
    /// In address order.
    pub fn codelets(&self) -> Result<Arc<Vec<Codelet>>> {
        self.vm.constant(|| {
            let cache = self.code_cache()?;
            let layout = self.layout::<Codelets>()?;
            let used = self.get(self.global_ptr(cache.layout.interpreter.queue)?, layout.used)?;
            let alignment = self.flag_number("CodeEntryAlignment")?.map_or(USUAL_ALIGNMENT, |it| it.max(1) as u64);
            let (mut at, mut codelets) = (cache.interpreter.start, Vec::new());
            while at < cache.interpreter.start.plus(used) {
                let end = at.plus(self.get(at, layout.codelet_size)?);
                let start = at.plus(layout.codelet.0).0.checked_next_multiple_of(alignment).map(Addr);
                let start = start.filter(|_| end > at && codelets.len() < MAX_CODELETS);
                let start = start.ok_or(Error::corrupt("a codelet of the interpreter", at))?;
                let name = self.c_string(self.get_ptr(at, layout.description)?)?.into();
                codelets.push(Codelet { name, code: Span::new(start, end) });
                at = end;
            }
            Ok(codelets)
        })
    }

    pub fn codelet_at(&self, pc: Addr) -> Result<Option<Codelet>> {
        let all = self.codelets()?;
        Ok(all.get(all.partition_point(|it| it.code.end <= pc)).filter(|it| it.code.contains(pc)).cloned())
    }
}
