//! Value objects that lie in place, in a field or an element, with no header (JEP 401; `oops/valueKlass.hpp`).

use types_db::layout::heap::ValueClasses;

use super::{Oop, Value};
use crate::hotspot::Probe;
use crate::hotspot::meta::{JavaField, Klass};
use crate::{Addr, Error, Result};

/// How many values within values a summary spells out.
const DEEPEST_SUMMARY: u32 = 4;
/// Set in the layout helper of an array whose elements cannot be null.
const NULL_FREE: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flat {
    pub klass: Klass,
    /// Where an object would start that had the same fields in the same places.
    origin: Addr,
}

impl Klass {
    /// The class of the elements of a flat array, and the offset in its objects of what an element starts with.
    pub fn flat_element(self, probe: &Probe<'_>) -> Result<(Self, u64)> {
        let element = Self(probe.get_ptr(self.0, probe.layout::<ValueClasses>()?.element_class)?);
        Ok((element, element.value_member(probe, |layout| layout.payload_offset)?))
    }

    fn value_member(self, probe: &Probe<'_>, member: fn(&ValueClasses) -> types_db::Field) -> Result<u64> {
        let layout = probe.layout::<ValueClasses>()?;
        probe.get(probe.get_ptr(self.0, layout.members)?, member(&layout))
    }
}

impl Flat {
    fn at(probe: &Probe<'_>, klass: Klass, payload: Addr) -> Result<Self> {
        let offset = klass.value_member(probe, |layout| layout.payload_offset)?;
        Ok(Self { klass, origin: Addr(payload.0.wrapping_sub(offset)) })
    }

    /// What a flat field of `holder` holds.
    pub(super) fn in_field(probe: &Probe<'_>, holder: Oop, field: &JavaField) -> Result<Value> {
        if field.info.null_marker_offset.map_or(Ok(1), |marker| probe.u8(holder.0.plus(marker.into())))? == 0 {
            return Ok(Value::Reference(None));
        }
        let layout = probe.layout::<ValueClasses>()?;
        let (count, first) = probe.meta_array(probe.get_ptr(field.holder.0, layout.field_classes)?, 8)?;
        let index = field.holder.fields(probe)?.iter().position(|it| it.info == field.info).map(|it| it as u64);
        let index = index.filter(|index| *index < count).ok_or(Error::corrupt("a flat field", holder.0))?;
        let klass = Klass(probe.get_ptr(first.index(index, layout.field_stride.0), layout.field_class)?);
        Self::at(probe, klass, holder.0.plus(field.info.offset.into())).map(Value::Flat)
    }

    /// What the element at `payload` of a flat array of this class holds.
    pub(super) fn in_array(probe: &Probe<'_>, array: Klass, payload: Addr) -> Result<Value> {
        let flat = Self::at(probe, array.flat_element(probe)?.0, payload)?;
        let is_null = probe.get(array.0, probe.meta()?.klass.layout_helper)? & NULL_FREE == 0
            && probe.u8(flat.origin.plus(flat.klass.value_member(probe, |layout| layout.null_marker_offset)?))? == 0;
        Ok(if is_null { Value::Reference(None) } else { Value::Flat(flat) })
    }

    pub fn read(self, probe: &Probe<'_>, field: &JavaField) -> Result<Value> {
        Oop(self.origin).read(probe, field)
    }

    /// As a record prints itself, `Point[x=1, y=2]`; a box is its number.
    pub fn summary(self, probe: &Probe<'_>) -> Result<String> {
        self.summary_within(probe, DEEPEST_SUMMARY)
    }

    fn summary_within(self, probe: &Probe<'_>, depth: u32) -> Result<String> {
        let name = self.klass.name(probe)?;
        let simple = name.rsplit(['.', '$']).next().unwrap_or_default();
        let Some(depth) = depth.checked_sub(1) else { return Ok(format!("{simple}[…]")) };
        let mut parts = Vec::new();
        for declaring in self.klass.lineage(probe)?.into_iter().rev() {
            for field in declaring.fields(probe)?.iter().filter(|it| !it.is_static() && !it.info.is_injected) {
                let text = match self.read(probe, field)? {
                    Value::Flat(inner) => inner.summary_within(probe, depth)?,
                    value => value.summary(probe)?,
                };
                if super::summary::is_box(&name) {
                    return Ok(text);
                }
                parts.push(format!("{}={text}", field.name));
            }
        }
        Ok(format!("{simple}[{}]", parts.join(", ")))
    }
}
