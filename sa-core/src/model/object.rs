//! One object: its class, its fields by name, its elements and, for a string, its text.

use std::sync::Arc;

use super::{Class, Field, ObjectReader, Value};
use crate::{Addr, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object(pub Addr);

/// The elements of an array.
#[derive(Clone, Copy, Debug)]
pub struct Elements {
    pub array_class: Class,
    /// Where the source finds the first.
    pub start: Addr,
    pub length: u64,
    pub log2_size: u8,
    /// The first letter of their descriptor.
    pub type_code: u8,
    /// They are value objects in place.
    pub are_flat: bool,
}

impl Elements {
    pub fn get(self, reader: &dyn ObjectReader, index: u64) -> Result<Value> {
        reader.element(&self, index)
    }
}

impl Object {
    pub fn class(self, reader: &dyn ObjectReader) -> Result<Class> {
        reader.class_of(self)
    }

    pub fn class_name(self, reader: &dyn ObjectReader) -> Result<Arc<str>> {
        self.class(reader)?.name(reader)
    }

    pub fn is_instance_of(self, reader: &dyn ObjectReader, class: &'static str) -> Result<bool> {
        reader.extends(self.class(reader)?, class)
    }

    pub fn read(self, reader: &dyn ObjectReader, field: &Field) -> Result<Value> {
        reader.field_value(self, field)
    }

    pub fn has_field(self, reader: &dyn ObjectReader, name: &'static str) -> Result<bool> {
        Ok(reader.field(self.class(reader)?, name)?.is_some_and(|field| !field.is_static))
    }

    /// The nearest field of that name. Where an application's subclass could shadow it, use [`declared`](Self::declared).
    pub fn value(self, reader: &dyn ObjectReader, name: &'static str) -> Result<Value> {
        let field = reader.field(self.class(reader)?, name)?.filter(|field| !field.is_static);
        self.read(reader, &*field.ok_or(Error::corrupt("an object", self.0))?)
    }

    /// The field that `class` itself declares, if this is an instance of it. A subclass cannot shadow it.
    pub fn declared(self, reader: &dyn ObjectReader, class: &str, name: &'static str) -> Result<Option<Value>> {
        for ancestor in reader.lineage(self.class(reader)?)? {
            if *ancestor.name(reader)? == *class {
                return reader.field(ancestor, name)?.map(|field| self.read(reader, &field)).transpose();
            }
        }
        Ok(None)
    }

    pub fn reference(self, reader: &dyn ObjectReader, name: &'static str) -> Result<Option<Object>> {
        Ok(self.value(reader, name)?.as_object())
    }

    pub fn integer(self, reader: &dyn ObjectReader, name: &'static str) -> Result<i64> {
        self.value(reader, name)?.as_integer().ok_or(Error::corrupt("an object", self.0))
    }

    pub fn elements(self, reader: &dyn ObjectReader) -> Result<Elements> {
        reader.elements_of(self)
    }

    /// The elements of an array of references, read as they are asked for.
    pub fn references(self, reader: &dyn ObjectReader) -> Result<impl Iterator<Item = Result<Option<Object>>>> {
        let elements = self.elements(reader)?;
        let in_place = move || Error::Unsupported(format!("the array at {} holds value objects in place", self.0));
        Ok((0..elements.length).map(move |index| match elements.get(reader, index)? {
            Value::Reference(element) => Ok(element),
            Value::Flat(_) => Err(in_place()),
            _ => Err(Error::corrupt("an array of references", self.0)),
        }))
    }

    /// The text of a `String`.
    pub fn string(self, reader: &dyn ObjectReader) -> Result<String> {
        self.string_prefix(reader, u64::MAX)
    }

    /// The first `max_chars` characters of a `String`, or of a `char[]`, in which a thread kept its name up to JDK 8.
    pub fn string_prefix(self, reader: &dyn ObjectReader, max_chars: u64) -> Result<String> {
        let is_string = self.has_field(reader, "value")?;
        let array = if is_string { self.reference(reader, "value")? } else { Some(self) };
        let array = array.ok_or(Error::corrupt("a string", self.0))?.elements(reader)?;
        let is_utf16 = array.type_code == b'C' || self.integer(reader, "coder")? != 0;
        // Up to JDK 7u5 a string could be a part of a longer array.
        let (first, count) = if array.type_code == b'C' && is_string && self.has_field(reader, "offset")? {
            (self.integer(reader, "offset")? as u64, self.integer(reader, "count")? as u64)
        } else {
            (0, array.length)
        };
        let elements_per_char = if is_utf16 && array.type_code != b'C' { 2 } else { 1 };
        let count = count.min(max_chars.saturating_mul(elements_per_char));
        if first.saturating_add(count) > array.length {
            return Err(Error::corrupt("a string", self.0));
        }
        let bytes = reader.text_bytes(&array, first, count, is_utf16)?;
        Ok(if is_utf16 {
            String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect::<Vec<_>>())
        } else {
            bytes.into_iter().map(char::from).collect()
        })
    }
}
