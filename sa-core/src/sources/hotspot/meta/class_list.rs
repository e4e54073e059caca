//! The lists of class loaders and of their classes (`classfile/classLoaderDataGraph.hpp`), each proved to be whole.
//!
//! A running JVM frees loaders under the walk, and a freed node can end a list early. So the list of loaders must end
//! with the boot loader, and every class must name the owner of the list that it is in. What cannot change is also held
//! against a second witness, since damage can leave a list that is well formed and short.

use std::fmt::Display;

use rustc_hash::FxHashSet;
use types_db::Field;
use types_db::layout::meta::{ClassTree, Dictionary, LoaderList};

use super::{Klass, Method};
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

const MAX_CLASSES: usize = 8 << 20;
/// A list that a running JVM keeps changing is read this often.
const ATTEMPTS: u32 = 16;

/// Every `ClassLoaderData`, newest first.
pub fn loader_data_list(probe: &Probe<'_>) -> Result<Vec<Addr>> {
    proved(probe, "class loaders", |loaders| read_loaders(probe, loaders))
}

/// Every class that the VM has, array and hidden ones too. Some may be still being parsed: see `Klass::is_loaded`.
pub fn all_classes(probe: &Probe<'_>) -> Result<Vec<Klass>> {
    let layout = probe.layout::<LoaderList>()?;
    let classes = match layout.first_class.zip(layout.next_class) {
        Some((first, next)) => by_loader(probe, first, next)?,
        None => proved(probe, "classes", |classes| by_hierarchy(probe, classes))?,
    };
    if probe.target().live().is_none() {
        let listed = classes.iter().copied().collect();
        let witness = if layout.first_class.is_some() { check_against_tree } else { check_against_dictionary };
        probe.row("list", "of classes", || witness(probe, &listed))?;
    }
    Ok(classes.into_iter().map(Klass).collect())
}

/// Runs `fill` until it has proved its list whole. Else what it found before the break is kept, with a warning.
fn proved(probe: &Probe<'_>, what: &str, fill: impl Fn(&mut Vec<Addr>) -> Result<()>) -> Result<Vec<Addr>> {
    let mut nodes = Vec::new();
    for attempt in 1.. {
        nodes.clear();
        match fill(&mut nodes) {
            Ok(()) => return Ok(nodes),
            Err(error) if !error.may_be_torn() => return Err(error),
            Err(_) if attempt < ATTEMPTS && !probe.is_still() => {
                probe.budget.check()?;
                probe.await_collection_end()?;
                probe.refresh();
            }
            Err(error) => {
                probe.warn("list", format_args!("the list of {what} ends early: {error}"));
                break;
            }
        }
    }
    Ok(without_repeats(nodes))
}

/// A cycle is noticed only after some rounds.
fn without_repeats(mut nodes: Vec<Addr>) -> Vec<Addr> {
    let mut seen = FxHashSet::default();
    nodes.retain(|node| seen.insert(*node));
    nodes
}

fn read_loaders(probe: &Probe<'_>, loaders: &mut Vec<Addr>) -> Result<()> {
    const WHAT: &str = "a class loader";
    let layout = probe.layout::<LoaderList>()?;
    for loader in probe.list(WHAT, probe.global_ptr(layout.first)?, layout.next).take(MAX_CLASSES) {
        loaders.push(loader?);
    }
    let boot = Klass(probe.global_ptr(probe.meta()?.klass.object_class)?).loader_data(probe)?;
    match loaders.last() {
        Some(last) if *last == boot => Ok(()),
        last => Err(Error::corrupt(WHAT, last.copied().unwrap_or_default())),
    }
}

fn by_loader(probe: &Probe<'_>, first_class: Field, next_class: Field) -> Result<Vec<Addr>> {
    let (mut classes, mut own) = (Vec::new(), Vec::new());
    for loader in loader_data_list(probe)? {
        let read = || {
            own.clear();
            for klass in probe.list("a class", probe.get_ptr(loader, first_class)?, next_class) {
                let klass = klass?;
                if Klass(klass).loader_data(probe)? != loader || classes.len() + own.len() >= MAX_CLASSES {
                    return Err(Error::corrupt("a class", klass));
                }
                own.push(klass);
            }
            Ok(())
        };
        let is_whole = probe.loader_row("the classes of the loader", loader, loader, read)?.is_some();
        if !is_whole {
            own = if probe.is_unloaded(loader)? { Vec::new() } else { without_repeats(own) };
        }
        classes.append(&mut own);
    }
    // Both lists have the newest first.
    classes.reverse();
    Ok(classes)
}

/// The tree of subclasses misses most array classes, which hang off their element classes.
fn by_hierarchy(probe: &Probe<'_>, classes: &mut Vec<Addr>) -> Result<()> {
    let (layout, meta) = (probe.layout::<ClassTree>()?, probe.meta()?);
    let mut pending = vec![probe.global_ptr(meta.klass.object_class)?];
    let (mut seen, mut first_error) = (FxHashSet::default(), None);
    while let Some(klass) = pending.pop() {
        if klass.is_null() || !seen.insert(klass) {
            continue;
        }
        if seen.len() > MAX_CLASSES {
            return Err(Error::corrupt("the tree of subclasses", klass));
        }
        probe.budget.check()?;
        let mut visit = || {
            pending.push(probe.get_ptr(klass, array_link(probe, &layout, klass)?)?);
            classes.push(klass);
            let start = pending.len();
            for subclass in probe.list("a class", probe.get_ptr(klass, layout.first_subclass)?, layout.next_sibling) {
                let subclass = subclass?;
                if probe.get_ptr(subclass, meta.klass.superclass)? != klass || pending.len() > MAX_CLASSES {
                    return Err(Error::corrupt("a class", subclass));
                }
                pending.push(subclass);
            }
            pending.get_mut(start..).unwrap_or_default().reverse();
            Ok(())
        };
        first_error = first_error.or(visit().err());
    }
    first_error.map_or(Ok(()), Err)
}

fn array_link(probe: &Probe<'_>, layout: &ClassTree, klass: Addr) -> Result<Field> {
    Ok(if Klass(klass).is_array(probe)? { layout.higher_dimension } else { layout.array_class })
}

/// Each class that a listed one leads to in the tree of subclasses must be listed too, unless it is being unloaded.
fn check_against_tree(probe: &Probe<'_>, listed: &FxHashSet<Addr>) -> Result<()> {
    let (tree, list) = (probe.layout::<ClassTree>()?, probe.layout::<LoaderList>()?);
    for klass in listed {
        for link in [tree.first_subclass, tree.next_sibling, array_link(probe, &tree, *klass)?] {
            let Some(other) = probe.get_ptr(*klass, link)?.non_null() else { continue };
            if listed.contains(&other) {
                check_is_loaded(probe, other)?;
                continue;
            }
            // An archived class brings the classes of its arrays, which have no loader until they are needed.
            let Some(loader) = Klass(other).loader_data(probe)?.non_null() else { continue };
            if list.is_unloading.map_or(Ok(0), |flag| probe.get(loader, flag))? == 0 {
                return Err(Error::corrupt("the link to the class", other));
            }
        }
    }
    Ok(())
}

/// A class that seems to be still in the parser is left out of every view. But nothing links to such a class.
fn check_is_loaded(probe: &Probe<'_>, klass: Addr) -> Result<()> {
    Klass(klass).is_loaded(probe)?.then_some(()).ok_or(Error::corrupt("the state of the class", klass))
}

/// JDK 8 keeps every class that has a name in one hash table as well.
fn check_against_dictionary(probe: &Probe<'_>, listed: &FxHashSet<Addr>) -> Result<()> {
    let layout = probe.layout::<Dictionary>()?;
    let table = probe.global_ptr(layout.instance)?;
    for bucket in probe.pointers(probe.get_ptr(table, layout.buckets)?, probe.get(table, layout.length)?)? {
        let mut entry = bucket;
        for _ in 0..listed.len() {
            let Some(current) = entry.non_null() else { break };
            let klass = probe.get_ptr(current, layout.class)?;
            if !listed.contains(&klass) {
                return Err(Error::corrupt("the link to the class", klass));
            }
            check_is_loaded(probe, klass)?;
            // The lowest bit marks an archived entry.
            entry = Addr(probe.get(current, layout.next)? & !1);
        }
    }
    Ok(())
}

/// The loaders, and the classes, as they were listed since the last refresh. `None` if that failed.
struct Loaders(Option<FxHashSet<Addr>>);
struct Classes(Option<FxHashSet<Klass>>);

impl Probe<'_> {
    fn is_unloaded(&self, loader: Addr) -> Result<bool> {
        let listed =
            self.shared(|| Ok(Loaders(self.if_whole(|| loader_data_list(self))?.map(FxHashSet::from_iter))))?;
        Ok(listed.0.as_ref().is_some_and(|listed| !listed.contains(&loader)))
    }

    fn is_class_unloaded(&self, klass: Klass) -> Result<bool> {
        let listed = self.shared(|| Ok(Classes(self.if_whole(|| all_classes(self))?.map(FxHashSet::from_iter))))?;
        Ok(listed.0.as_ref().is_some_and(|listed| !listed.contains(&klass)))
    }

    /// As [`row`](Self::row), with no warning if the JVM has unloaded the `ClassLoaderData` meanwhile.
    pub fn loader_row<T>(
        &self,
        kind: &'static str,
        name: impl Display,
        loader: Addr,
        read: impl FnMut() -> Result<T>,
    ) -> Result<Option<T>> {
        self.row_unless_gone(kind, name, || self.is_unloaded(loader), read)
    }

    /// As [`row`](Self::row), with no warning if the JVM has unloaded the class meanwhile.
    pub fn class_row<T>(&self, name: impl Display, klass: Klass, read: impl FnMut() -> Result<T>) -> Result<Option<T>> {
        self.row_unless_gone("class", name, || self.is_class_unloaded(klass), read)
    }

    /// As [`row`](Self::row), with no warning if the JVM has unloaded or redefined the method's class meanwhile.
    pub fn method_row<T>(
        &self,
        (klass, method): (Klass, Method),
        read: impl FnMut() -> Result<T>,
    ) -> Result<Option<T>> {
        let is_replaced = || klass.methods(self).is_ok_and(|methods| !methods.contains(&method));
        self.row_unless_gone("method", method.0, || Ok(self.is_class_unloaded(klass)? || is_replaced()), read)
    }
}
