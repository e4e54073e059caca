//! What the code cache holds, as reports.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use types_db::layout::meta::MethodCode;

use super::{Blob, BlobKind, Block, NMethod};
use crate::base::pattern::Pattern;
use crate::report::{self, CodeBlob, CodeKind, CodeState, CompiledMethod, GuestFunction, NMethods};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Method, find_methods};
use crate::{Addr, Error, Result};

impl Probe<'_> {
    /// Visits every blob. One that fails costs a warning, unless it was being made or freed.
    pub fn each_blob<T>(&self, mut visit: impl FnMut(&Rc<Blob>, Block) -> Result<Option<T>>) -> Result<Vec<T>> {
        let (cache, mut results) = (self.code_cache()?, Vec::new());
        for heap in &cache.heaps {
            heap.each_block(self, &cache.layout, |block| {
                let Some(addr) = block.blob else { return Ok(()) };
                let read = || match Blob::at(self, addr).and_then(|blob| visit(&blob, block)) {
                    Err(error) if error.may_be_torn() && block.was_freed(self, &cache.layout)? => Ok(None),
                    result => result,
                };
                results.extend(self.row("code blob", addr, read)?.flatten());
                Ok(())
            })?;
        }
        Ok(results)
    }

    /// Every nmethod that is installed, in the order of the ids.
    pub fn nmethods(&self) -> Result<Vec<Rc<NMethod>>> {
        let mut all = self.each_blob(|blob, _| blob.nmethod(self))?;
        all.retain(|nmethod| nmethod.state != CodeState::NotInstalled);
        all.sort_by_key(|nmethod| nmethod.id);
        Ok(all)
    }

    /// The nmethods of the methods that a METHOD argument names, or else of the guest functions.
    pub fn nmethods_of(&self, pattern: &str) -> Result<Vec<Rc<NMethod>>> {
        let methods = find_methods(self, pattern).map(FxHashSet::from_iter);
        let mut all = self.nmethods()?;
        match methods {
            Ok(methods) => all.retain(|it| it.state != CodeState::Dead && methods.contains(&it.method)),
            Err(error @ Error::NoMatch(_)) => {
                let pattern = Pattern::new(pattern);
                let is_named =
                    |guest: GuestFunction| pattern.matches(&guest.name) || pattern.matches(&guest.to_string());
                all.retain(|it| it.guest(self).is_some_and(is_named));
                all.first().ok_or(error)?;
            }
            Err(error) => return Err(error),
        }
        Ok(all)
    }
}

impl Method {
    /// The address of its [`current_code`](Self::current_code).
    pub fn code_blob(self, probe: &Probe<'_>) -> Result<Option<Addr>> {
        Ok(probe.get_ptr(self.0, probe.layout::<MethodCode>()?.nmethod)?.non_null())
    }

    /// The code that calls enter, if it is compiled.
    pub fn current_code(self, probe: &Probe<'_>) -> Result<Option<Rc<NMethod>>> {
        let Some(addr) = self.code_blob(probe)? else { return Ok(None) };
        Blob::at(probe, addr)?.nmethod(probe)
    }
}

impl NMethod {
    pub fn summary(&self, probe: &Probe<'_>) -> Result<CompiledMethod> {
        let name = (self.state != CodeState::Dead).then(|| self.method.name(probe)).transpose()?;
        Ok(CompiledMethod {
            compile_id: self.id,
            level: self.level,
            compiler: match self.level {
                0 => None,
                1..=3 => Some("C1"),
                _ if probe.is_flag_on("UseJVMCICompiler")? => Some("JVMCI"),
                _ => Some("C2"),
            },
            method: name.as_ref().map(|name| name.qualified.clone()),
            descriptor: name.map(|name| name.descriptor.clone()),
            guest: (self.level > 3).then(|| self.guest(probe)).flatten().map(Box::new),
            osr: self.osr_bci.is_some(),
            osr_bci: self.osr_bci,
            state: self.state,
            address: self.blob.addr,
            size: self.blob.size,
            code_address: self.blob.code.start,
            code_size: self.blob.code.len(),
        })
    }
}

pub fn nmethods(probe: &Probe<'_>, pattern: Option<&str>) -> Result<NMethods> {
    let chosen = pattern.map(|pattern| probe.nmethods_of(pattern)).transpose()?;
    let chosen = chosen.map(|all| all.iter().map(|it| it.id).collect::<FxHashSet<_>>());
    let is_wanted = |it: &Rc<NMethod>| {
        it.state != CodeState::NotInstalled && chosen.as_ref().is_none_or(|ids| ids.contains(&it.id))
    };
    let mut nmethods =
        probe.each_blob(|blob, _| blob.nmethod(probe)?.filter(is_wanted).map(|it| it.summary(probe)).transpose())?;
    nmethods.sort_by_key(|nmethod| nmethod.compile_id);
    Ok(NMethods { nmethods })
}

pub fn code_cache(probe: &Probe<'_>) -> Result<report::CodeCache> {
    let heaps = super::usage::heaps(probe)?;
    let mut blobs = probe.each_blob(|blob, block| {
        let code = blob.nmethod(probe)?.map(|nmethod| nmethod.summary(probe)).transpose()?;
        let kind = match (&code, blob.kind) {
            (Some(code), _) => code.kind(),
            (_, BlobKind::Interpreter) => CodeKind::Interpreter,
            (_, BlobKind::Adapter) => CodeKind::Adapter,
            _ => CodeKind::Stub,
        };
        let compile_id = code.as_ref().map(|code| code.compile_id);
        let name = code.and_then(|code| code.guest.map(|it| it.to_string().into()).or(code.method));
        let name = name.unwrap_or_else(|| blob.name.clone());
        Ok(Some(CodeBlob { address: blob.addr, size: block.span.len(), kind, name, compile_id }))
    })?;
    // The VM lists its heaps by purpose, not by address.
    blobs.sort_by_key(|blob| blob.address);
    Ok(report::CodeCache { heaps, blobs })
}
