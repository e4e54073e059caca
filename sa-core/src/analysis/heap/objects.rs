//! The instances of a class.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::expression;
use crate::base::pattern::ClassPattern;
use crate::model::{Class, HeapReader, Instance, ObjectReader, Scope, last_result};
use crate::report::{ObjectSummary, Objects, Rows};
use crate::{Addr, Result};

/// Each value costs a few reads of the target.
const WITH_VALUES: usize = 1000;
const INTERFACES_OF_ARRAYS: [&str; 2] = ["java.lang.Cloneable", "java.io.Serializable"];

/// The classes whose instances are listed, and whether subtypes were looked for.
pub fn classes(reader: &dyn ObjectReader, typed: &str, with_subtypes: bool) -> Result<(Vec<Class>, bool)> {
    let all = reader.named_classes()?;
    let (typed, candidates) = expression::candidates(typed, all.clone());
    let named = ClassPattern::new(typed).require(&candidates, |(_, name)| name)?;
    let mut classes: Vec<_> = named.into_iter().map(|(class, _)| *class).collect();
    let mut supertypes = FxHashSet::default();
    for class in &classes {
        if with_subtypes || reader.is_abstract(*class)? {
            supertypes.insert(*class);
        }
    }
    // `java.util.*` means that package, and not whatever implements `List`.
    if supertypes.is_empty() || typed.contains('*') && supertypes.len() < classes.len() {
        return Ok((classes, false));
    }
    let takes_arrays = all.iter().any(|(it, name)| supertypes.contains(it) && INTERFACES_OF_ARRAYS.contains(&&**name));
    for (class, name) in &all {
        let is_wanted = || Ok(takes_arrays && name.starts_with('[') || is_subtype(reader, *class, &supertypes)?);
        classes.extend(reader.row("class", class.0, is_wanted)?.filter(|is| *is).and(Some(class)));
    }
    let could_be_interface = |class: &Class| {
        reader.interfaces(*class).is_ok_and(|it| it.is_none())
            && reader.is_abstract(*class).unwrap_or(false)
            && reader.lineage(*class).is_ok_and(|lineage| lineage.len() <= 2)
            && !classes.iter().any(|it| it != class && reader.lineage(*it).is_ok_and(|it| it.contains(class)))
    };
    if !typed.contains('*') && supertypes.iter().any(could_be_interface) {
        let doubt = format!("if {typed} is an interface, this file does not say which classes implement it");
        reader.account().doubt(doubt);
    }
    Ok((classes, true))
}

fn is_subtype(reader: &dyn ObjectReader, class: Class, supertypes: &FxHashSet<Class>) -> Result<bool> {
    let (mut pending, mut seen) = (reader.lineage(class)?, FxHashSet::default());
    while let Some(class) = pending.pop() {
        if supertypes.contains(&class) {
            return Ok(true);
        }
        if seen.insert(class) && !class.is_array(reader)? {
            pending.extend(reader.interfaces(class)?.into_iter().flatten());
        }
    }
    Ok(false)
}

/// What `read` gives, which looks for objects and then reads some, while none moves.
pub fn in_place<T>(heap: &dyn HeapReader, scope: Scope, read: impl FnMut() -> Result<T>) -> Result<T> {
    last_result(read, |read| heap.keeping_objects_in_place(scope, read))
}

pub fn read(
    heap: &dyn HeapReader,
    (classes, with_subtypes): (Vec<Class>, bool),
    scope: Scope,
    within: Option<(Addr, Addr)>,
    top: Option<usize>,
) -> Result<Objects> {
    let names = classes.iter().map(|class| Ok((*class, class.name(heap)?))).collect::<Result<FxHashMap<_, _>>>()?;
    let (found, values, moment) = in_place(heap, scope, || {
        let mut found = heap.instances(scope, &classes)?;
        found.retain(|it| within.is_none_or(|(start, end)| (start..end).contains(&it.object.0)));
        found.sort_unstable_by_key(|instance| (Reverse(instance.size), instance.object));
        // A dead object's fields may lead anywhere, so one whose value cannot be read simply has none.
        let value = |Instance { object, .. }: &Instance| {
            object.preview(heap).ok()?.or_else(|| object.first_fields(heap).ok()?)
        };
        let values: Vec<_> = found.iter().take(top.unwrap_or(usize::MAX).min(WITH_VALUES)).map(value).collect();
        Ok((found, values, heap.moment()?))
    })?;
    Ok(Objects {
        instances: found.len() as u64,
        bytes: found.iter().map(|instance| instance.size).sum(),
        with_subtypes,
        objects: Rows::new(found.len().min(top.unwrap_or(usize::MAX)), move |index| {
            let Instance { object, class, size, .. } = *found.get(index)?;
            let (class, value) = (names.get(&class)?.to_string(), values.get(index).cloned().flatten());
            Some(ObjectSummary { handle: moment.handle(&class, object.0), address: object.0, class, size, value })
        }),
    })
}
