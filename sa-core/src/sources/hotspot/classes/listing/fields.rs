//! A class's fields, their places in an instance, and the values of the static ones.

use super::{Names, java};
use crate::model::primitive_size;
use crate::report::{ClassDefinition, FieldDefinition, InstancePart};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::definition::Definition;
use crate::sources::hotspot::meta::{Klass, descriptor};
use crate::sources::hotspot::oop::ObjectFormat;
use crate::{Absence, Error, Result};

/// Few enough to be read between two collections.
const CLASSES_PER_BATCH: usize = 64;

pub fn list(names: Names<'_, '_>, definition: &Definition) -> Result<Vec<FieldDefinition>> {
    let named = definition.klass.fields(names.probe)?;
    let fields = named.iter().zip(&definition.fields).map(|(field, (info, common))| {
        Ok(FieldDefinition {
            name: field.name.clone(),
            descriptor: field.descriptor.clone(),
            declaration: java::field_declaration(info.access, &field.name, &field.descriptor),
            flags: java::FIELD.names(info.access),
            offset: info.offset,
            injected: info.is_injected,
            constant_value: names.optional(info.constant_value_index)?,
            value: None,
            object: None,
            attributes: names.attributes(common)?,
        })
    });
    fields.collect()
}

pub fn layout(probe: &Probe<'_>, klass: Klass, instance_size: u32) -> Result<Vec<InstancePart>> {
    let format = ObjectFormat::of(probe)?;
    let mut taken =
        vec![InstancePart { offset: 0, size: format.array_length_offset() as u32, kind: "header", field: None }];
    for holder in klass.lineage(probe)? {
        for field in holder.fields(probe)?.iter().filter(|field| !field.is_static) {
            let size = primitive_size(field.type_code()).unwrap_or(format.reference_size()) as u32;
            let name = format!("{} {}.{}", descriptor::java_type(&field.descriptor), holder.name(probe)?, field.name);
            taken.push(InstancePart { offset: field.info.offset, size, kind: "field", field: Some(name) });
        }
    }
    taken.sort_by_key(|part| part.offset);
    let padding = |from: u32, to: u32| {
        (from < to).then(|| InstancePart { offset: from, size: to - from, kind: "padding", field: None })
    };
    let (mut parts, mut end) = (Vec::new(), 0);
    for part in taken {
        parts.extend(padding(end, part.offset));
        end = part.offset.saturating_add(part.size);
        parts.push(part);
    }
    parts.extend(padding(end, instance_size));
    Ok(parts)
}

pub fn add_static_values(probe: &Probe<'_>, classes: &mut [ClassDefinition]) -> Result<()> {
    for batch in classes.chunks_mut(CLASSES_PER_BATCH) {
        probe.between_collections(|| {
            for class in batch.iter_mut() {
                for field in class.fields.iter_mut().filter(|field| field.flags.contains(&"ACC_STATIC")) {
                    let name = format_args!("{}.{}", class.loaded.name, field.name.clone());
                    probe.row("static field", name, || read_static(probe, Klass(class.loaded.address), field))?;
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn read_static(probe: &Probe<'_>, klass: Klass, field: &mut FieldDefinition) -> Result<()> {
    let Some(mirror) = klass.mirror(probe)? else { return Ok(()) };
    let type_code = field.descriptor.bytes().next().unwrap_or_default();
    let read = probe
        .java_value(mirror.0.plus(field.offset.into()), type_code)
        .and_then(|value| Ok((Some(value.summary(probe)?), value.as_object().map(|object| object.0))));
    (field.value, field.object) = match read {
        Err(Error::Fault { why: Absence::HeapLeftOut, .. }) => (Some("(left out of the snapshot)".to_owned()), None),
        read => read?,
    };
    Ok(())
}
