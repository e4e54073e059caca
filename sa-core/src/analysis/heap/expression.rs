//! Names a value as users type it: an address, a handle or `Class.staticField`, then any `.field` and `[index]`.

use super::handle::Handle;
use crate::hotspot::Probe;
use crate::hotspot::gc::classes::{Classes, HEAD, Lookup};
use crate::hotspot::gc::survey::Survey;
use crate::hotspot::gc::window::Window;
use crate::hotspot::meta::{Klass, Shape, all_classes};
use crate::hotspot::oop::{Contents, Oop, Value};
use crate::pattern::{ClassPattern, Pattern};
use crate::{Addr, Error, Result};

/// A key is looked for among this many entries.
const MAX_ENTRIES: usize = 1 << 22;

pub enum Subject {
    /// With the first letter of its descriptor.
    Value(Value, u8),
    Statics(Klass),
}

/// The address that `text` starts with, if it does, and the steps that follow.
pub fn leading_handle(text: &str) -> Option<(Handle<'_>, &str)> {
    cuts(text.trim()).find_map(|(head, rest)| Some((Handle::parse(head)?, rest)))
}

/// Each way to split `text` before a step, the shortest head first.
fn cuts(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.match_indices(['.', '[', '#', ':']).map(|(at, _)| text.split_at(at)).chain([(text, "")])
}

pub fn names(typed: &str, class: &str) -> bool {
    !ClassPattern::new(typed).select([class], |name| name).is_empty()
}

pub fn no_object(address: Addr) -> Error {
    Error::NoMatch(format!(
        "no such object starts at {address}: a collection may have moved it; `whatis` says what is there"
    ))
}

pub fn object(probe: &Probe<'_>, text: &str) -> Result<Oop> {
    let object = match evaluate(probe, text)? {
        Subject::Value(value, _) => value.as_oop(),
        Subject::Statics(klass) => klass.mirror(probe)?,
    };
    object.ok_or_else(|| Error::NoMatch(format!("{text} is null or a primitive value, and not an object")))
}

pub fn evaluate(probe: &Probe<'_>, text: &str) -> Result<Subject> {
    let (mut subject, mut rest) = head(probe, text.trim())?;
    while !rest.is_empty() {
        let so_far = text.trim().strip_suffix(rest).unwrap_or_default();
        let not_an_object =
            || Error::NoMatch(format!("{so_far} is null or a primitive value, so `{rest}` cannot follow"));
        let (step, is_index, after) =
            first_step(rest).ok_or_else(|| Error::NoMatch(format!("cannot understand `{rest}` in {text}")))?;
        subject = match subject {
            Subject::Statics(klass) => field(probe, klass, None, step)?,
            Subject::Value(value, _) => match value.as_oop().ok_or_else(not_an_object)? {
                object if is_index => element(probe, object, step)?,
                object => field(probe, object.klass(probe)?, Some(object), step)?,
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

fn head<'t>(probe: &Probe<'_>, text: &'t str) -> Result<(Subject, &'t str)> {
    if let Some((handle, rest)) = leading_handle(text) {
        return Ok((Subject::Value(Value::Reference(Some(object_at(probe, handle)?)), b'L'), rest));
    }
    let is_usable = |klass: &Klass| {
        klass.is_array(probe).is_ok_and(|is_array| !is_array) && klass.is_loaded(probe).unwrap_or(false)
    };
    let named =
        all_classes(probe)?.into_iter().filter(is_usable).filter_map(|klass| Some((klass, klass.name(probe).ok()?)));
    let named: Vec<_> = named.collect();
    let mut lacking_the_field = None;
    for (name, rest) in cuts(text) {
        let found = ClassPattern::new(name).select(&named, |(_, name)| name);
        let has_field = |klass: Klass, name| {
            klass.find_field(probe, name).is_ok_and(|field| field.is_some_and(|it| it.is_static()))
        };
        let fitting: Vec<_> =
            found.iter().filter(|(klass, _)| first_step(rest).is_none_or(|step| has_field(*klass, step.0))).collect();
        match fitting[..] {
            [(klass, _)] => return Ok((Subject::Statics(*klass), rest)),
            [] => {
                lacking_the_field =
                    found.first().map(|(klass, _)| (Subject::Statics(*klass), rest)).or(lacking_the_field)
            }
            _ => {
                let mirror = |klass: Klass| klass.mirror(probe).ok().flatten().map_or(Addr::NULL, |mirror| mirror.0);
                let choices: Vec<_> = fitting
                    .iter()
                    .take(5)
                    .map(|(klass, name)| format!("{name} is java.lang.Class@{}", mirror(*klass)))
                    .collect();
                let (count, choices) = (fitting.len(), choices.join(", "));
                return Err(Error::NoMatch(format!(
                    "{count} classes match {name}; give a full name or an address: {choices}"
                )));
            }
        }
    }
    let class =
        text.rsplit_once('.').filter(|(_, last)| !last.starts_with(char::is_uppercase) || last.to_uppercase() == *last);
    let no_class =
        || ClassPattern::new(class.map_or(text, |(class, _)| class)).no_match(named.iter().map(|(_, name)| name));
    lacking_the_field.ok_or_else(no_class)
}

/// Checks that an object starts there.
fn object_at(probe: &Probe<'_>, handle: Handle<'_>) -> Result<Oop> {
    let (Handle { class, address, .. }, survey) = (handle, Survey::take(probe)?);
    if handle.has_expired(probe, &survey)? {
        return Err(Error::NoMatch(format!(
            "a collection has run since {address} was listed, and young objects move; \
             list it again, or name it from a static field"
        )));
    }
    // ZGC's addresses have several spellings.
    let object = probe.resolve_from_stack(address.0).ok().flatten().ok_or_else(|| no_object(address))?;
    let (extents, classes) = (survey.extents(), Classes::new(probe)?);
    let mut window = Window::new(probe.memory(), &extents);
    let head = match window.at(object.0, HEAD, object.0) {
        Err(Error::Corrupt { .. }) => return Err(no_object(address)),
        head => head?,
    };
    let klass =
        Lookup::new(&classes).identify(head).map(|(class, _)| class.klass).filter(|_| object.0.0.is_multiple_of(8));
    let name = klass.ok_or_else(|| no_object(address))?.name(probe)?;
    if class.is_some_and(|class| !names(class, &name)) {
        return Err(no_object(address));
    }
    Ok(object)
}

fn field(probe: &Probe<'_>, klass: Klass, object: Option<Oop>, name: &str) -> Result<Subject> {
    // The static fields of a class can be reached through its `java.lang.Class`.
    let is_mirror = *klass.name(probe)? == *"java.lang.Class";
    if let Some(mirrored) =
        object.filter(|_| is_mirror).map(|mirror| Klass::of_mirror(probe, mirror)).transpose()?.flatten()
        && mirrored.find_field(probe, name)?.is_some_and(|field| field.is_static())
    {
        return field(probe, mirrored, None, name);
    }
    if let Some(array) = object.filter(|_| name == "length" && klass.is_array(probe).unwrap_or(false)) {
        return Ok(Subject::Value(Value::Integer(array.elements(probe)?.length as i64), b'I'));
    }
    let Some(field) = klass.find_field(probe, name)?.filter(|field| field.is_static() || object.is_some()) else {
        let all: Vec<_> = klass.lineage(probe)?.into_iter().filter_map(|klass| klass.fields(probe).ok()).collect();
        let names = all.iter().flat_map(|fields| fields.iter()).filter(|field| field.is_static() || object.is_some());
        let kind = format!("{}field of {}", if object.is_some() { "" } else { "static " }, klass.name(probe)?);
        return Err(Pattern::new(name).no_match(&kind, names.map(|field| &field.name)));
    };
    let holder = if field.is_static() { field.holder.mirror(probe)? } else { object };
    Ok(Subject::Value(
        holder.ok_or(Error::corrupt("a class's mirror", klass.0))?.read(probe, &field)?,
        field.type_code(),
    ))
}

/// An element of an array or a list by its index, or a map's value by its key.
fn element(probe: &Probe<'_>, object: Oop, index: &str) -> Result<Subject> {
    let absent = || Error::NoMatch(format!("the object at {} has no element [{index}]", object.0));
    let number = index.parse::<u64>().ok();
    if let Shape::Array { .. } = object.klass(probe)?.shape(probe)? {
        let elements = object.elements(probe)?;
        let number = number.filter(|number| *number < elements.length).ok_or_else(absent)?;
        return Ok(Subject::Value(elements.get(probe, number)?, elements.type_code()));
    }
    let quoted = format!("{:?}", index.trim_matches('"'));
    let is_key = |key: Option<Oop>| Value::Reference(key).summary(probe).is_ok_and(|key| key == index || key == quoted);
    let mut found = None;
    // What is wrong with the rest of a collection takes nothing from the element that was found.
    probe.tentatively(|| {
        found = match object.contents(probe, MAX_ENTRIES)?.ok_or_else(absent)? {
            Contents::Elements(elements) => number.and_then(|number| elements.get(number as usize).copied()),
            Contents::Entries(entries) => entries.into_iter().find(|(key, _)| is_key(*key)).map(|(_, value)| value),
        };
        Ok(None::<()>)
    })?;
    let is_past_limit = |size| size > MAX_ENTRIES as u64;
    if found.is_none() && object.collection_size(probe)?.is_some_and(is_past_limit) {
        return Err(Error::Unsupported(format!(
            "[{index}] is not among the first {MAX_ENTRIES}, and no more are searched"
        )));
    }
    Ok(Subject::Value(Value::Reference(found.ok_or_else(absent)?), b'L'))
}
