//! Undoes what the VM does to bytecode: it quickens opcodes, plants breakpoints, and points operands at its caches
//! (`interpreter/rewriter.cpp`).

use std::rc::Rc;

use types_db::layout::classes::bytecode::{Breakpoints, EntryTable, ReferenceMap, Rewriting};

use super::{Instruction, Instructions, Method, Pool, opcode};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::memos;
use crate::{Addr, Error, Result};

const BREAKPOINT: u8 = 202;
// These, and the numbers in `original_opcode`, hold where no flat fields have opcodes of their own.
const FAST_APUTFIELD: u8 = 211;
const FAST_ALOAD_0: u8 = 220;
const FAST_ALDC: u8 = 230;
const FAST_ALDC_W: u8 = 231;

impl Method {
    /// The code as the class file had it, remembered. Empty for an abstract or native method.
    pub fn bytecode(self, probe: &Probe<'_>) -> Result<Rc<[u8]>> {
        probe.memo(memos::Bytecodes, self, || Ok(Restorer::new(probe, self.pool(probe)?)?.bytecode(self)?.into()))
    }

    pub fn instructions(self, probe: &Probe<'_>) -> Result<Vec<Instruction>> {
        Ok(Instructions::new(&self.bytecode(probe)?).collect())
    }

    pub fn instruction_at(self, probe: &Probe<'_>, bci: u32) -> Result<Instruction> {
        Instruction::decode(&self.bytecode(probe)?, bci).ok_or(Error::corrupt("a position in a method", self.0))
    }
}

/// Restores the methods that share one pool.
pub struct Restorer<'a, 'vm> {
    probe: &'a Probe<'vm>,
    layout: std::sync::Arc<Rewriting>,
    pool: Pool,
    /// Null until the class is linked, and its operands are rewritten.
    cache: Addr,
}

impl<'a, 'vm> Restorer<'a, 'vm> {
    pub fn new(probe: &'a Probe<'vm>, pool: Pool) -> Result<Self> {
        Ok(Self { probe, layout: probe.layout()?, pool, cache: probe.get_ptr(pool.0, probe.meta()?.pool.cache)? })
    }

    pub fn bytecode(&self, method: Method) -> Result<Vec<u8>> {
        let (start, length) = method.code_range(self.probe)?;
        let mut code = self.probe.bytes(start, length)?;
        let mut bci = 0;
        while let Some([first, operands @ ..]) = code.get_mut(bci as usize..) {
            let stored = if *first == BREAKPOINT { self.under_breakpoint(method, bci)? } else { *first };
            let stored = self.renumbered(stored);
            *first = original_opcode(stored);
            if !self.cache.is_null() {
                self.restore_operand(stored, operands)?;
            }
            bci += Instruction::decode(&code, bci).ok_or(Error::corrupt("bytecode", start.plus(bci.into())))?.length;
        }
        Ok(code)
    }

    /// The opcode that does the same in the releases up to JDK 27.
    fn renumbered(&self, stored: u8) -> u8 {
        let (putfields, others) = (self.layout.first_quick_putfield.0 as u8, self.layout.quick_aload_0.0 as u8);
        match stored {
            ..=BREAKPOINT => stored,
            _ if stored >= others => FAST_ALOAD_0.saturating_add(stored - others),
            _ if stored >= putfields => FAST_APUTFIELD,
            _ => BREAKPOINT + 1,
        }
    }

    /// A rewritten operand is little-endian.
    fn restore_operand(&self, stored: u8, operands: &mut [u8]) -> Result<()> {
        let tables = &self.layout.indexes;
        match (stored, original_opcode(stored), operands) {
            (FAST_ALDC, _, [index, ..]) => *index = self.referenced((*index).into())? as u8,
            (FAST_ALDC_W, _, [a, b, ..]) => [*a, *b] = self.referenced(u16::from_le_bytes([*a, *b]))?.to_be_bytes(),
            (_, opcode @ opcode::GETSTATIC..=opcode::INVOKEINTERFACE, [a, b, ..]) => {
                let table = if opcode::is_invoke(opcode) { &tables.methods } else { &tables.fields };
                [*a, *b] = self.pool_index(table, u16::from_le_bytes([*a, *b]).into())?.to_be_bytes();
            }
            (_, opcode::INVOKEDYNAMIC, [a, b, c, d, ..]) => {
                // Up to JDK 22 the index is complemented, which makes it negative.
                let index = i32::from_le_bytes([*a, *b, *c, *d]);
                [*a, *b] = self.pool_index(&tables.call_sites, index.max(!index) as u64)?.to_be_bytes();
                [*c, *d] = [0, 0];
            }
            _ => {}
        }
        Ok(())
    }

    fn pool_index(&self, table: &EntryTable, index: u64) -> Result<u16> {
        let probe = self.probe;
        let ((length, first), stride, field) = match table {
            EntryTable::InCache(entries) => {
                let length = probe.get(self.cache, entries.length)?;
                ((length, self.cache.plus(entries.header.0)), entries.stride, entries.indices)
            }
            EntryTable::Array { array, stride, pool_index } => {
                (probe.meta_array(probe.get_ptr(self.cache, *array)?, 8)?, *stride, *pool_index)
            }
        };
        self.element(first.plus(field.offset), stride.0, index, length)
    }

    fn referenced(&self, index: u16) -> Result<u16> {
        let map = match self.layout.reference_map {
            ReferenceMap::InPool(field) => self.probe.get_ptr(self.pool.0, field)?,
            ReferenceMap::InCache(field) => self.probe.get_ptr(self.cache, field)?,
        };
        let (length, first) = self.probe.meta_array(map, 2)?;
        self.element(first, 2, index.into(), length)
    }

    fn element(&self, first: Addr, stride: u64, index: u64, length: u64) -> Result<u16> {
        if index >= length {
            return Err(Error::corrupt("a constant pool's cache", self.cache));
        }
        self.probe.u16(first.index(index, stride))
    }

    fn under_breakpoint(&self, method: Method, bci: u32) -> Result<u8> {
        let (probe, constant) = (self.probe, method.const_method(self.probe)?);
        let (layout, own) = (probe.layout::<Breakpoints>()?, &probe.meta()?.method);
        let wanted = [bci.into(), probe.get(constant, own.name_index)?, probe.get(constant, own.descriptor_index)?];
        let first = probe.get_ptr(self.pool.holder(probe)?.0, layout.first)?;
        for breakpoint in probe.list("a list of breakpoints", first, layout.next) {
            let breakpoint = breakpoint?;
            let get = |field| probe.get(breakpoint, field);
            if [get(layout.bci)?, get(layout.name_index)?, get(layout.descriptor_index)?] == wanted {
                return Ok(get(layout.opcode)? as u8);
            }
        }
        Err(Error::corrupt("a list of breakpoints", first))
    }
}

/// A quickened pair of instructions leaves its second one in place, so each stands for its first.
fn original_opcode(stored: u8) -> u8 {
    match stored {
        203..=210 | 234 => opcode::GETFIELD,
        211..=219 | 235 => opcode::PUTFIELD,
        220..=223 | 236 => opcode::ALOAD_0,
        224..=226 | 237 => opcode::ILOAD,
        227 | 233 => opcode::INVOKEVIRTUAL,
        228 | 229 => opcode::LOOKUPSWITCH,
        FAST_ALDC => opcode::LDC,
        FAST_ALDC_W => opcode::LDC_W,
        232 => opcode::RETURN,
        plain => plain,
    }
}
