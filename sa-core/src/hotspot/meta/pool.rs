//! `ConstantPool`: one word for each index of the class file, after a header.

use super::{Klass, Symbol};
use crate::hotspot::Probe;
use crate::{Addr, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pool(pub Addr);

impl Pool {
    pub fn holder(self, probe: &Probe<'_>) -> Result<Klass> {
        probe.get_ptr(self.0, probe.meta()?.pool.holder).map(Klass)
    }

    pub fn slot(self, probe: &Probe<'_>, index: u16) -> Result<u64> {
        let layout = &probe.meta()?.pool;
        if i64::from(index) >= probe.get_int(self.0, layout.length)? {
            return Err(Error::corrupt("an index into the constant pool", self.0));
        }
        probe.u64(self.0.plus(layout.header.0).index(index.into(), 8))
    }

    /// A Utf8 entry.
    pub fn symbol(self, probe: &Probe<'_>, index: u16) -> Result<Symbol> {
        Ok(Symbol(Addr(self.slot(probe, index)? & !1)))
    }

    pub fn text(self, probe: &Probe<'_>, index: u16) -> Result<String> {
        self.symbol(probe, index)?.text(probe)
    }
}
