//! `Symbol`: an interned name in modified UTF-8.

use crate::hotspot::Probe;
use crate::{Addr, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(pub Addr);

impl Symbol {
    /// One of the VM's own symbols, by its id.
    pub fn of_vm(probe: &Probe<'_>, id: u16) -> Result<Self> {
        probe.pointer(Addr(probe.meta()?.symbol.vm_symbols.address).index(id.into(), 8)).map(Self)
    }

    pub fn bytes(self, probe: &Probe<'_>) -> Result<Vec<u8>> {
        let layout = &probe.meta()?.symbol;
        probe.bytes(self.0.plus(layout.body.offset), probe.get(self.0, layout.length)?)
    }

    pub fn text(self, probe: &Probe<'_>) -> Result<String> {
        Ok(simd_cesu8::mutf8::decode_lossy(&self.bytes(probe)?).into_owned())
    }
}
