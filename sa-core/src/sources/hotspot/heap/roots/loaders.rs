//! What classes and their loaders hold through the VM (`classfile/classLoaderData.hpp`). The JDK's own loaders are
//! roots; any other lives, with all its classes, for as long as something refers to it, to one of its classes, or to an
//! instance of one.

use rustc_hash::{FxHashMap, FxHashSet};
use types_db::layout::heap::HandleChunk;

use super::Finder;
use crate::model::Object;
use crate::report::RootKind;
use crate::sources::hotspot::heap::classes::slot_of;
use crate::sources::hotspot::meta::{Klass, all_classes};
use crate::{Addr, Error, Result};

const PERMANENT_LOADERS: [&str; 2] = ["jdk.internal.loader.ClassLoaders$", "sun.misc.Launcher$"];
const FILTER_BITS: u32 = 20;

#[derive(Clone, Copy)]
pub struct LoadedClass {
    pub mirror: Addr,
    /// Null for the boot loader.
    pub loader: Addr,
    pub is_permanent: bool,
}

/// References between objects that no field holds.
pub struct Links {
    pub classes: FxHashMap<Klass, LoadedClass>,
    held: FxHashMap<Addr, Vec<Addr>>,
    /// Spares nearly every object the look into `held`.
    filter: Vec<u64>,
}

impl Default for Links {
    fn default() -> Self {
        Self { classes: FxHashMap::default(), held: FxHashMap::default(), filter: vec![0; 1 << FILTER_BITS >> 6] }
    }
}

impl Links {
    /// What the VM keeps for a class or a loader.
    #[inline]
    pub fn held_by(&self, holder: Addr) -> &[Addr] {
        let bit = slot_of(holder.0 >> 3, FILTER_BITS);
        let may_hold = self.filter.get(bit / 64).is_some_and(|word| word >> (bit % 64) & 1 != 0);
        if may_hold { self.held.get(&holder).map_or(&[], Vec::as_slice) } else { &[] }
    }

    /// The mirror that each instance keeps alive, unless the class is never unloaded.
    pub fn mirror_held_by_instances(&self, klass: Klass) -> Option<Addr> {
        self.classes.get(&klass).filter(|class| !class.is_permanent).map(|class| class.mirror)
    }

    fn hold(&mut self, holder: Addr, object: Addr) {
        let bit = slot_of(holder.0 >> 3, FILTER_BITS);
        self.filter.get_mut(bit / 64).into_iter().for_each(|word| *word |= 1 << (bit % 64));
        self.held.entry(holder).or_default().push(object);
    }
}

/// What keeps the classes of one `ClassLoaderData` alive.
#[derive(Clone, Copy)]
struct Owner {
    loader: Addr,
    /// `None` if they are permanent.
    holder: Option<Addr>,
}

impl Finder<'_, '_> {
    pub(super) fn loaders(&mut self) -> Result<()> {
        let (mut owners, mut placed) = (FxHashMap::default(), FxHashSet::default());
        for klass in all_classes(self.probe)? {
            self.source(format_args!("the class at {}", klass.0), |finder| {
                finder.class(klass, &mut owners, &mut placed)
            })?;
        }
        let Some(handles) = self.layout.loader_handles else { return Ok(()) };
        for (data, owner) in owners {
            self.source(format_args!("the class loader at {data}"), |finder| {
                let (probe, layout) = (finder.probe, finder.probe.layout::<HandleChunk>()?);
                for chunk in probe.list("a loader's handles", probe.get_ptr(data, handles)?, layout.next) {
                    let chunk = chunk?;
                    let used = Some(probe.get(chunk, layout.used)?).filter(|used| *used <= layout.used.offset / 8);
                    for slot in probe.pointers(chunk, used.ok_or(Error::corrupt("a loader's handles", chunk))?)? {
                        let object = finder.resolver.wide(slot.0);
                        if !object.is_null() && !placed.contains(&object) {
                            finder.keep(owner, RootKind::Loader, object);
                        }
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn class(&mut self, klass: Klass, owners: &mut FxHashMap<Addr, Owner>, placed: &mut FxHashSet<Addr>) -> Result<()> {
        let probe = self.probe;
        // A class that is still being defined has none.
        let Some(Object(mirror)) = klass.mirror(probe)? else { return Ok(()) };
        let data = klass.loader_data(probe)?;
        let owner = match owners.get(&data) {
            Some(owner) => *owner,
            None => {
                let owner = self.owner(klass, data, mirror)?;
                if owner.holder.is_none() && placed.insert(owner.loader) {
                    self.push(RootKind::Loader, owner.loader, false);
                }
                *owners.entry(data).or_insert(owner)
            }
        };
        let class = LoadedClass { mirror, loader: owner.loader, is_permanent: owner.holder.is_none() };
        self.roots.links.classes.insert(klass, class);
        self.keep(owner, RootKind::Class, mirror);
        placed.insert(mirror);
        if let Some(Object(constants)) = self.constants(klass)? {
            self.roots.links.hold(mirror, constants);
            placed.insert(constants);
        }
        Ok(())
    }

    fn owner(&self, klass: Klass, data: Addr, mirror: Addr) -> Result<Owner> {
        let (probe, loader) = (self.probe, klass.loader(self.probe)?);
        let is_hidden = self.layout.is_held_by_mirror.map_or(Ok(0), |flag| probe.get(data, flag))? != 0;
        // The loader of classes that are about to be unloaded may be already gone.
        let name = loader.map(|loader| loader.klass(probe).and_then(|class| class.name(probe)).unwrap_or_default());
        let is_permanent = name.is_none_or(|name| PERMANENT_LOADERS.iter().any(|prefix| name.starts_with(prefix)));
        let loader = loader.map_or(Addr::NULL, |loader| loader.0);
        Ok(Owner { loader, holder: if is_hidden { Some(mirror) } else { (!is_permanent).then_some(loader) } })
    }

    fn keep(&mut self, owner: Owner, kind: RootKind, object: Addr) {
        match owner.holder {
            None => self.push(kind, object, false),
            Some(holder) if holder != object => self.roots.links.hold(holder, object),
            Some(_) => {}
        }
    }

    /// The array of the strings and call sites that the class's code has resolved.
    fn constants(&self, klass: Klass) -> Result<Option<Object>> {
        let probe = self.probe;
        if klass.is_array(probe)? {
            return Ok(None);
        }
        let pool = klass.pool(probe)?.0;
        match (self.layout.constants_in_pool, self.layout.constants_in_cache) {
            (Some(field), _) => probe.root(pool, field),
            (_, Some(field)) => probe
                .get_ptr(pool, probe.meta()?.pool.cache)?
                .non_null()
                .map_or(Ok(None), |cache| probe.root(cache, field)),
            _ => Err(Error::Missing("ConstantPoolCache::_resolved_references")),
        }
    }
}
