//! The fields that a class declares, and those that the VM injects (`oops/fieldInfo.hpp`).

use std::rc::Rc;
use std::sync::Arc;

use types_db::layout::meta::{FieldEncoding, FieldFlags};
use types_db::{Const, Varint};

use super::{Klass, Symbol};
use crate::base::cursor::Cursor;
use crate::model::Field;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::memos;
use crate::{Error, Result};

const ACC_STATIC: u16 = 0x8;
/// The access flags that a class file can give a field.
const ACC_WRITTEN: u16 = 0x50df;
const ACC_HAS_GENERIC_SIGNATURE: u16 = 0x800;

#[derive(Clone, Debug)]
pub struct JavaField {
    /// As analyses see it.
    pub field: Arc<Field>,
    pub info: FieldInfo,
}

/// A field as it is stored. An index of 0 means none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FieldInfo {
    pub access: u16,
    /// In the object, or for a static field in the class's mirror.
    pub offset: u32,
    /// An injected field's indexes are into the VM's symbols, not the pool.
    pub is_injected: bool,
    /// It holds a value object in place, and not a reference to one.
    pub is_flat: bool,
    /// Where a flat field that can be null has the byte that is 0 then.
    pub null_marker_offset: Option<u32>,
    pub name_index: u16,
    pub descriptor_index: u16,
    pub constant_value_index: u16,
    pub generic_signature_index: u16,
}

impl std::ops::Deref for JavaField {
    type Target = Field;

    fn deref(&self) -> &Field {
        &self.field
    }
}

impl Klass {
    /// The class's own fields in class-file order, then the injected ones. An array has none.
    pub fn fields(self, probe: &Probe<'_>) -> Result<Rc<[Rc<JavaField>]>> {
        probe.memo(memos::DeclaredFields, self, || {
            let describe = |info: FieldInfo| {
                let text = |index| match info.is_injected {
                    true => Symbol::of_vm(probe, index)?.text(probe),
                    false => self.pool(probe)?.text(probe, index),
                };
                let field = Field {
                    name: text(info.name_index)?,
                    descriptor: text(info.descriptor_index)?,
                    holder: self.into(),
                    place: info.offset,
                    is_static: info.access & ACC_STATIC != 0,
                    is_injected: info.is_injected,
                    is_flat: info.is_flat,
                };
                Ok(Rc::new(JavaField { field: field.into(), info }))
            };
            self.field_infos(probe)?.into_iter().map(describe).collect()
        })
    }

    /// The nearest field of that name, static or not, in the class or its superclasses.
    pub fn find_field(self, probe: &Probe<'_>, name: &str) -> Result<Option<Rc<JavaField>>> {
        for klass in self.lineage(probe)? {
            if let Some(field) = klass.fields(probe)?.iter().find(|field| field.name == name) {
                return Ok(Some(field.clone()));
            }
        }
        Ok(None)
    }

    /// As [`find_field`](Self::find_field), remembered, for a field that the JDK's own class is known to have.
    pub fn field(self, probe: &Probe<'_>, name: &'static str) -> Result<Option<Rc<JavaField>>> {
        probe.memo(memos::FieldsByName, (self, name), || self.find_field(probe, name))
    }

    pub fn field_infos(self, probe: &Probe<'_>) -> Result<Vec<FieldInfo>> {
        if self.is_array(probe)? {
            return Ok(Vec::new());
        }
        let meta = probe.meta()?;
        match &meta.fields {
            &FieldEncoding::Array { array, java_count } => {
                let words = probe.meta_u16s(probe.get_ptr(self.0, array)?)?;
                from_array(&words, probe.get(self.0, java_count)? as usize)
                    .ok_or(Error::corrupt("a list of fields", self.0))
            }
            FieldEncoding::Stream(stream, flags) => {
                let bytes = probe.meta_bytes(probe.get_ptr(self.0, *stream)?)?;
                from_stream(Cursor::new(&bytes, "a list of fields", self.0), meta.varint, flags)
            }
        }
    }
}

/// Six words a field, then one more for each field that has a generic signature.
fn from_array(words: &[u16], java_count: usize) -> Option<Vec<FieldInfo>> {
    let mut fields = Vec::new();
    let mut signatures_start = words.len();
    for [access, name_index, descriptor_index, constant_value_index, low, high] in words.as_chunks().0.iter().copied() {
        if fields.len() * 6 >= signatures_start {
            break;
        }
        signatures_start -= usize::from(access & ACC_HAS_GENERIC_SIGNATURE != 0);
        let (offset, is_injected) = ((u32::from(high) << 16 | u32::from(low)) >> 2, fields.len() >= java_count);
        let named = FieldInfo { name_index, descriptor_index, constant_value_index, ..FieldInfo::default() };
        fields.push(FieldInfo { access, offset, is_injected, ..named });
    }
    let mut signatures = words.get(signatures_start..)?.iter();
    for field in &mut fields {
        if field.access & ACC_HAS_GENERIC_SIGNATURE != 0 {
            field.generic_signature_index = *signatures.next()?;
        }
        field.access &= ACC_WRITTEN;
    }
    Some(fields)
}

fn from_stream(mut stream: Cursor<'_>, encoding: Varint, bits: &FieldFlags) -> Result<Vec<FieldInfo>> {
    let mut next = || stream.varint(encoding);
    let count = next()?.saturating_add(next()?);
    let mut fields = Vec::new();
    for _ in 0..count {
        let (name_index, descriptor_index, offset) = (next()? as u16, next()? as u16, next()?);
        let (access, flags) = (next()? as u16 & ACC_WRITTEN, next()?);
        let is_set = |bit: Const| flags.checked_shr(bit.0 as u32).is_some_and(|rest| rest & 1 != 0);
        let mut optional = |bit: Option<Const>| bit.is_some_and(is_set).then(&mut next).transpose();
        let constant_value_index = optional(Some(bits.has_constant_value))?.unwrap_or(0) as u16;
        let generic_signature_index = optional(Some(bits.has_generic_signature))?.unwrap_or(0) as u16;
        optional(Some(bits.has_contention_group))?;
        let is_flat = optional(bits.is_flat)?.is_some();
        fields.push(FieldInfo {
            access,
            offset,
            is_injected: is_set(bits.is_injected),
            is_flat,
            null_marker_offset: optional(bits.has_null_marker)?,
            name_index,
            descriptor_index,
            constant_value_index,
            generic_signature_index,
        });
    }
    Ok(fields)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn six_generic_signatures_are_not_taken_for_a_field() {
        let mut words: Vec<u16> = (0..6).flat_map(|index| [0x801, 1, 2, 0, (16 + 4 * index) << 2 | 1, 0]).collect();
        words.extend(100..106);
        let fields = from_array(&words, 5).unwrap();
        assert_eq!(fields.len(), 6);
        let last = fields[5];
        assert_eq!((last.access, last.offset, last.generic_signature_index, last.is_injected), (1, 36, 105, true));
    }
}
