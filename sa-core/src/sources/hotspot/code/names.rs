//! Names for what machine code refers to: other code, the VM's variables, classes and methods
//! (`runtime/stubCodeGenerator.hpp`).

use std::sync::Arc;

use types_db::layout::jit::{MethodData, StubCodeDesc};

use super::{BlobKind, Span, dispatch};
use crate::report::CodeState;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Klass, Method};
use crate::{Addr, Error, Result};

const MAX_STUBS: usize = 4096;

/// One routine inside a blob of several.
#[derive(Clone, Debug)]
pub struct Routine {
    pub name: Arc<str>,
    pub code: Span,
}

impl Probe<'_> {
    /// The routines in the `StubRoutines` blobs. Only `.symtab` leads to their list, so there may be none.
    pub fn stub_routines(&self) -> Result<std::rc::Rc<Vec<Routine>>> {
        struct Head(Option<Addr>);
        let head = self.vm.constant(|| Ok(Head(self.local_symbol("_ZN12StubCodeDesc5_listE").ok())))?.0;
        let Some(head) = head else { return Ok(std::rc::Rc::default()) };
        let read = |layout: &Arc<StubCodeDesc>| {
            let (cache, mut routines) = (self.code_cache()?, Vec::new());
            for entry in self.list("the list of stubs", self.pointer(head)?, layout.next) {
                let entry = entry?;
                let code = Span::new(self.get_ptr(entry, layout.begin)?, self.get_ptr(entry, layout.end)?);
                if !cache.contains(code.start) || routines.len() >= MAX_STUBS {
                    return Err(Error::corrupt("the list of stubs", entry));
                }
                routines.push(Routine { name: self.c_string(self.get_ptr(entry, layout.name)?)?.into(), code });
            }
            Ok(routines)
        };
        self.shared(|| self.with_checked(read))
    }

    /// The codelet or stub routine that holds `pc`.
    pub fn routine_at(&self, pc: Addr) -> Result<Option<Routine>> {
        if self.code_cache()?.interpreter.contains(pc) {
            return Ok(self.codelet_at(pc)?.map(|codelet| Routine { name: codelet.name, code: codelet.code }));
        }
        if let Some(blob) = self.blob_at(pc)?.filter(|blob| blob.kind == BlobKind::VtableStubs) {
            return dispatch::stub_at(self, blob.code, pc);
        }
        Ok(self.stub_routines()?.iter().find(|routine| routine.code.contains(pc)).cloned())
    }

    /// The method, stub or symbol at an address.
    pub fn name_of_address(&self, addr: Addr) -> Result<Option<String>> {
        let Some(blob) = self.blob_at(addr)? else {
            return Ok(self.native_name(addr).map(|name| match (name.symbol, name.offset) {
                (Some(symbol), 0) => symbol,
                (symbol, offset) => format!("{}+{offset:#x}", symbol.as_deref().unwrap_or(&name.module)),
            }));
        };
        if let Some(nmethod) = blob.nmethod(self)?.filter(|nmethod| nmethod.state != CodeState::Dead) {
            return Ok(Some(nmethod.method.name(self)?.qualified.to_string()));
        }
        Ok(Some(self.routine_at(addr)?.map_or_else(|| blob.name.to_string(), |routine| routine.name.to_string())))
    }

    /// Metadata has no type that every build keeps, so each kind is tried by its shape.
    pub fn name_of_metadata(&self, addr: Addr) -> Option<String> {
        let profile = || {
            let method = Method(self.get_ptr(addr, self.layout::<MethodData>().ok()?.method).ok()?);
            let is_its_own = method.profile(self).ok()? == Some(addr);
            Some(format!("method data for {}", method.name(self).ok().filter(|_| is_its_own)?.qualified))
        };
        let method = || Some(Method(addr).name(self).ok()?.qualified.to_string());
        let class = || {
            let root = *Klass(addr).lineage(self).ok()?.last()?;
            (&*root.name(self).ok()? == "java.lang.Object").then(|| Some(Klass(addr).name(self).ok()?.to_string()))?
        };
        profile().or_else(class).or_else(method)
    }
}
