//! Names native addresses.

use std::sync::Arc;

use crate::Addr;
use crate::process::native::library::{Libraries, Library};
use crate::sources::hotspot::Probe;

#[derive(Clone, Debug)]
pub struct NativeName {
    /// A file's name, such as `libjvm.so`.
    pub module: Arc<str>,
    /// Demangled.
    pub symbol: Option<String>,
    /// From the symbol's start, or without one from the module's.
    pub offset: u64,
}

impl Probe<'_> {
    pub fn library_at(&self, addr: Addr) -> Option<Arc<Library>> {
        let target = self.target();
        let libraries = self.vm.constant(|| Ok(Libraries::new(target, self.vm.libjvm.module.clone()))).ok()?;
        libraries.known(addr).or_else(|| libraries.discover(target, &self.shared(|| target.mappings()).ok()?, addr))
    }

    /// `None` outside every library. For a return address, ask for the byte before it.
    pub fn native_name(&self, addr: Addr) -> Option<NativeName> {
        let library = self.library_at(addr)?;
        let (symbol, start) = library.symbol(self.target(), addr).unzip();
        Some(NativeName {
            module: library.name.clone(),
            symbol,
            offset: addr.since(start.unwrap_or(library.module.base)),
        })
    }
}
