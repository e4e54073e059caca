//! One object or class, field by field.

use super::expression::{self, Subject};
use crate::analysis::library::Contents;
use crate::base::allowance::require_rows;
use crate::model::{Class, Field, Object, ObjectReader, Value, primitive_name};
use crate::report::{FieldValue, InspectedField, InspectedKind, Inspection};
use crate::{Addr, Result};

/// Of a string that is itself inspected, and of one in a field.
const LONGEST_TEXT: u64 = 1 << 20;
const LONGEST_FIELD_TEXT: u64 = 1000;
/// An element, and the line that shows it.
pub(crate) const BYTES_PER_ELEMENT: u64 = 1000;

/// Of an array or a collection, `limit` elements are read.
pub fn read(reader: &dyn ObjectReader, text: &str, limit: usize) -> Result<Inspection> {
    let (mut inspection, moment) = reader.steadily(|| Ok((evaluated(reader, text, limit)?, reader.moment()?)))?;
    if let Some((typed, _)) = expression::leading_handle(text) {
        typed.warn_if_stale(reader, &moment);
        typed.advise_if_bare(reader, &moment);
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

fn evaluated(reader: &dyn ObjectReader, text: &str, limit: usize) -> Result<Inspection> {
    match expression::evaluate(reader, text)? {
        Subject::Statics(class) if reader.require_values().is_err() => instance(reader, class.mirror(reader)?, limit),
        Subject::Statics(class) => statics(reader, class),
        Subject::Value(Value::Reference(Some(object)), _) => instance(reader, object, limit),
        Subject::Value(value, code) => Ok(Inspection {
            class: primitive_name(code).map(str::to_owned),
            value: plain(reader, value, 0)?,
            text: Some(value.summary(reader)?),
            ..Inspection::empty(InspectedKind::Value)
        }),
    }
}

impl Inspection {
    pub(crate) fn empty(kind: InspectedKind) -> Self {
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
    pub(crate) fn new(name: String, value: FieldValue, text: String) -> Self {
        Self { name, type_name: None, value, text, address: None, class: None, key_address: None, handle: None }
    }
}

fn statics(reader: &dyn ObjectReader, class: Class) -> Result<Inspection> {
    let mirror = class.mirror(reader)?;
    let fields = reader.fields(class)?;
    Ok(Inspection {
        class: Some(class.name(reader)?.to_string()),
        address: Some(mirror.0),
        fields: fields.iter().filter(|it| it.is_static).map(|it| field(reader, mirror, it)).collect::<Result<_>>()?,
        ..Inspection::empty(InspectedKind::Class)
    })
}

fn instance(reader: &dyn ObjectReader, object: Object, limit: usize) -> Result<Inspection> {
    let class = object.class(reader)?;
    let size = reader.row("the size of", object.0, || reader.size_of(object))?.flatten();
    let text = reader.row("object", object.0, || object.preview_within(reader, LONGEST_TEXT))?.flatten();
    let mut inspection = Inspection {
        class: Some(class.name(reader)?.to_string()),
        address: Some(object.0),
        size,
        value: plain(reader, Value::Reference(Some(object)), LONGEST_TEXT).unwrap_or(FieldValue::Null),
        text,
        ..Inspection::empty(InspectedKind::Object)
    };
    if let Err(lack) = reader.require_values() {
        reader.budget().announce(lack.to_string());
        let (targets, length) = reader.bare_contents(object, limit)?;
        let target = |target| row(reader, "<reference>".to_owned(), || Ok(Value::Reference(Some(target))));
        let elements = targets.into_iter().map(target).collect::<Result<_>>()?;
        return Ok(Inspection { length, elements, ..inspection });
    }
    if *class.name(reader)? == *"java.lang.Class"
        && let Some(mirrored) = reader.class_of_mirror(object)?
    {
        inspection.fields = statics(reader, mirrored)?.fields;
    }
    if !reader.has_instance_fields(object)? {
        return Ok(inspection);
    }
    for declaring in reader.lineage(class)?.into_iter().rev() {
        for declared in reader.fields(declaring)?.iter().filter(|it| it.is_declared_by_instances()) {
            inspection.fields.push(field(reader, object, declared)?);
        }
    }
    let indexed = |index: usize| format!("[{index}]");
    if class.is_array(reader)? {
        let elements = object.elements(reader)?;
        inspection.length = Some(elements.length);
        let count = limit.min(elements.length as usize);
        require_rows(count, "elements", BYTES_PER_ELEMENT)?;
        for index in 0..count {
            inspection.elements.push(row(reader, indexed(index), || elements.get(reader, index as u64))?);
        }
        return Ok(inspection);
    }
    let expected = object.collection_size(reader).ok().flatten().unwrap_or(0);
    require_rows(limit.min(expected as usize), "elements", BYTES_PER_ELEMENT)?;
    let read = || Ok((object.collection_size(reader)?, object.contents(reader, limit)?));
    let (length, contents) = reader.row("collection", object.0, read)?.unwrap_or_default();
    inspection.length = length;
    let entry = |(key, value): (Option<Object>, Option<Object>)| {
        let name =
            reader.row("key", object.0, || Value::Reference(key).summary(reader))?.unwrap_or_else(|| "?".to_owned());
        Ok(InspectedField { key_address: key.map(|key| key.0), ..row(reader, name, || Ok(Value::Reference(value)))? })
    };
    let element = |(index, element)| row(reader, indexed(index), || Ok(Value::Reference(element)));
    inspection.elements = match contents {
        Some(Contents::Elements(elements)) => elements.into_iter().enumerate().map(element).collect::<Result<_>>()?,
        Some(Contents::Entries(entries)) => entries.into_iter().map(entry).collect::<Result<_>>()?,
        None => Vec::new(),
    };
    Ok(inspection)
}

fn field(reader: &dyn ObjectReader, holder: Object, field: &Field) -> Result<InspectedField> {
    let element = field.descriptor.trim_start_matches('[');
    let class = || element.strip_prefix('L').unwrap_or(element).trim_end_matches(';').replace('/', ".");
    let name = element.bytes().next().and_then(primitive_name).map_or_else(class, str::to_owned);
    // A heap dump does not have the type of a reference.
    let type_name = (!name.is_empty()).then(|| name + &"[]".repeat(field.descriptor.len() - element.len()));
    Ok(InspectedField { type_name, ..row(reader, field.name.clone(), || holder.read(reader, field))? })
}

fn row(reader: &dyn ObjectReader, name: String, read: impl Fn() -> Result<Value>) -> Result<InspectedField> {
    let describe = || {
        let value = read()?;
        Ok(InspectedField {
            address: value.as_object().map(|object| object.0),
            class: value.as_object().map(|object| object.class_name(reader)).transpose()?.map(|name| name.to_string()),
            ..InspectedField::new(name.clone(), plain(reader, value, LONGEST_FIELD_TEXT)?, value.summary(reader)?)
        })
    };
    let row = reader.row("field", &name, describe)?;
    Ok(row.unwrap_or_else(|| InspectedField::new(name, FieldValue::Null, "?".to_owned())))
}

/// The value for programs.
fn plain(reader: &dyn ObjectReader, value: Value, max_chars: u64) -> Result<FieldValue> {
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
        _ if reader.require_values().is_err() => FieldValue::Text(value.summary(reader)?),
        Value::Reference(Some(object)) if *object.class_name(reader)? == *"java.lang.String" => {
            FieldValue::Text(object.string_prefix(reader, max_chars)?)
        }
        _ => match value.as_object().map(|object| object.unboxed(reader)).transpose()?.flatten() {
            Some(primitive) => plain(reader, primitive, 0)?,
            None => FieldValue::Text(value.summary(reader)?),
        },
    })
}
