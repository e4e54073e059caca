//! The dump's classes and loaders, as rows.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::classes::DumpedClass;
use super::objects::Reader;
use crate::analysis::classes::{duplicates, in_tree_order, mark_replaced};
use crate::analysis::library::loader;
use crate::model::{Object, ObjectReader};
use crate::report::{LoadedClass, Loader, Loaders};
use crate::{Addr, Result};

/// By name.
pub fn classes(reader: &Reader<'_>) -> Result<Vec<LoadedClass>> {
    rows(reader, &all_loaders(reader)?)
}

pub fn loaders(reader: &Reader<'_>) -> Result<Loaders> {
    let mut loaders = all_loaders(reader)?;
    let classes = rows(reader, &loaders)?;
    for class in &classes {
        if let Some(loader) = loaders.get_mut(&class.loader_id) {
            loader.classes += 1;
            loader.hidden_classes += u64::from(class.hidden);
        }
    }
    // The JVM numbers the classes of its newest loader first.
    let (dump, mut serials) = (reader.dump, FxHashMap::<Addr, u32>::default());
    for (serial, class) in
        dump.outline.classes_by_serial.iter().filter_map(|(serial, it)| Some((*serial, dump.classes.at(*it)?)))
    {
        let last = serials.entry(class.loader).or_default();
        *last = serial.max(*last);
    }
    let mut loaders: Vec<_> = loaders.into_values().collect();
    loaders.sort_by_key(|loader| (Reverse(serials.get(&loader.id).copied()), loader.id));
    let duplicates = duplicates(&classes);
    mark_replaced(&mut loaders, &classes, &duplicates);
    Ok(Loaders { loaders: in_tree_order(loaders), duplicates })
}

/// Those that have defined a class, and their ancestors, by the address of their object. The boot loader's is null.
fn all_loaders(dump_reader: &Reader<'_>) -> Result<FxHashMap<Addr, Loader>> {
    let (classes, reader): (_, &dyn ObjectReader) = (&dump_reader.dump.classes, dump_reader);
    let (mut pending, mut loaders) =
        (Vec::from_iter(classes.all.iter().map(|class| class.loader)), FxHashMap::default());
    while let Some(id) = pending.pop() {
        if loaders.contains_key(&id) {
            continue;
        }
        let read = || {
            let object = id.non_null().map(Object);
            let parent = object.map(|object| loader::parent(reader, object)).transpose()?;
            Ok(Loader {
                parent: parent.map(|it| it.map_or(Addr::NULL, |it| it.0)),
                ..loader::describe(reader, object, id)?
            })
        };
        let unknown = || -> Result<_> {
            Ok(Loader { name: "unknown".into(), object: Some(id), ..loader::describe(reader, None, id)? })
        };
        let loader = reader.row("loader", id, read)?.map_or_else(unknown, Ok)?;
        pending.extend(loader.parent);
        loaders.insert(id, loader);
    }
    Ok(loaders)
}

fn rows(dump_reader: &Reader<'_>, loaders: &FxHashMap<Addr, Loader>) -> Result<Vec<LoadedClass>> {
    let (dump, reader): (_, &dyn ObjectReader) = (dump_reader.dump, dump_reader);
    let (mut rows, mut sources) = (Vec::new(), FxHashMap::<Addr, Option<Arc<str>>>::default());
    for (index, class) in (0..).zip(&dump.classes.all).filter(|(_, class)| class.is_recorded) {
        let domain = class.protection_domain.non_null().filter(|_| !class.is_array());
        if let Some(domain) = domain.filter(|domain| !sources.contains_key(domain)) {
            let source = reader.row("the source of", &class.name, || loader::code_location(reader, Object(domain)))?;
            sources.insert(domain, source.flatten());
        }
        let is_enum = |class: &DumpedClass| *class.name == *"java.lang.Enum";
        let kind = match () {
            () if class.is_array() => "array",
            () if dump.classes.lineage(class).skip(1).any(is_enum) => "enum",
            // An interface has no instance, no field for one, and no superclass but `Object`.
            () if class.has_instances || class.stored_size > 0 || dump.classes.lineage(class).count() != 2 => "class",
            () => "unknown",
        };
        rows.push(LoadedClass {
            name: class.name.clone(),
            loader: loaders.get(&class.loader).map_or_else(|| "unknown".into(), |loader| loader.name.clone()),
            loader_id: class.loader,
            shared: false,
            kind,
            hidden: class.is_hidden && !class.is_array(),
            state: (!class.is_array()).then_some("loaded"),
            source: domain.and_then(|domain| sources.get(&domain)?.clone()),
            instance_size: matches!(kind, "class" | "enum").then(|| dump.sizes.of_instances(index) as u32),
            address: class.address,
        });
    }
    rows.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(rows)
}
