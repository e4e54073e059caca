//! `Method`, and its `ConstMethod`: a header, then the bytecode, then the line table (`oops/method.hpp`,
//! `oops/constMethod.hpp`).

use std::rc::Rc;
use std::sync::Arc;

use types_db::Varint;

use super::{Klass, Pool};
use crate::base::cursor::Cursor;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::memos;
use crate::{Addr, Error, Result};

const ACC_NATIVE: u32 = 0x100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Method(pub Addr);

#[derive(Clone, Debug)]
pub struct MethodName {
    pub holder: Klass,
    /// `java.lang.String::hashCode`
    pub qualified: Arc<str>,
    pub name: Arc<str>,
    pub descriptor: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineStart {
    pub bci: u32,
    pub line: u32,
}

impl Method {
    pub fn const_method(self, probe: &Probe<'_>) -> Result<Addr> {
        probe.get_ptr(self.0, probe.meta()?.method.const_method)
    }

    pub fn pool(self, probe: &Probe<'_>) -> Result<Pool> {
        probe.get_ptr(self.const_method(probe)?, probe.meta()?.method.pool).map(Pool)
    }

    /// Also a fair test that this is a `Method` at all: it follows six pointers, and checks the descriptor.
    pub fn name(self, probe: &Probe<'_>) -> Result<Rc<MethodName>> {
        probe.memo(memos::MethodNames, self, || {
            let (layout, constant, pool) = (&probe.meta()?.method, self.const_method(probe)?, self.pool(probe)?);
            let descriptor = pool.text(probe, probe.get(constant, layout.descriptor_index)? as u16)?;
            if !descriptor.starts_with('(') {
                return Err(Error::corrupt("a method", self.0));
            }
            let (holder, name) =
                (pool.holder(probe)?, pool.text(probe, probe.get(constant, layout.name_index)? as u16)?);
            let qualified = format!("{}::{name}", holder.name(probe)?).into();
            Ok(Rc::new(MethodName { holder, qualified, name: name.into(), descriptor: descriptor.into() }))
        })
    }

    /// The name alone, which is cheaper than [`name`](Self::name).
    pub fn simple_name(self, probe: &Probe<'_>) -> Result<String> {
        self.pool(probe)?.text(probe, probe.get(self.const_method(probe)?, probe.meta()?.method.name_index)? as u16)
    }

    /// With the VM's own bits above the low 16, up to JDK 17.
    pub fn access_flags(self, probe: &Probe<'_>) -> Result<u32> {
        Ok(probe.get(self.0, probe.meta()?.method.access_flags)? as u32)
    }

    pub fn is_native(self, probe: &Probe<'_>) -> Result<bool> {
        Ok(self.access_flags(probe)? & ACC_NATIVE != 0)
    }

    /// Where its bytecode lies, as the VM has rewritten it, and how long it is.
    pub fn code_range(self, probe: &Probe<'_>) -> Result<(Addr, u64)> {
        let (layout, constant) = (&probe.meta()?.method, self.const_method(probe)?);
        Ok((constant.plus(layout.const_header.0), probe.get(constant, layout.code_size)?))
    }

    /// In class-file order.
    pub fn line_table(self, probe: &Probe<'_>) -> Result<Rc<[LineStart]>> {
        probe.memo(memos::LineTables, self, || self.read_line_table(probe).map(Rc::from))
    }

    /// As [`line_table`](Self::line_table), without remembering it.
    pub fn read_line_table(self, probe: &Probe<'_>) -> Result<Vec<LineStart>> {
        let (meta, constant) = (probe.meta()?, self.const_method(probe)?);
        if probe.get_int(constant, meta.method.const_flags)? & meta.method.has_line_table.0 == 0 {
            return Ok(Vec::new());
        }
        let (code, length) = self.code_range(probe)?;
        let (start, end) = (code.plus(length), constant.index(probe.get(constant, meta.method.const_words)?, 8));
        let bytes = probe.bytes(start, end.since(start))?;
        decode_lines(Cursor::new(&bytes, "a line table", start), meta.varint)
    }

    pub fn line_at(self, probe: &Probe<'_>, bci: u32) -> Result<Option<u32>> {
        let table = self.line_table(probe)?;
        let exact = table.iter().find(|start| start.bci == bci);
        let nearest = || table.iter().filter(|start| start.bci < bci).max_by_key(|start| start.bci);
        Ok(exact.or_else(nearest).map(|start| start.line))
    }
}

fn decode_lines(mut stream: Cursor<'_>, encoding: Varint) -> Result<Vec<LineStart>> {
    let mut starts = Vec::new();
    let (mut bci, mut line) = (0u32, 0u32);
    loop {
        let (bci_step, line_step) = match stream.u8()? {
            0 => return Ok(starts),
            0xff => (stream.signed_varint(encoding)?, stream.signed_varint(encoding)?),
            packed => (i32::from(packed >> 3), i32::from(packed & 7)),
        };
        (bci, line) = (bci.wrapping_add_signed(bci_step), line.wrapping_add_signed(line_step));
        starts.push(LineStart { bci, line });
    }
}
