//! The instances of a class.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::hotspot::Probe;
use crate::hotspot::gc::select::{Instance, instances_of};
use crate::hotspot::gc::visit::{Scope, settled};
use crate::hotspot::meta::find_classes;
use crate::report::{ObjectSummary, Objects, Rows};
use crate::{Addr, Result};

/// Each value costs a few reads of the target.
const WITH_VALUES: usize = 1000;

pub fn read(
    probe: &Probe<'_>,
    class: &str,
    scope: Scope,
    within: Option<(Addr, Addr)>,
    top: Option<usize>,
) -> Result<Objects> {
    let classes = find_classes(probe, class)?;
    let names = classes.iter().map(|klass| Ok((*klass, klass.name(probe)?))).collect::<Result<FxHashMap<_, _>>>()?;
    let (found, values) = settled(probe, scope, || {
        let mut found = instances_of(probe, scope, &classes)?;
        found.retain(|it| within.is_none_or(|(start, end)| (start..end).contains(&it.object.0)));
        found.sort_unstable_by_key(|instance| (Reverse(instance.size), instance.object));
        // A dead object's fields may lead anywhere, so one whose value cannot be read simply has none.
        let value = |instance: &Instance| instance.object.preview(probe).ok().flatten();
        let values: Vec<_> = found.iter().take(top.unwrap_or(usize::MAX).min(WITH_VALUES)).map(value).collect();
        Ok((found, values))
    })?;
    Ok(Objects {
        instances: found.len() as u64,
        bytes: found.iter().map(|instance| instance.size).sum(),
        objects: Rows::new(found.len().min(top.unwrap_or(usize::MAX)), move |index| {
            let Instance { object, klass, size, .. } = *found.get(index)?;
            let value = values.get(index).cloned().flatten();
            Some(ObjectSummary { address: object.0, class: names.get(&klass)?.to_string(), size, value })
        }),
    })
}
