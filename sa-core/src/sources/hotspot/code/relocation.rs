//! A blob's relocations: which instructions hold a reference, a call or an address (`code/relocInfo.hpp`,
//! `code/exceptionHandlerTable.hpp`). And its tables of exceptions.

use types_db::layout::jit::{RelocationEncoding, RelocationTypes};

use super::NMethod;
use crate::base::cursor::Cursor;
use crate::process::arch::decode::RelocationFormat;
use crate::sources::hotspot::Probe;
use crate::{Addr, Result};

const FILLER: u16 = 0;
const DATA_PREFIX: u16 = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    Oop,
    Metadata,
    /// A call of a Java method, by HotSpot's word for it.
    JavaCall(&'static str),
    RuntimeCall,
    ExternalWord,
    Poll,
    Other(&'static str),
}

impl RelocationKind {
    fn of(number: u16, barrier: Option<u16>) -> Self {
        match number {
            _ if barrier.is_some_and(|first| number >= first) => Self::Other("barrier"),
            1 => Self::Oop,
            2 => Self::JavaCall("virtual_call"),
            3 => Self::JavaCall("optimized virtual_call"),
            4 => Self::JavaCall("static_call"),
            5 => Self::Other("static_stub"),
            6 | 14 => Self::RuntimeCall,
            7 => Self::ExternalWord,
            8 => Self::Other("internal_word"),
            9 => Self::Other("section_word"),
            10 => Self::Poll,
            11 => Self::Other("poll_return"),
            12 => Self::Metadata,
            13 => Self::Other("trampoline_stub"),
            16 => Self::Other("post_call_nop"),
            17 => Self::Other("entry_guard"),
            _ => Self::Other("other"),
        }
    }

    /// As HotSpot prints it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Oop => "oop",
            Self::Metadata => "metadata",
            Self::RuntimeCall => "runtime_call",
            Self::ExternalWord => "external_word",
            Self::Poll => "poll",
            Self::JavaCall(word) | Self::Other(word) => word,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The first byte of an instruction, or a word of the constants.
    pub addr: Addr,
    pub kind: RelocationKind,
    /// Whether the instruction holds its reference or class compressed.
    pub is_narrow: bool,
    /// Of an oop or metadata, its entry in the nmethod's table; 0 if only the instruction has it.
    pub index: u32,
}

/// Where an exception that comes out of a call is caught.
#[derive(Clone, Copy, Debug)]
pub struct Catch {
    pub return_address: Addr,
    /// Of the handler; -1 if the exception leaves the method.
    pub bci: i32,
    pub handler: Addr,
}

impl NMethod {
    pub fn relocations(&self, probe: &Probe<'_>) -> Result<Vec<Relocation>> {
        let (span, encoding) = (self.sections(probe)?.relocations, *probe.layout::<RelocationEncoding>()?);
        let (bytes, format) = (probe.bytes(span.start, span.len())?, probe.target().arch().relocation_format(encoding));
        let type_bits = if encoding == RelocationEncoding::FourBitType { 4 } else { 5 };
        let barrier = probe.layout::<RelocationTypes>()?.barrier.map(|number| number.0 as u16);
        let stream = Cursor::new(&bytes, "an nmethod's relocations", span.start);
        // Older AArch64 builds count bytes rather than instructions, and nothing but the code's length shows it.
        for unit in [format.unit, 1] {
            let relocations =
                decode(stream.clone(), self.blob.content, type_bits, RelocationFormat { unit, ..format }, barrier)?;
            if relocations.last().is_none_or(|last| last.addr <= self.blob.code.end) {
                return Ok(relocations);
            }
        }
        Err(stream.corrupt())
    }

    /// Each instruction that may fault, and where the VM then continues.
    pub fn implicit_exceptions(&self, probe: &Probe<'_>) -> Result<Vec<(Addr, Addr)>> {
        let (span, code) = (self.sections(probe)?.null_checks, self.blob.code.start);
        let bytes = probe.bytes(span.start, span.len())?;
        let mut table = Cursor::new(&bytes, "an nmethod's null checks", span.start);
        let count = if bytes.is_empty() { 0 } else { table.u32()? };
        (0..count).map(|_| Ok((code.plus(table.u32()?.into()), code.plus(table.u32()?.into())))).collect()
    }

    pub fn catches(&self, probe: &Probe<'_>) -> Result<Vec<Catch>> {
        const ENTRY: usize = 12;
        let (span, code) = (self.sections(probe)?.handlers, self.blob.code.start);
        let bytes = probe.bytes(span.start, span.len())?;
        let mut table = Cursor::new(&bytes, "an nmethod's exception handlers", span.start);
        let mut catches = Vec::new();
        // A header has the number of entries that follow where those have a bci.
        let entry =
            |table: &mut Cursor<'_>| -> Result<_> { Ok((table.u32()?, code.plus(table.u32()?.into()), table.u32()?)) };
        while table.rest().len() >= ENTRY {
            let (count, return_address, _) = entry(&mut table)?;
            for _ in 0..count {
                let (bci, handler, _) = entry(&mut table)?;
                catches.push(Catch { return_address, bci: bci as i32, handler });
            }
        }
        Ok(catches)
    }
}

/// Each record is 16 bits: a type, a format, and the distance from the one before. A prefix carries its data.
fn decode(
    mut stream: Cursor<'_>,
    mut addr: Addr,
    type_bits: u32,
    format: RelocationFormat,
    barrier: Option<u16>,
) -> Result<Vec<Relocation>> {
    let (rest_bits, mut relocations, mut index) = (16 - type_bits, Vec::new(), 0);
    let distance_bits = rest_bits - format.format_bits;
    while !stream.rest().is_empty() {
        let record = stream.u16()?;
        let (number, rest) = (record >> rest_bits, record & ((1 << rest_bits) - 1));
        if number == DATA_PREFIX {
            let has_words = 1 << (rest_bits - 1);
            index = match rest.checked_sub(has_words) {
                None => rest.into(),
                Some(count) => match stream.take(2 * usize::from(count))? {
                    [a, b] | [a, b, _, _] => u16::from_le_bytes([*a, *b]).into(),
                    [a, b, c, d, ..] => u32::from_le_bytes([*c, *d, *a, *b]),
                    _ => 0,
                },
            };
            continue;
        }
        addr = addr.index((rest & ((1 << distance_bits) - 1)).into(), format.unit);
        let (is_narrow, index) = (rest >> distance_bits == format.narrow, std::mem::take(&mut index));
        relocations.extend((number != FILLER).then(|| Relocation {
            addr,
            kind: RelocationKind::of(number, barrier),
            is_narrow,
            index,
        }));
    }
    Ok(relocations)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn decoded(records: &[u16]) -> Result<Vec<Relocation>> {
        let bytes: Vec<_> = records.iter().flat_map(|record| record.to_le_bytes()).collect();
        let format = RelocationFormat { format_bits: 2, unit: 1, narrow: 3 };
        decode(Cursor::new(&bytes, "relocations", Addr::NULL), Addr(100), 4, format, None)
    }

    #[test]
    fn fillers_advance_and_a_prefix_holds_for_one_record() {
        let found = decoded(&[0x03ff, 0xf007, 0x1c01, 0xc002]).unwrap();
        let oop = Relocation { addr: Addr(1124), kind: RelocationKind::Oop, is_narrow: true, index: 7 };
        let metadata = Relocation { addr: Addr(1126), kind: RelocationKind::Metadata, is_narrow: false, index: 0 };
        assert_eq!(found, [oop, metadata]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_stream_fails_or_is_in_order(records: Vec<u16>) {
            prop_assert!(decoded(&records).unwrap_or_default().is_sorted_by_key(|it| it.addr));
        }
    }
}
