//! The instances of a class.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use types_db::layout::classes::definition::Definition;

use super::handle::Moment;
use crate::hotspot::Probe;
use crate::hotspot::gc::select::{Instance, instances_of};
use crate::hotspot::gc::visit::{Scope, settled};
use crate::hotspot::meta::{ClassesByName, Klass, find_classes};
use crate::report::{ObjectSummary, Objects, Rows};
use crate::{Addr, Result};

/// Each value costs a few reads of the target.
const WITH_VALUES: usize = 1000;
/// Interfaces have it too.
const ACC_ABSTRACT: u32 = 0x400;
const INTERFACES_OF_ARRAYS: [&str; 2] = ["java.lang.Cloneable", "java.io.Serializable"];

/// The classes whose instances are listed, and whether subtypes were looked for.
pub fn classes(probe: &Probe<'_>, typed: &str, with_subtypes: bool) -> Result<(Vec<Klass>, bool)> {
    let named = find_classes(probe, typed)?;
    let mut supertypes = FxHashSet::default();
    for klass in &named {
        if with_subtypes || !klass.is_array(probe)? && klass.access_flags(probe)? & ACC_ABSTRACT != 0 {
            supertypes.insert(*klass);
        }
    }
    // `java.util.*` means that package, and not whatever implements `List`.
    if supertypes.is_empty() || typed.contains('*') && supertypes.len() < named.len() {
        return Ok((named, false));
    }
    let mut classes = named;
    for klass in ClassesByName::of(probe)?.all() {
        classes.extend(
            probe.row("class", klass.0, || is_subtype(probe, klass, &supertypes))?.filter(|is| *is).and(Some(klass)),
        );
    }
    Ok((classes, true))
}

fn is_subtype(probe: &Probe<'_>, klass: Klass, supertypes: &FxHashSet<Klass>) -> Result<bool> {
    let interfaces = probe.layout::<Definition>()?.interfaces;
    let (mut pending, mut seen) = (vec![klass], FxHashSet::default());
    while let Some(klass) = pending.pop() {
        if supertypes.contains(&klass) {
            return Ok(true);
        }
        if !seen.insert(klass) {
            continue;
        }
        pending.extend(klass.superclass(probe)?);
        if klass.is_array(probe)? {
            let by_name = ClassesByName::of(probe)?;
            pending.extend(INTERFACES_OF_ARRAYS.iter().flat_map(|name| by_name.get(name)));
        } else {
            pending.extend(probe.meta_pointers(probe.get_ptr(klass.0, interfaces)?)?.into_iter().map(Klass));
        }
    }
    Ok(false)
}

pub fn read(
    probe: &Probe<'_>,
    (classes, with_subtypes): (Vec<Klass>, bool),
    scope: Scope,
    within: Option<(Addr, Addr)>,
    top: Option<usize>,
) -> Result<Objects> {
    let names = classes.iter().map(|klass| Ok((*klass, klass.name(probe)?))).collect::<Result<FxHashMap<_, _>>>()?;
    let (found, values, moment) = settled(probe, scope, || {
        let mut found = instances_of(probe, scope, &classes)?;
        found.retain(|it| within.is_none_or(|(start, end)| (start..end).contains(&it.object.0)));
        found.sort_unstable_by_key(|instance| (Reverse(instance.size), instance.object));
        // A dead object's fields may lead anywhere, so one whose value cannot be read simply has none.
        let value = |instance: &Instance| instance.object.preview(probe).ok().flatten();
        let values: Vec<_> = found.iter().take(top.unwrap_or(usize::MAX).min(WITH_VALUES)).map(value).collect();
        Ok((found, values, Moment::now(probe)?))
    })?;
    Ok(Objects {
        instances: found.len() as u64,
        bytes: found.iter().map(|instance| instance.size).sum(),
        with_subtypes,
        objects: Rows::new(found.len().min(top.unwrap_or(usize::MAX)), move |index| {
            let Instance { object, klass, size, .. } = *found.get(index)?;
            let (class, value) = (names.get(&klass)?.to_string(), values.get(index).cloned().flatten());
            Some(ObjectSummary { handle: moment.handle(&class, object.0), address: object.0, class, size, value })
        }),
    })
}
