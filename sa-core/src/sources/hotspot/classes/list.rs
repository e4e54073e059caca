//! One row for each loaded class: its state, its loader and where it came from (`oops/instanceKlass.hpp`).

use std::sync::Arc;

use types_db::layout::classes::definition::ClassStates;

use super::cds::SharedSpace;
use super::loaders::LoaderIndex;
use crate::Result;
use crate::analysis::classes::keep_of_loader;
use crate::analysis::library::loader;
use crate::report::LoadedClass;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::memos;
use crate::sources::hotspot::meta::{Klass, Shape, find_classes};

const ACC_INTERFACE: u32 = 0x200;
const ACC_ANNOTATION: u32 = 0x2000;
const ACC_ENUM: u32 = 0x4000;
/// Sources are read from objects, in batches that are short enough to fit between two collections.
const SOURCES_PER_BATCH: usize = 1024;

/// The classes that match a CLASS argument and, if given, a loader's name or id. They are sorted by name.
pub fn select(probe: &Probe<'_>, class: &str, loader: Option<&str>) -> Result<Vec<LoadedClass>> {
    let klasses = find_classes(probe, class)?;
    let mut classes = describe(probe, &klasses)?.0;
    keep_of_loader(&mut classes, loader)?;
    Ok(classes)
}

/// As [`select`], with the source of each.
pub fn select_with_sources(probe: &Probe<'_>, class: &str, loader: Option<&str>) -> Result<Vec<LoadedClass>> {
    let before = probe.gc_epoch()?;
    probe.refresh();
    let mut classes = select(probe, class, loader)?;
    // Unless a collection comes between, what is cached of the classes serves for their sources too.
    let at_once = || read_sources(probe, classes.iter_mut().filter(|class| class.state.is_some()));
    if probe.if_undisturbed_since(before, at_once)?.is_none() {
        add_sources(probe, &mut classes)?;
    }
    Ok(classes)
}

/// The rows, without their sources, and the loaders that they name.
pub fn describe(probe: &Probe<'_>, klasses: &[Klass]) -> Result<(Vec<LoadedClass>, LoaderIndex)> {
    let states = probe.layout::<ClassStates>()?;
    let shared = probe.row("archive", "of shared classes", || SharedSpace::read(probe))?.unwrap_or_default();
    let mut rows = Vec::with_capacity(klasses.len());
    for klass in klasses {
        let read = || (!klass.is_array_variant(probe)?).then(|| row(probe, *klass, &states, &shared)).transpose();
        rows.extend(probe.class_row(klass.0, *klass, read)?.flatten());
    }
    // Read last, so that it has the loader of every class above.
    let loaders = LoaderIndex::read(probe)?;
    for class in &mut rows {
        if let Some(loader) = loaders.owning(class.loader_id) {
            class.hidden |= loader.id != class.loader_id && class.state.is_some();
            (class.loader, class.loader_id) = (loader.name.clone(), loader.id);
        }
    }
    rows.sort_by(|a, b| a.name.cmp(&b.name));
    Ok((rows, loaders))
}

fn row(probe: &Probe<'_>, klass: Klass, states: &ClassStates, shared: &SharedSpace) -> Result<LoadedClass> {
    let (name, shape, access) = (klass.name(probe)?, klass.shape(probe)?, klass.access_flags(probe)?);
    let (kind, instance_size) = match shape {
        Shape::Array { .. } => ("array", None),
        _ if access & ACC_ANNOTATION != 0 => ("annotation", None),
        _ if access & ACC_INTERFACE != 0 => ("interface", None),
        Shape::Instance { bytes } => (if access & ACC_ENUM == 0 { "class" } else { "enum" }, Some(bytes)),
    };
    let state = || -> Result<_> {
        let state = klass.init_state(probe)?;
        let named = [
            (states.linked, "linked"),
            (states.initializing, "initializing"),
            (states.initialized, "initialized"),
            (states.failed, "failed"),
        ];
        Ok(named.into_iter().find(|(number, _)| number.0 == state).map_or("loaded", |(_, name)| name))
    };
    Ok(LoadedClass {
        hidden: name.contains('/') && kind != "array",
        name,
        loader: probe.memo(memos::UnknownLoader, (), || Ok(Arc::<str>::from("unknown")))?,
        loader_id: klass.loader_data(probe)?,
        shared: shared.holds(klass.0),
        kind,
        state: (kind != "array").then(state).transpose()?,
        source: None,
        instance_size,
        address: klass.0,
    })
}

pub fn add_sources<'a>(probe: &Probe<'_>, classes: impl IntoIterator<Item = &'a mut LoadedClass>) -> Result<()> {
    let mut classes: Vec<_> = classes.into_iter().filter(|class| class.state.is_some()).collect();
    // Classes that were loaded together have their mirrors together.
    classes.sort_unstable_by_key(|class| class.address);
    for batch in classes.chunks_mut(SOURCES_PER_BATCH) {
        probe.between_collections(|| read_sources(probe, batch.iter_mut().map(|class| &mut **class)))?;
    }
    Ok(())
}

fn read_sources<'a>(probe: &Probe<'_>, classes: impl Iterator<Item = &'a mut LoadedClass>) -> Result<()> {
    for class in classes {
        let klass = Klass(class.address);
        class.source = probe.class_row(&class.name, klass, || source(probe, klass))?.flatten();
    }
    Ok(())
}

/// The location in the class's protection domain, which the boot loader's classes lack: then that of its module.
fn source(probe: &Probe<'_>, klass: Klass) -> Result<Option<Arc<str>>> {
    let Some(mirror) = klass.mirror(probe)? else { return Ok(None) };
    let has = |name| mirror.has_field(probe, name);
    let domain = if has("protectionDomain")? { "protectionDomain" } else { "protection_domain" };
    match mirror.reference(probe, domain)? {
        Some(domain) => probe.memo(memos::DomainLocations, domain, || loader::code_location(probe, domain)),
        None if has("module")? && klass.loader(probe)?.is_none() => match mirror.reference(probe, "module")? {
            Some(module) => probe.memo(memos::ModuleLocations, module, || loader::module_location(probe, module)),
            None => Ok(None),
        },
        None => Ok(None),
    }
}
