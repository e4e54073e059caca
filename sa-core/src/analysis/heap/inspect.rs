//! One object or class, field by field.

use super::expression::{self, Subject};
use super::handle::Moment;
use super::{require_rows, vm_struct};
use crate::hotspot::Probe;
use crate::hotspot::gc::classes::{Classes, HEAD, Lookup};
use crate::hotspot::gc::survey::Survey;
use crate::hotspot::gc::window::Window;
use crate::hotspot::meta::{JavaField, Klass, Shape};
use crate::hotspot::oop::{Contents, Oop, Value, primitive_name};
use crate::report::{FieldValue, InspectedField, InspectedKind, Inspection};
use crate::{Addr, Error, Result};

/// Of a string that is itself inspected, and of one in a field.
const LONGEST_TEXT: u64 = 1 << 20;
const LONGEST_FIELD_TEXT: u64 = 1000;
/// An element, and the line that shows it.
pub(super) const BYTES_PER_ELEMENT: u64 = 1000;

/// Of an array or a collection, `limit` elements are read.
pub fn read(probe: &Probe<'_>, text: &str, limit: usize) -> Result<Inspection> {
    if let Some(structure) = vm_struct::named(probe, text)? {
        return Ok(structure);
    }
    let (mut inspection, moment) =
        probe.between_collections_or_held(|| Ok((evaluated(probe, text, limit)?, Moment::now(probe)?)))?;
    if inspection.kind == InspectedKind::Vm {
        return Ok(inspection);
    }
    if let Some((typed, _)) = expression::leading_handle(text) {
        typed.warn_if_stale(probe, &moment);
        typed.advise_if_bare(probe, &moment);
    }
    let handle = |class: Option<&str>, address: Option<Addr>| moment.handle(class?, address?);
    let class =
        if inspection.kind == InspectedKind::Class { Some("java.lang.Class") } else { inspection.class.as_deref() };
    inspection.handle = handle(class, inspection.address);
    for field in inspection.fields.iter_mut().chain(&mut inspection.elements) {
        field.handle = handle(field.class.as_deref(), field.address);
    }
    Ok(inspection)
}

fn evaluated(probe: &Probe<'_>, text: &str, limit: usize) -> Result<Inspection> {
    match expression::evaluate(probe, text) {
        Ok(Subject::Statics(klass)) => statics(probe, klass),
        Ok(Subject::Value(Value::Reference(Some(object)), _)) => instance(probe, object, limit),
        Ok(Subject::Value(value, code)) => Ok(Inspection {
            class: primitive_name(code).map(str::to_owned),
            value: plain(probe, value, 0)?,
            text: Some(value.summary(probe)?),
            ..Inspection::empty(InspectedKind::Value)
        }),
        Err(error @ Error::NoMatch(_)) => vm_struct::recognised(probe, text)?.ok_or(error),
        Err(error) => Err(error),
    }
}

impl Inspection {
    pub(super) fn empty(kind: InspectedKind) -> Self {
        let (fields, elements) = (Vec::new(), Vec::new());
        Self {
            kind,
            class: None,
            address: None,
            size: None,
            value: FieldValue::Null,
            text: None,
            fields,
            length: None,
            elements,
            handle: None,
        }
    }
}

impl InspectedField {
    pub(super) fn new(name: String, value: FieldValue, text: String) -> Self {
        Self { name, type_name: None, value, text, address: None, class: None, key_address: None, handle: None }
    }
}

fn statics(probe: &Probe<'_>, klass: Klass) -> Result<Inspection> {
    let mirror = klass.mirror(probe)?.ok_or(Error::corrupt("a class's mirror", klass.0))?;
    let fields = klass.fields(probe)?;
    Ok(Inspection {
        class: Some(klass.name(probe)?.to_string()),
        address: Some(mirror.0),
        fields: fields.iter().filter(|it| it.is_static()).map(|it| field(probe, mirror, it)).collect::<Result<_>>()?,
        ..Inspection::empty(InspectedKind::Class)
    })
}

fn instance(probe: &Probe<'_>, object: Oop, limit: usize) -> Result<Inspection> {
    let klass = object.klass(probe)?;
    let measure = || {
        let (extents, classes) = (Survey::take(probe)?.extents(), Classes::new(probe)?);
        let mut window = Window::new(probe.memory(), &extents);
        Ok(window.at(object.0, HEAD, object.0).ok().and_then(|head| Some(Lookup::new(&classes).identify(head)?.1)))
    };
    let size = probe.row("the size of", object.0, measure)?.flatten();
    let text = probe.row("object", object.0, || object.preview_within(probe, LONGEST_TEXT))?.flatten();
    let mut inspection = Inspection {
        class: Some(klass.name(probe)?.to_string()),
        address: Some(object.0),
        size,
        value: plain(probe, Value::Reference(Some(object)), LONGEST_TEXT).unwrap_or(FieldValue::Null),
        text,
        ..Inspection::empty(InspectedKind::Object)
    };
    if *klass.name(probe)? == *"java.lang.Class"
        && let Some(mirrored) = Klass::of_mirror(probe, object)?
    {
        inspection.fields = statics(probe, mirrored)?.fields;
    }
    for declaring in klass.lineage(probe)?.into_iter().rev() {
        for declared in declaring.fields(probe)?.iter().filter(|it| !it.is_static() && !it.info.is_injected) {
            inspection.fields.push(field(probe, object, declared)?);
        }
    }
    let indexed = |index: usize| format!("[{index}]");
    if let Shape::Array { .. } = klass.shape(probe)? {
        let elements = object.elements(probe)?;
        inspection.length = Some(elements.length);
        let count = limit.min(elements.length as usize);
        require_rows(count, "elements", BYTES_PER_ELEMENT)?;
        for index in 0..count {
            inspection.elements.push(row(probe, indexed(index), || elements.get(probe, index as u64))?);
        }
        return Ok(inspection);
    }
    let expected = object.collection_size(probe).ok().flatten().unwrap_or(0);
    require_rows(limit.min(expected as usize), "elements", BYTES_PER_ELEMENT)?;
    let read = || Ok((object.collection_size(probe)?, object.contents(probe, limit)?));
    let (length, contents) = probe.row("collection", object.0, read)?.unwrap_or_default();
    inspection.length = length;
    let entry = |(key, value): (Option<Oop>, Option<Oop>)| {
        let name =
            probe.row("key", object.0, || Value::Reference(key).summary(probe))?.unwrap_or_else(|| "?".to_owned());
        Ok(InspectedField { key_address: key.map(|key| key.0), ..row(probe, name, || Ok(Value::Reference(value)))? })
    };
    let element = |(index, element)| row(probe, indexed(index), || Ok(Value::Reference(element)));
    inspection.elements = match contents {
        Some(Contents::Elements(elements)) => elements.into_iter().enumerate().map(element).collect::<Result<_>>()?,
        Some(Contents::Entries(entries)) => entries.into_iter().map(entry).collect::<Result<_>>()?,
        None => Vec::new(),
    };
    Ok(inspection)
}

fn field(probe: &Probe<'_>, holder: Oop, field: &JavaField) -> Result<InspectedField> {
    let element = field.descriptor.trim_start_matches('[');
    let class = || element.strip_prefix('L').unwrap_or(element).trim_end_matches(';').replace('/', ".");
    let name = element.bytes().next().and_then(primitive_name).map_or_else(class, str::to_owned);
    let type_name = Some(name + &"[]".repeat(field.descriptor.len() - element.len()));
    Ok(InspectedField { type_name, ..row(probe, field.name.clone(), || holder.read(probe, field))? })
}

fn row(probe: &Probe<'_>, name: String, read: impl Fn() -> Result<Value>) -> Result<InspectedField> {
    let describe = || {
        let value = read()?;
        Ok(InspectedField {
            address: value.as_oop().map(|object| object.0),
            class: value
                .as_oop()
                .map(|object| Ok::<_, Error>(object.klass(probe)?.name(probe)?.to_string()))
                .transpose()?,
            ..InspectedField::new(name.clone(), plain(probe, value, LONGEST_FIELD_TEXT)?, value.summary(probe)?)
        })
    };
    let row = probe.row("field", &name, describe)?;
    Ok(row.unwrap_or_else(|| InspectedField::new(name, FieldValue::Null, "?".to_owned())))
}

/// The value for programs.
fn plain(probe: &Probe<'_>, value: Value, max_chars: u64) -> Result<FieldValue> {
    Ok(match value {
        Value::Boolean(value) => FieldValue::Bool(value),
        Value::Integer(value) => FieldValue::Integer(value),
        Value::Char(unit) => FieldValue::Text(String::from_utf16_lossy(&[unit])),
        // Through its shortest decimal form, so that 0.1 stays 0.1.
        Value::Float(value) if value.is_finite() => {
            FieldValue::Float(value.to_string().parse().unwrap_or(value.into()))
        }
        Value::Double(value) if value.is_finite() => FieldValue::Float(value),
        Value::Reference(None) => FieldValue::Null,
        Value::Reference(Some(object)) if *object.klass(probe)?.name(probe)? == *"java.lang.String" => {
            FieldValue::Text(object.string_prefix(probe, max_chars)?)
        }
        _ => match value.as_oop().map(|object| object.unboxed(probe)).transpose()?.flatten() {
            Some(primitive) => plain(probe, primitive, 0)?,
            None => FieldValue::Text(value.summary(probe)?),
        },
    })
}
