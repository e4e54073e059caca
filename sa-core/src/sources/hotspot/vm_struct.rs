//! A structure of the VM, read through the type database: `Klass@0x…`, `Universe`, or `Universe::_collectedHeap`.

use types_db::{Field, FieldInfo, Place, Resolve, Static, TypeDb};

use super::collectors::survey::Survey;
use super::meta::{Klass, Method, Shape, Symbol};
use super::{Probe, whatis};
use crate::analysis::heap::inspect::{self, BYTES_PER_ELEMENT};
use crate::base::allowance::require_rows;
use crate::model::handle::Handle;
use crate::report::{AddressKind, FieldValue, InspectedField, InspectedKind, Inspection};
use crate::{Addr, Error, Result};

/// What `text` names: a structure of the VM, or else a Java object or value.
pub fn or_object(probe: &Probe<'_>, text: &str, elements: usize) -> Result<Inspection> {
    match named(probe, text)?.map_or_else(|| inspect::read(probe, text, elements), Ok) {
        Err(error @ Error::NoMatch(_)) => recognised(probe, text)?.ok_or(error),
        result => result,
    }
}

/// If `text` names a type of the VM, and an address outside the Java heap: `Thread` could be a class too.
fn named(probe: &Probe<'_>, text: &str) -> Result<Option<Inspection>> {
    match Handle::parse(text) {
        Some(Handle { class: Some(name), address, .. }) if probe.vm.db.type_info(name).is_some() => {
            let is_object = Survey::take(probe).is_ok_and(|survey| survey.extents().around(address).is_some());
            (!is_object).then(|| structure(probe, name, Some(address))).transpose()
        }
        _ => Ok(None),
    }
}

/// For what names no Java value: a type's static members, one of them, or an address whose type can be told.
fn recognised(probe: &Probe<'_>, text: &str) -> Result<Option<Inspection>> {
    let db = &probe.vm.db;
    if db.type_info(text).is_some() {
        return structure(probe, text, None).map(Some);
    }
    if let Some((owner, info)) = text.rsplit_once("::").map(|(owner, _)| owner).zip(db.field(text)) {
        let Some(member) = member(probe, owner, info, None)? else { return Ok(None) };
        return match member.class.as_deref().zip(member.address) {
            Some((name, address)) => structure(probe, name, Some(address)).map(Some),
            None => Ok(Some(Inspection {
                class: member.type_name,
                value: member.value,
                text: Some(member.text),
                ..Inspection::empty(InspectedKind::Value)
            })),
        };
    }
    let Some(Handle { class: None, address, .. }) = Handle::parse(text) else { return Ok(None) };
    let found = whatis::outside_the_heap(probe, address)?;
    let name = match found.kind {
        _ if found.start != Some(address) => return Ok(None),
        AddressKind::Class => "Klass",
        AddressKind::Method => "Method",
        AddressKind::Profile => "MethodData",
        AddressKind::Thread => "JavaThread",
        AddressKind::Code if probe.blob_at(address)?.is_some_and(|blob| blob.is_nmethod()) => "nmethod",
        AddressKind::Code => "CodeBlob",
        _ => return Ok(None),
    };
    structure(probe, name, Some(address)).map(Some)
}

/// Raw memory, with what each word points to where that is cheap to tell.
pub fn words(probe: &Probe<'_>, start: Addr, count: u64) -> Result<Inspection> {
    let row = |(index, word): (u64, Addr)| {
        let symbol =
            probe.native_name(word).and_then(|native| Some(format!(" {}+{:#x}", native.symbol?, native.offset)));
        let text = format!("{:#018x}{}", word.0, symbol.unwrap_or_default());
        InspectedField {
            address: word.non_null(),
            ..InspectedField::new(start.index(index, 8).to_string(), FieldValue::Text(word.to_string()), text)
        }
    };
    let words = probe.pointers(start, count)?;
    require_rows(words.len(), "words", BYTES_PER_ELEMENT)?;
    Ok(Inspection {
        address: Some(start),
        size: Some(count.saturating_mul(8)),
        length: Some(count),
        elements: (0..).zip(words).map(row).collect(),
        ..Inspection::empty(InspectedKind::Memory)
    })
}

fn structure(probe: &Probe<'_>, name: &str, address: Option<Addr>) -> Result<Inspection> {
    let db = &probe.vm.db;
    address.map(|address| probe.u8(address)).transpose()?;
    let name = match address.filter(|_| name == "Klass").and_then(|address| Klass(address).shape(probe).ok()) {
        Some(Shape::Array { holds_references: true, .. }) => "ObjArrayKlass",
        Some(Shape::Array { .. }) => "TypeArrayKlass",
        Some(Shape::Instance { .. }) => "InstanceKlass",
        None => name,
    };
    let mut members: Vec<_> =
        db.lineage(name).flat_map(|(owner, info)| info.fields.iter().map(move |it| (owner, it))).collect();
    members.sort_by_key(|(_, info)| if let Place::Offset(offset) = info.place { offset } else { 0 });
    let mut fields = Vec::new();
    for (owner, info) in members {
        fields.extend(probe.row("field", &info.name, || member(probe, owner, info, address))?.flatten());
    }
    Ok(Inspection {
        class: Some(name.to_owned()),
        address,
        size: db.type_info(name).and_then(|info| info.size),
        text: address.and_then(|address| label(probe, name, address)),
        fields,
        ..Inspection::empty(InspectedKind::Vm)
    })
}

/// With an address the members of an instance, and without one the static ones.
fn member(probe: &Probe<'_>, owner: &str, info: &FieldInfo, base: Option<Addr>) -> Result<Option<InspectedField>> {
    let (db, path) = (&probe.vm.db, format!("{owner}::{}", info.name));
    let place = match base {
        Some(base) => Field::lookup(db, &path).map(|field| (base, field)),
        None => Static::lookup(db, &path).map(|member| (Addr(member.address), member.field)),
    };
    let Some((base, field)) = place else { return Ok(None) };
    let spelling = info.type_name.as_deref().unwrap_or("void*");
    let bare = spelling.split(' ').filter(|word| !matches!(*word, "const" | "volatile")).collect::<Vec<_>>().join(" ");
    let bits = probe.get(base, field)?;
    let with = |value, text| InspectedField {
        type_name: info.type_name.clone(),
        ..InspectedField::new(info.name.clone(), value, text)
    };
    let pointing = |name: Option<&str>, address: Addr| {
        let text = name.map_or(address.to_string(), |name| format!("{name}@{address}"));
        let label =
            name.and_then(|name| label(probe, name, address)).map_or(text.clone(), |label| format!("{text} {label}"));
        InspectedField {
            address: Some(address),
            class: name.map(str::to_owned),
            ..with(FieldValue::Text(address.to_string()), label)
        }
    };
    let is_pointer = bare.ends_with('*') || bare == "address";
    let is_reference =
        field.is_oop_handle || bare == "oop" || bare.ends_with("Oop") && bare != "narrowOop" && bare != "markOop";
    Ok(Some(match bare.as_str() {
        _ if (is_pointer || is_reference) && bits == 0 => with(FieldValue::Null, "null".to_owned()),
        _ if is_reference => {
            let object = probe.root(base, field)?;
            let text = crate::model::Value::Reference(object).summary(probe)?;
            let class = object.and_then(|object| Some(object.klass(probe).ok()?.name(probe).ok()?.to_string()));
            InspectedField {
                address: object.map(|object| object.0),
                class,
                ..with(FieldValue::Text(text.clone()), text)
            }
        }
        "char*" if info.name.contains("name") || spelling.starts_with("const char") => {
            let text = probe.c_string(Addr(bits))?;
            with(FieldValue::Text(text.clone()), format!("{text:?}"))
        }
        _ if is_pointer => pointing(bare.strip_suffix('*').filter(|name| has_members(db, name)), Addr(bits)),
        name if has_members(db, name) => pointing(Some(name), base.plus(field.offset)),
        "bool" => with(FieldValue::Bool(bits != 0), (bits != 0).to_string()),
        "float" | "double" => {
            let number = if field.width == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
            with(FieldValue::Float(number), number.to_string())
        }
        _ if field.is_signed || bits < 1 << 32 => with(FieldValue::Integer(bits as i64), (bits as i64).to_string()),
        _ => with(
            i64::try_from(bits).map_or(FieldValue::Text(bits.to_string()), FieldValue::Integer),
            format!("{bits:#x}"),
        ),
    }))
}

fn has_members(db: &TypeDb, name: &str) -> bool {
    name != "HeapWord" && db.lineage(name).any(|(_, info)| !info.fields.is_empty())
}

fn label(probe: &Probe<'_>, type_name: &str, address: Addr) -> Option<String> {
    match type_name {
        "Symbol" => Symbol(address).text(probe).ok(),
        "Method" => Some(Method(address).name(probe).ok()?.qualified.to_string()),
        _ if type_name.ends_with("Klass") => Some(Klass(address).name(probe).ok()?.to_string()),
        _ => None,
    }
}
