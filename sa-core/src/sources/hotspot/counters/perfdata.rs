//! The VM's performance counters, read from its memory and not from the `hsperfdata` file (`runtime/perfMemory.hpp`).

use types_db::layout::classes::counters::PerfHeader;
use types_db::layout::vm;

use crate::base::cursor::c_text;
use crate::sources::hotspot::Probe;
use crate::{Error, Result};

const MAGIC: [u8; 4] = [0xca, 0xfe, 0xc0, 0xc0];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PerfValue {
    Number(i64),
    Text(String),
}

#[derive(Clone, Debug)]
pub struct PerfCounter {
    pub name: String,
    pub value: PerfValue,
    /// 1 none, 2 bytes, 3 ticks, 4 events, 5 string, 6 hertz.
    pub units: u8,
    /// 1 constant, 2 monotonic, 3 variable.
    pub variability: u8,
}

/// Empty under `-XX:-UsePerfData`.
#[derive(Clone, Debug, Default)]
pub struct PerfData {
    pub counters: Vec<PerfCounter>,
}

impl PerfData {
    pub fn read(probe: &Probe<'_>) -> Result<Self> {
        let layout = probe.layout::<vm::PerfData>()?;
        let Some(prologue) = probe.global_ptr(layout.prologue)?.non_null() else { return Ok(Self::default()) };
        let damaged = || Error::corrupt("the performance counters' block", prologue);
        if probe.array(prologue.plus(layout.magic.offset))? != MAGIC {
            return Err(damaged());
        }
        let count = probe.get(prologue, layout.entry_count)?;
        let block = probe.bytes(prologue, probe.get(prologue, layout.used)?)?;
        let mut rest = block.get(probe.get(prologue, layout.first_entry)? as usize..).ok_or_else(damaged)?;
        let mut counters = Vec::new();
        while (counters.len() as u64) < count {
            let entry = layout.entry_length.read(rest).and_then(|length| rest.split_off(..length as usize));
            match entry.and_then(|entry| parse_entry(&layout, entry)) {
                Some(counter) => counters.push(counter),
                // The count rises before the newest entry is filled in.
                None if counters.len() as u64 + 1 == count => break,
                None => return Err(damaged()),
            }
        }
        // The bytes in use rise before the count does, by one entry.
        let is_whole = counters.len() as u64 + 1 == count
            || layout.entry_length.read(rest).is_none_or(|next| next == 0 || next == rest.len() as u64);
        if is_whole { Ok(Self { counters }) } else { Err(damaged()) }
    }

    /// Adds the fields of the block's header, under the names that the JDK's tools give them.
    pub fn add_header(&mut self, probe: &Probe<'_>) -> Result<()> {
        let (layout, header) = (probe.layout::<vm::PerfData>()?, probe.layout::<PerfHeader>()?);
        let Some(prologue) = probe.global_ptr(layout.prologue)?.non_null() else { return Ok(()) };
        let field = |field| probe.get_int(prologue, field);
        let (none, bytes, ticks) = (1, 2, 3);
        for (name, units, value) in [
            ("majorVersion", none, field(header.major_version)?),
            ("minorVersion", none, field(header.minor_version)?),
            ("overflow", bytes, field(header.overflow)?),
            ("size", bytes, probe.global(header.capacity)? as i64),
            ("timestamp", ticks, field(header.changed_at)?),
            ("used", bytes, field(layout.used)?),
        ] {
            let (name, value) = (format!("sun.perfdata.{name}"), PerfValue::Number(value));
            self.counters.push(PerfCounter { name, value, units, variability: 3 });
        }
        Ok(())
    }

    fn value(&self, name: &str) -> Option<&PerfValue> {
        self.counters.iter().find(|counter| counter.name == name).map(|counter| &counter.value)
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        if let PerfValue::Number(number) = self.value(name)? { Some(*number) } else { None }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        if let PerfValue::Text(text) = self.value(name)? { Some(text) } else { None }
    }

    /// A counter of ticks, in seconds.
    pub fn seconds(&self, name: &str) -> Option<f64> {
        Some(self.number(name)? as f64 / self.number("sun.os.hrt.frequency").filter(|hertz| *hertz > 0)? as f64)
    }
}

fn parse_entry(layout: &vm::PerfData, entry: &[u8]) -> Option<PerfCounter> {
    let data = entry.get(layout.data_offset.read(entry)? as usize..)?;
    let value = match (layout.data_type.read(entry)? as u8, layout.vector_length.read(entry)?) {
        (b'J', 0) => PerfValue::Number(i64::from_le_bytes(*data.first_chunk()?)),
        (b'B', length) => PerfValue::Text(c_text(data.get(..length as usize)?).into_owned()),
        _ => return None,
    };
    Some(PerfCounter {
        name: c_text(entry.get(layout.name_offset.read(entry)? as usize..)?).into_owned(),
        value,
        units: layout.data_units.read(entry)? as u8,
        variability: layout.data_variability.read(entry)? as u8,
    })
}
