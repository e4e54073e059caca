//! Finds classes and methods by what a user typed.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Klass, Method, all_classes};
use crate::Result;
use crate::base::pattern::{ClassPattern, MethodPattern};
use crate::sources::hotspot::Probe;

/// The loaded classes, by the names that [`Klass::name`] gives.
pub struct ClassesByName(FxHashMap<Arc<str>, Vec<Klass>>);

impl ClassesByName {
    pub fn of(probe: &Probe<'_>) -> Result<Rc<Self>> {
        probe.shared(|| {
            let mut by_name = FxHashMap::<_, Vec<_>>::default();
            named_classes(probe)?.into_iter().for_each(|(klass, name)| by_name.entry(name).or_default().push(klass));
            Ok(Self(by_name))
        })
    }

    pub fn get(&self, name: &str) -> &[Klass] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = Klass> {
        self.0.values().flatten().copied()
    }
}

pub fn named_classes(probe: &Probe<'_>) -> Result<Vec<(Klass, Arc<str>)>> {
    let mut named = Vec::new();
    for klass in all_classes(probe)? {
        let name = || if klass.is_loaded(probe)? { klass.name(probe).map(Some) } else { Ok(None) };
        named.extend(probe.class_row(klass.0, klass, name)?.flatten().map(|name| (klass, name)));
    }
    Ok(named)
}

/// The loaded classes that a CLASS argument names. To match none is an error, which lists the nearest names.
pub fn find_classes(probe: &Probe<'_>, typed: &str) -> Result<Vec<Klass>> {
    let all = named_classes(probe)?;
    Ok(ClassPattern::new(typed).require(&all, |(_, name)| name)?.into_iter().map(|(klass, _)| *klass).collect())
}

/// The methods that a METHOD argument names. To match none is an error, which lists the nearest names.
pub fn find_methods(probe: &Probe<'_>, typed: &str) -> Result<Vec<Method>> {
    let pattern = MethodPattern::new(typed);
    let mut all = named_classes(probe)?;
    all.retain(|(_, name)| !name.starts_with('['));
    let mut passed_over = Vec::new();
    for (class_pattern, name_pattern) in &pattern.readings {
        let mut found = Vec::new();
        for (klass, class_name) in class_pattern.select(&all, |(_, name)| name) {
            for method in probe.class_row(class_name, *klass, || klass.methods(probe))?.unwrap_or_default() {
                let is_match = || {
                    let descriptor =
                        |wanted: &crate::base::pattern::Pattern| Ok(wanted.matches(&method.name(probe)?.descriptor));
                    if name_pattern.matches(&method.simple_name(probe)?) {
                        pattern.descriptor.as_ref().map_or(Ok(true), descriptor)
                    } else {
                        Ok(false)
                    }
                };
                match probe.method_row((*klass, method), is_match)? {
                    Some(true) => found.push(method),
                    Some(false) => passed_over.push(method),
                    None => {}
                }
            }
        }
        if !found.is_empty() {
            return Ok(found);
        }
    }
    if passed_over.is_empty() {
        // The class itself is misspelled.
        let names =
            all.iter().map(|(_, name)| format!("{name}::{}", typed.rsplit([':', '#', '.']).next().unwrap_or("*")));
        return Err(pattern.whole.no_match("method", names));
    }
    let names = passed_over.into_iter().filter_map(|method| Some(method.name(probe).ok()?.qualified.clone()));
    Err(pattern.whole.no_match("method", names))
}
