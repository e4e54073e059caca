//! `Symbol`: an interned name in modified UTF-8 (`oops/symbol.hpp`).

use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(pub Addr);

impl Symbol {
    /// One of the VM's own symbols, by its id.
    pub fn of_vm(probe: &Probe<'_>, id: u16) -> Result<Self> {
        probe.pointer(Addr(probe.meta()?.symbol.vm_symbols.address).index(id.into(), 8)).map(Self)
    }

    pub fn bytes(self, probe: &Probe<'_>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append_to(probe, &mut bytes)?;
        Ok(bytes)
    }

    /// Gives the place that the bytes take in `buffer`.
    pub fn append_to(self, probe: &Probe<'_>, buffer: &mut Vec<u8>) -> Result<std::ops::Range<usize>> {
        let (layout, start) = (&probe.meta()?.symbol, buffer.len());
        buffer.resize(start + usize::from(probe.get(self.0, layout.length)? as u16), 0);
        probe.read(self.0.plus(layout.body.offset), buffer.get_mut(start..).unwrap_or_default())?;
        Ok(start..buffer.len())
    }

    pub fn text(self, probe: &Probe<'_>) -> Result<String> {
        let bytes = self.bytes(probe)?;
        // The encoding has no zero byte, and other memory is full of them.
        if bytes.contains(&0) {
            return Err(Error::corrupt("a name", self.0));
        }
        Ok(simd_cesu8::mutf8::decode_lossy(&bytes).into_owned())
    }
}
