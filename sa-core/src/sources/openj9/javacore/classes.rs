//! The CLASSES section of a javacore.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Javacore, class_at};
use crate::analysis::classes::{self, duplicates, in_tree_order};
use crate::base::text::leading_number;
use crate::report::{Classes, LoadedClass, Loader, Loaders};
use crate::{Addr, Result};

const BOOTSTRAP: &str = "bootstrap";
/// It holds the anonymous and hidden classes of all loaders.
const ANONYMOUS: &str = "java.lang.InternalAnonymousClassLoader";

impl Javacore {
    pub fn loaders(&self) -> Result<Loaders> {
        self.require("2CLTEXTCLLOADER", "CLASSES")?;
        let mut loaders: Vec<Loader> = Vec::new();
        for (tag, text) in self.records() {
            match (tag, loaders.last_mut()) {
                ("2CLTEXTCLLOADER", _) => loaders.extend(loader(text)),
                ("3CLNMBRLOADEDCL", Some(loader)) => {
                    loader.classes = text.rsplit(' ').next().and_then(leading_number).unwrap_or_default();
                }
                _ => {}
            }
        }
        let classes = self.all_classes();
        let mut hidden: FxHashMap<Addr, u64> = FxHashMap::default();
        classes.iter().filter(|class| class.hidden).for_each(|class| *hidden.entry(class.loader_id).or_default() += 1);
        let bootstrap = loaders.iter().find(|loader| &*loader.name == BOOTSTRAP).map(|loader| loader.id);
        for loader in &mut loaders {
            loader.hidden_classes = hidden.get(&loader.id).copied().unwrap_or_default();
            loader.parent = loader.parent.or(bootstrap.filter(|id| *id != loader.id));
        }
        Ok(Loaders { loaders: in_tree_order(loaders), duplicates: duplicates(&classes) })
    }

    pub fn classes(&self, class: &str, loader: Option<&str>) -> Result<Classes> {
        self.require("3CLTEXTCLASS", "CLASSES")?;
        classes::select(&self.all_classes(), class, loader)
    }

    /// By name.
    fn all_classes(&self) -> Vec<LoadedClass> {
        let (mut classes, mut loader) = (Vec::new(), None);
        for (tag, text) in self.records() {
            match tag {
                "2CLTEXTCLLOAD" => loader = named_loader(text),
                "3CLTEXTCLASS" => classes.extend(loader.as_ref().and_then(|loader| class(text, loader))),
                _ => {}
            }
        }
        classes.sort_by(|a, b| a.name.cmp(&b.name));
        classes
    }
}

/// From `Loader *System*(0x…)`.
fn named_loader(text: &str) -> Option<(Arc<str>, Addr)> {
    let (class, object) = class_at(text.split_once("Loader ")?.1)?;
    Some((if class == "*System*" { BOOTSTRAP.into() } else { class.into() }, object))
}

/// From `-----ta- Loader a/B(0x…), Parent *none*(0x0)`.
fn loader(text: &str) -> Option<Loader> {
    let (own, parent) = text.split_once(", Parent ").unwrap_or((text, ""));
    let (name, id) = named_loader(own)?;
    Some(Loader {
        class: (&*name != BOOTSTRAP).then(|| name.clone()),
        name,
        id,
        parent: class_at(parent).and_then(|(_, object)| object.non_null()),
        depth: 0,
        // Nothing in a javacore could be looked up by it.
        object: None,
        classes: 0,
        hidden_classes: 0,
        metaspace_used: None,
        metaspace_committed: None,
        replaced: false,
        is_deployed: None,
        a_class: None,
    })
}

/// From `a/B(0x… shared)`.
fn class(text: &str, (loader, loader_id): &(Arc<str>, Addr)) -> Option<LoadedClass> {
    let (name, address) = class_at(text)?;
    let is_array = name.starts_with('[');
    Some(LoadedClass {
        hidden: !is_array && (name.contains('/') || &**loader == ANONYMOUS),
        name: name.into(),
        loader: loader.clone(),
        loader_id: *loader_id,
        shared: text.ends_with(" shared)"),
        kind: if is_array { "array" } else { "unknown" },
        state: (!is_array).then_some("loaded"),
        source: None,
        instance_size: None,
        address,
    })
}
