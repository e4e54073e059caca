//! Value objects that lie in place, in a field or an element, with no header (JEP 401; `oops/valueKlass.hpp`).

use types_db::layout::heap::ValueClasses;

use crate::model::{Field, Flat, Object, Value};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::Klass;
use crate::{Addr, Error, Result};

/// Set in the layout helper of an array whose elements cannot be null.
const NULL_FREE: u64 = 1 << 24;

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

fn flat_at(probe: &Probe<'_>, klass: Klass, payload: Addr) -> Result<Flat> {
    let offset = klass.value_member(probe, |layout| layout.payload_offset)?;
    Ok(Flat { class: klass.into(), origin: Object(Addr(payload.0.wrapping_sub(offset))) })
}

/// What a flat field of `holder` holds.
pub(super) fn in_field(probe: &Probe<'_>, holder: Object, field: &Field) -> Result<Value> {
    let declared = Klass::from(field.holder).fields(probe)?;
    let found = (0..).zip(declared.iter()).find(|(_, it)| !it.is_static && it.place == field.place && it.is_flat);
    let (index, field) = found.ok_or(Error::corrupt("a flat field", holder.0))?;
    if field.info.null_marker_offset.map_or(Ok(1), |marker| probe.u8(holder.0.plus(marker.into())))? == 0 {
        return Ok(Value::Reference(None));
    }
    let layout = probe.layout::<ValueClasses>()?;
    let (count, first) = probe.meta_array(probe.get_ptr(field.holder.0, layout.field_classes)?, 8)?;
    if index >= count {
        return Err(Error::corrupt("a flat field", holder.0));
    }
    let klass = Klass(probe.get_ptr(first.index(index, layout.field_stride.0), layout.field_class)?);
    flat_at(probe, klass, holder.0.plus(field.info.offset.into())).map(Value::Flat)
}

/// What the element at `payload` of a flat array of this class holds.
pub(super) fn in_array(probe: &Probe<'_>, array: Klass, payload: Addr) -> Result<Value> {
    let flat = flat_at(probe, array.flat_element(probe)?.0, payload)?;
    let is_null = probe.get(array.0, probe.meta()?.klass.layout_helper)? & NULL_FREE == 0
        && probe
            .u8(flat.origin.0.plus(Klass::from(flat.class).value_member(probe, |layout| layout.null_marker_offset)?))?
            == 0;
    Ok(if is_null { Value::Reference(None) } else { Value::Flat(flat) })
}
