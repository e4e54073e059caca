//! Lists the loaded classes, and finds classes and methods by what a user typed.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use types_db::Field;
use types_db::layout::meta::{ClassTree, LoaderList};

use super::{Klass, Method};
use crate::hotspot::Probe;
use crate::pattern::{ClassPattern, MethodPattern};
use crate::{Addr, Error, Result};

const MAX_CLASSES: usize = 8 << 20;

/// Every class that the VM has, array and hidden ones too. Some may be still being parsed: see `Klass::is_loaded`.
pub fn all_classes(probe: &Probe<'_>) -> Result<Vec<Klass>> {
    let layout = probe.layout::<LoaderList>()?;
    match layout.first_class.zip(layout.next_class) {
        Some((first, next)) => by_loader(probe, first, next),
        None => by_hierarchy(probe),
    }
}

/// Reads a list to its end. If it breaks, what came before the break is kept.
fn listed(probe: &Probe<'_>, what: &'static str, first: impl Fn() -> Result<Addr>, next: Field) -> Result<Vec<Addr>> {
    let mut nodes = Vec::new();
    probe.row("list", "of classes", || {
        nodes.clear();
        probe.list(what, first()?, next).try_for_each(|node| {
            nodes.push(node?);
            if nodes.len() > MAX_CLASSES { Err(Error::corrupt(what, first()?)) } else { Ok(()) }
        })
    })?;
    let mut seen = FxHashSet::default();
    nodes.retain(|node| seen.insert(*node));
    Ok(nodes)
}

/// Every `ClassLoaderData`, newest first.
pub fn loader_data_list(probe: &Probe<'_>) -> Result<Vec<Addr>> {
    let layout = probe.layout::<LoaderList>()?;
    listed(probe, "the list of class loaders", || probe.global_ptr(layout.first), layout.next)
}

fn by_loader(probe: &Probe<'_>, first_class: Field, next_class: Field) -> Result<Vec<Klass>> {
    let mut classes = Vec::new();
    for loader in loader_data_list(probe)? {
        let own = listed(probe, "a loader's list of classes", || probe.get_ptr(loader, first_class), next_class)?;
        classes.extend(own.into_iter().map(Klass));
        if classes.len() > MAX_CLASSES {
            return Err(Error::corrupt("the list of class loaders", loader));
        }
    }
    // Both lists have the newest first.
    classes.reverse();
    Ok(classes)
}

/// The tree of subclasses misses most array classes, which hang off their element classes.
fn by_hierarchy(probe: &Probe<'_>) -> Result<Vec<Klass>> {
    let layout = probe.layout::<ClassTree>()?;
    let mut pending = vec![probe.global_ptr(probe.meta()?.klass.object_class)?];
    let (mut seen, mut classes) = (FxHashSet::default(), Vec::new());
    while let Some(klass) = pending.pop() {
        if klass.is_null() || !seen.insert(klass) {
            continue;
        }
        if seen.len() > MAX_CLASSES {
            return Err(Error::corrupt("the tree of subclasses", klass));
        }
        let links = probe.row("class", klass, || {
            let array = if Klass(klass).is_array(probe)? { layout.higher_dimension } else { layout.array_class };
            let link = |field| probe.get_ptr(klass, field);
            Ok([link(layout.next_sibling)?, link(layout.first_subclass)?, link(array)?])
        })?;
        classes.extend(links.map(|_| Klass(klass)));
        pending.extend(links.into_iter().flatten());
    }
    Ok(classes)
}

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

fn named_classes(probe: &Probe<'_>) -> Result<Vec<(Klass, Arc<str>)>> {
    let mut named = Vec::new();
    for klass in all_classes(probe)? {
        let name =
            || if klass.is_array(probe)? || klass.is_loaded(probe)? { klass.name(probe).map(Some) } else { Ok(None) };
        named.extend(probe.row("class", klass.0, name)?.flatten().map(|name| (klass, name)));
    }
    Ok(named)
}

/// The loaded classes that a CLASS argument names. To match none is an error, which lists the nearest names.
pub fn find_classes(probe: &Probe<'_>, typed: &str) -> Result<Vec<Klass>> {
    let (pattern, all) = (ClassPattern::new(typed), named_classes(probe)?);
    let found = pattern.select(&all, |(_, name)| name);
    if found.is_empty() {
        return Err(pattern.no_match(all.iter().map(|(_, name)| name)));
    }
    Ok(found.into_iter().map(|(klass, _)| *klass).collect())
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
            for method in probe.row("class", class_name, || klass.methods(probe))?.unwrap_or_default() {
                let is_match = || {
                    let descriptor =
                        |wanted: &crate::pattern::Pattern| Ok(wanted.matches(&method.name(probe)?.descriptor));
                    if name_pattern.matches(&method.simple_name(probe)?) {
                        pattern.descriptor.as_ref().map_or(Ok(true), descriptor)
                    } else {
                        Ok(false)
                    }
                };
                match probe.row("method", method.0, is_match)? {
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
