//! One object: its class, its fields by name, its elements and, for a string, its text.

use super::flat::Flat;
use super::{ObjectFormat, type_code};
use crate::hotspot::Probe;
use crate::hotspot::meta::{FLAT_ELEMENT, JavaField, Klass, Shape};
use crate::{Addr, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Oop(pub Addr);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Boolean(bool),
    Char(u16),
    /// A byte, short, int or long.
    Integer(i64),
    Float(f32),
    Double(f64),
    Reference(Option<Oop>),
    Flat(Flat),
}

impl Value {
    /// Reads a value whose descriptor starts with `type_code`.
    pub fn read(probe: &Probe<'_>, at: Addr, type_code: u8) -> Result<Self> {
        Ok(match type_code {
            b'Z' => Self::Boolean(probe.u8(at)? != 0),
            b'C' => Self::Char(probe.u16(at)?),
            b'B' => Self::Integer((probe.u8(at)? as i8).into()),
            b'S' => Self::Integer((probe.u16(at)? as i16).into()),
            b'I' => Self::Integer(probe.i32(at)?.into()),
            b'J' => Self::Integer(probe.u64(at)? as i64),
            b'F' => Self::Float(f32::from_bits(probe.u32(at)?)),
            b'D' => Self::Double(f64::from_bits(probe.u64(at)?)),
            b'L' | b'[' => Self::Reference(probe.heap_reference(at)?),
            _ => return Err(Error::corrupt("the type of a field", at)),
        })
    }

    pub fn as_oop(self) -> Option<Oop> {
        if let Self::Reference(oop) = self { oop } else { None }
    }

    pub fn as_integer(self) -> Option<i64> {
        match self {
            Self::Boolean(value) => Some(value.into()),
            Self::Char(value) => Some(value.into()),
            Self::Integer(value) => Some(value),
            _ => None,
        }
    }
}

/// Where an array's elements lie.
#[derive(Clone, Copy, Debug)]
pub struct Elements {
    pub start: Addr,
    pub length: u64,
    pub log2_size: u8,
    /// A `BasicType`.
    element_type: u8,
    array_class: Klass,
}

impl Elements {
    /// The first letter of the elements' descriptor.
    pub fn type_code(self) -> u8 {
        type_code(self.element_type)
    }

    pub fn get(self, probe: &Probe<'_>, index: u64) -> Result<Value> {
        let at = self.start.plus(index << self.log2_size);
        match self.element_type {
            FLAT_ELEMENT => Flat::in_array(probe, self.array_class, at),
            _ => Value::read(probe, at, self.type_code()),
        }
    }
}

impl Klass {
    pub fn static_value(self, probe: &Probe<'_>, name: &'static str) -> Result<Value> {
        let field = self.field(probe, name)?.filter(|field| field.is_static()).ok_or(Error::Missing(name))?;
        field.holder.mirror(probe)?.ok_or(Error::corrupt("a class's mirror", self.0))?.read(probe, &field)
    }
}

impl Oop {
    pub fn klass(self, probe: &Probe<'_>) -> Result<Klass> {
        ObjectFormat::of(probe)?.klass_of(probe, self.0)
    }

    pub fn read(self, probe: &Probe<'_>, field: &JavaField) -> Result<Value> {
        if field.info.is_flat {
            return Flat::in_field(probe, self, field);
        }
        Value::read(probe, self.0.plus(field.info.offset.into()), field.type_code())
    }

    pub fn has_field(self, probe: &Probe<'_>, name: &'static str) -> Result<bool> {
        Ok(self.klass(probe)?.field(probe, name)?.is_some_and(|field| !field.is_static()))
    }

    /// The nearest field of that name. Where an application's subclass could shadow it, use [`read`](Self::read).
    pub fn value(self, probe: &Probe<'_>, name: &'static str) -> Result<Value> {
        let field = self.klass(probe)?.field(probe, name)?.filter(|field| !field.is_static());
        self.read(probe, &*field.ok_or(Error::corrupt("an object", self.0))?)
    }

    pub fn reference(self, probe: &Probe<'_>, name: &'static str) -> Result<Option<Oop>> {
        Ok(self.value(probe, name)?.as_oop())
    }

    pub fn integer(self, probe: &Probe<'_>, name: &'static str) -> Result<i64> {
        self.value(probe, name)?.as_integer().ok_or(Error::corrupt("an object", self.0))
    }

    pub fn elements(self, probe: &Probe<'_>) -> Result<Elements> {
        let damaged = Error::corrupt("an array", self.0);
        let array_class = self.klass(probe)?;
        let Shape::Array { header, log2_element, element_type, .. } = array_class.shape(probe)? else {
            return Err(damaged);
        };
        let length = probe.i32(self.0.plus(ObjectFormat::of(probe)?.array_length_offset()))?;
        let length = u64::try_from(length).map_err(|_| damaged)?;
        Ok(Elements { start: self.0.plus(header.into()), length, log2_size: log2_element, element_type, array_class })
    }

    /// The elements of an array of references, read as they are asked for.
    pub fn references(self, probe: &Probe<'_>) -> Result<impl Iterator<Item = Result<Option<Oop>>>> {
        let elements = self.elements(probe)?;
        let in_place = move || Error::Unsupported(format!("the array at {} holds value objects in place", self.0));
        Ok((0..elements.length).map(move |index| match elements.get(probe, index)? {
            Value::Reference(element) => Ok(element),
            Value::Flat(_) => Err(in_place()),
            _ => Err(Error::corrupt("an array of references", self.0)),
        }))
    }

    /// The text of a `String`.
    pub fn string(self, probe: &Probe<'_>) -> Result<String> {
        self.string_prefix(probe, u64::MAX)
    }

    /// The first `max_chars` characters of a `String`.
    pub fn string_prefix(self, probe: &Probe<'_>, max_chars: u64) -> Result<String> {
        let array = self.reference(probe, "value")?.ok_or(Error::corrupt("a string", self.0))?.elements(probe)?;
        let is_utf16 = array.log2_size == 1 || self.integer(probe, "coder")? != 0;
        let length = (array.length << array.log2_size).min(max_chars.saturating_mul(1 + u64::from(is_utf16)));
        let bytes = probe.bytes(array.start, length)?;
        Ok(if is_utf16 {
            String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect::<Vec<_>>())
        } else {
            bytes.into_iter().map(char::from).collect()
        })
    }
}
