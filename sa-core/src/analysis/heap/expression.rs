//! Names a value as users type it: an address, a handle or `Class.staticField`, then any `.field` and `[index]`.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::analysis::library::Contents;
use crate::base::pattern::{ClassPattern, Pattern};
use crate::model::handle::Handle;
use crate::model::{Class, Object, ObjectReader, Value};
use crate::report::LoadedClass;
use crate::{Addr, Error, Result};

/// A key is looked for among this many entries.
const MAX_ENTRIES: usize = 1 << 22;

pub enum Subject {
    /// With the first letter of its descriptor.
    Value(Value, u8),
    Statics(Class),
}

/// The address that `text` starts with, if it does, and the steps that follow.
pub fn leading_handle(text: &str) -> Option<(Handle<'_>, &str)> {
    cuts(text.trim()).find_map(|(head, rest)| Some((Handle::parse(head)?, rest)))
}

/// Each way to split `text` before a step, the shortest head first.
fn cuts(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.match_indices(['.', '[', '#', ':']).map(|(at, _)| text.split_at(at)).chain([(text, "")])
}

/// `text` for those of `classes` alone that its start could name, as [`candidates`] reads it.
pub fn within(text: &str, classes: &[LoadedClass]) -> Result<String> {
    let named = cuts(text.trim()).flat_map(|(head, _)| ClassPattern::new(head).select(classes, |class| &class.name));
    let addresses: Vec<_> = named.map(|class| class.address.to_string()).collect();
    if addresses.is_empty() {
        return Err(ClassPattern::new(text).no_match(classes.iter().map(|class| &class.name)));
    }
    Ok(format!("{{{}}}{}", addresses.join(","), text.trim()))
}

/// Takes a list of classes' addresses in braces off the start of `text`, and keeps only those of `classes`.
pub fn candidates(text: &str, mut classes: Vec<(Class, Arc<str>)>) -> (&str, Vec<(Class, Arc<str>)>) {
    let Some((list, rest)) = text.strip_prefix("{0x").and(text.get(1..)).and_then(|it| it.split_once('}')) else {
        return (text, classes);
    };
    let wanted: FxHashSet<Addr> = list.split(',').filter_map(|address| address.parse().ok()).collect();
    classes.retain(|(class, _)| wanted.contains(&class.0));
    (rest, classes)
}

pub fn names(typed: &str, class: &str) -> bool {
    !ClassPattern::new(typed).select([class], |name| name).is_empty()
}

pub fn no_object(address: Addr) -> Error {
    Error::NoMatch(format!(
        "no such object starts at {address}: a collection may have moved it; `whatis` says what is there"
    ))
}

pub fn object(reader: &dyn ObjectReader, text: &str) -> Result<Object> {
    let object = match evaluate(reader, text)? {
        Subject::Value(value, _) => value.as_object(),
        Subject::Statics(class) => reader.mirror(class)?,
    };
    object.ok_or_else(|| Error::NoMatch(format!("{text} is null or a primitive value, and not an object")))
}

pub fn evaluate(reader: &dyn ObjectReader, text: &str) -> Result<Subject> {
    let (mut subject, mut rest) = head(reader, text.trim())?;
    while !rest.is_empty() {
        let so_far = text.trim().strip_suffix(rest).unwrap_or_default();
        let not_an_object =
            || Error::NoMatch(format!("{so_far} is null or a primitive value, so `{rest}` cannot follow"));
        reader.require_values()?;
        let (step, is_index, after) =
            first_step(rest).ok_or_else(|| Error::NoMatch(format!("cannot understand `{rest}` in {text}")))?;
        subject = match subject {
            Subject::Statics(class) => field(reader, class, None, step)?,
            Subject::Value(value, _) => match value.as_object().ok_or_else(not_an_object)? {
                object if is_index => element(reader, object, step)?,
                object => field(reader, object.class(reader)?, Some(object), step)?,
            },
        };
        rest = after;
    }
    Ok(subject)
}

/// Splits `.name` or `[index]` off the front.
fn first_step(text: &str) -> Option<(&str, bool, &str)> {
    if let Some(inside) = text.strip_prefix('[') {
        return inside.split_once(']').map(|(index, rest)| (index.trim(), true, rest));
    }
    let text = text.strip_prefix("::").or_else(|| text.strip_prefix(['.', '#']))?;
    let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    (!name.is_empty()).then_some((name, false, rest))
}

fn head<'t>(reader: &dyn ObjectReader, text: &'t str) -> Result<(Subject, &'t str)> {
    if let Some((handle, rest)) = leading_handle(text) {
        return Ok((Subject::Value(Value::Reference(Some(object_at(reader, handle)?)), b'L'), rest));
    }
    let (text, mut named) = candidates(text, reader.named_classes()?);
    named.retain(|(_, name)| !name.starts_with('['));
    let mut lacking_the_field = None;
    for (name, rest) in cuts(text) {
        let found = ClassPattern::new(name).select(&named, |(_, name)| name);
        let has_field =
            |class: Class, name| class.find_field(reader, name).is_ok_and(|field| field.is_some_and(|it| it.is_static));
        let fitting: Vec<_> =
            found.iter().filter(|(class, _)| first_step(rest).is_none_or(|step| has_field(*class, step.0))).collect();
        match fitting[..] {
            [(class, _)] => return Ok((Subject::Statics(*class), rest)),
            [] => {
                lacking_the_field =
                    found.first().map(|(class, _)| (Subject::Statics(*class), rest)).or(lacking_the_field)
            }
            _ => {
                let mirror = |class: Class| class.mirror(reader).ok().map_or(Addr::NULL, |mirror| mirror.0);
                let choices: Vec<_> = fitting
                    .iter()
                    .take(5)
                    .map(|(class, name)| format!("{name} is java.lang.Class@{}", mirror(*class)))
                    .collect();
                let (count, choices) = (fitting.len(), choices.join(", "));
                return Err(Error::NoMatch(format!(
                    "{count} classes match {name}; give a full name, --loader or an address: {choices}"
                )));
            }
        }
    }
    let typed =
        text.rsplit_once('.').filter(|(_, last)| !last.starts_with(char::is_uppercase) || last.to_uppercase() == *last);
    let no_class =
        || ClassPattern::new(typed.map_or(text, |(class, _)| class)).no_match(named.iter().map(|(_, name)| name));
    lacking_the_field.ok_or_else(no_class)
}

/// Checks that an object starts there.
fn object_at(reader: &dyn ObjectReader, handle: Handle<'_>) -> Result<Object> {
    let object = reader.object_at(handle)?.ok_or_else(|| no_object(handle.address))?;
    let name = object.class_name(reader)?;
    if handle.class.is_some_and(|class| !names(class, &name)) {
        return Err(no_object(handle.address));
    }
    Ok(object)
}

fn field(reader: &dyn ObjectReader, class: Class, object: Option<Object>, name: &str) -> Result<Subject> {
    // The static fields of a class can be reached through its `java.lang.Class`.
    let is_mirror = *class.name(reader)? == *"java.lang.Class";
    if let Some(mirrored) =
        object.filter(|_| is_mirror).map(|mirror| reader.class_of_mirror(mirror)).transpose()?.flatten()
        && mirrored.find_field(reader, name)?.is_some_and(|field| field.is_static)
    {
        return field(reader, mirrored, None, name);
    }
    if let Some(array) = object.filter(|_| name == "length" && class.is_array(reader).unwrap_or(false)) {
        return Ok(Subject::Value(Value::Integer(array.elements(reader)?.length as i64), b'I'));
    }
    let Some(field) = class.find_field(reader, name)?.filter(|field| field.is_static || object.is_some()) else {
        let all: Vec<_> = reader.lineage(class)?.into_iter().filter_map(|class| reader.fields(class).ok()).collect();
        let names = all.iter().flat_map(|fields| fields.iter()).filter(|field| field.is_static || object.is_some());
        let kind = format!("{}field of {}", if object.is_some() { "" } else { "static " }, class.name(reader)?);
        return Err(Pattern::new(name).no_match(&kind, names.map(|field| &field.name)));
    };
    let holder = object.filter(|_| !field.is_static).map_or_else(|| field.holder.mirror(reader), Ok)?;
    Ok(Subject::Value(holder.read(reader, &field)?, field.type_code()))
}

/// An element of an array or a list by its index, or a map's value by its key.
fn element(reader: &dyn ObjectReader, object: Object, index: &str) -> Result<Subject> {
    let absent = || Error::NoMatch(format!("the object at {} has no element [{index}]", object.0));
    let number = index.parse::<u64>().ok();
    if object.class(reader)?.is_array(reader)? {
        let elements = object.elements(reader)?;
        let number = number.filter(|number| *number < elements.length).ok_or_else(absent)?;
        return Ok(Subject::Value(elements.get(reader, number)?, elements.type_code));
    }
    let quoted = format!("{:?}", index.trim_matches('"'));
    let is_key =
        |key: Option<Object>| Value::Reference(key).summary(reader).is_ok_and(|key| key == index || key == quoted);
    let mut found = None;
    // What is wrong with the rest of a collection takes nothing from the element that was found.
    reader.account().tentatively(|| {
        found = match object.contents(reader, MAX_ENTRIES)?.ok_or_else(absent)? {
            Contents::Elements(elements) => number.and_then(|number| elements.get(number as usize).copied()),
            Contents::Entries(entries) => entries.into_iter().find(|(key, _)| is_key(*key)).map(|(_, value)| value),
        };
        Ok(None::<()>)
    })?;
    let is_past_limit = |size| size > MAX_ENTRIES as u64;
    if found.is_none() && object.collection_size(reader)?.is_some_and(is_past_limit) {
        return Err(Error::Unsupported(format!(
            "[{index}] is not among the first {MAX_ENTRIES}, and no more are searched"
        )));
    }
    Ok(Subject::Value(Value::Reference(found.ok_or_else(absent)?), b'L'))
}
