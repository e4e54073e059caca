//! The dump's object graph, in two passes: the first numbers the objects, and the second lists their edges.

use rustc_hash::FxHashMap;

use super::classes::DumpedClass;
use super::format::{Kind, Record};
use super::index::{Run, gather};
use super::objects::Reader;
use super::{Hprof, threads};
use crate::base::allowance::{memory_allowance, require_memory};
use crate::base::big_endian::BigEndian;
use crate::base::workers::{Jobs, on_workers, pipeline};
use crate::model::adjacency::{Adjacency, Joined, MAX_CLASSES};
use crate::model::graph::{ClassNode, FurtherSlots, Graph, Mirror, NONE};
use crate::model::object_set::{BYTES_PER_CHUNK, CHUNK_SHIFT, Marks, ObjectSet, Spread};
use crate::model::{Class, Field, Strength};
use crate::report::{GcRoot, RootKind};
use crate::{Addr, Error, Result};

/// What a class holds beside its static fields.
const HELD_BY_CLASSES: [&str; 4] = ["<classLoader>", "<super>", "<protectionDomain>", "<signers>"];
/// Their classes are never unloaded.
const PERMANENT_LOADERS: [&str; 3] =
    ["jdk.internal.loader.ClassLoaders$", "sun.misc.Launcher$App", "sun.misc.Launcher$Ext"];

/// How the instances of one class are read.
#[derive(Default)]
struct Slots {
    /// Of its references, with a referent last. They count back from the end of the values.
    places: Vec<usize>,
    is_loader: bool,
}

struct Scanner<'a> {
    dump: &'a Hprof,
    objects: &'a ObjectSet,
    slots: Vec<Slots>,
    /// The mirrors that each loader has defined.
    defined: FxHashMap<Addr, Vec<Addr>>,
}

pub fn build(reader: &Reader<'_>) -> Result<Graph> {
    let (dump, budget, allowance) = (reader.dump, reader.budget, memory_allowance());
    if dump.classes.all.len() >= MAX_CLASSES as usize {
        return Err(Error::Unsupported(format!("{} has more than {MAX_CLASSES} classes", dump.name)));
    }
    let (index, spread) = (dump.index(budget)?, Spread::of(dump.survey.address_bits)?);
    require_memory("numbering the objects", index.occupied(CHUNK_SHIFT - spread.shift()) * BYTES_PER_CHUNK, allowance)?;
    let blocks = index.blocks();
    let objects = number(reader, &blocks, spread)?;

    let mut defined = FxHashMap::<Addr, Vec<Addr>>::default();
    let recorded = || dump.classes.all.iter().filter(|class| class.is_recorded);
    recorded().filter(|class| !class.is_hidden).for_each(|it| defined.entry(it.loader).or_default().push(it.address));
    let permanent = permanent_loaders(reader, defined.keys().copied())?;
    let is_permanent = |class: &DumpedClass| permanent.contains(&class.loader) && !is_disposable(class);
    let describe = |class| describe(dump, class, objects.id_of(class.address).filter(|_| !is_permanent(class)));
    let (nodes, slots): (Vec<_>, _) = dump.classes.all.iter().map(describe).unzip();
    let scanner = Scanner { dump, objects: &objects, slots, defined };

    let mut all = Joined::new(objects.len(), allowance)?;
    budget.begin("Reading references", objects.len().into());
    let read = |(records, block): &mut (Vec<_>, Adjacency), runs: &&[Run]| {
        gather(runs, &dump.file, dump.id_size(), records);
        records.iter().for_each(|record| scanner.scan(record, block));
        Ok(())
    };
    pipeline(&blocks, Default::default, read, |(_, block), _| budget.advance(all.append(block)?))?;
    let adjacency = all.finish();

    let root = |kind| GcRoot { kind, thread: None, method: None, conservative: false };
    let loaders = permanent.iter().map(|loader| (*loader, root(RootKind::Loader)));
    let classes = recorded().filter(|class| is_permanent(class)).map(|class| (class.address, root(RootKind::Class)));
    let roots = classes.chain(loaders).chain(threads::roots(reader)?);
    let roots = roots.filter_map(|(object, root)| Some((objects.id_of(object)?, root))).collect();
    let mirrors = recorded().filter_map(|class| Some((objects.id_of(class.address)?, mirror(class)))).collect();
    let unreadable = adjacency.unreadable;
    let mut graph = Graph::new(objects, adjacency, nodes, mirrors, roots);
    graph
        .warnings
        .extend((unreadable > 0).then(|| format!("{unreadable} objects do not have the fields of their class")));
    graph.running_loaders = threads::running_loaders(reader);
    if !dump.is_whole() {
        graph.assume_roots(budget)?;
        graph
            .warnings
            .push("what held an object may be lost, so one that no root leads to counts as a root".to_owned());
    }
    Ok(graph)
}

fn number(reader: &Reader<'_>, blocks: &[&[Run]], spread: Spread) -> Result<ObjectSet> {
    let (dump, budget, jobs) = (reader.dump, reader.budget, Jobs::new(blocks.iter()));
    budget.begin("Finding objects", blocks.len() as u64);
    let parts = on_workers(blocks.len(), || {
        let mut marks = Marks::default();
        jobs.work_off(|runs| {
            for run in *runs {
                run.records(&dump.file, dump.id_size()).for_each(|record| marks.add(spread.apply(record.address)));
            }
            budget.advance(1)
        })?;
        Ok(marks.take())
    })?;
    Ok(ObjectSet::join(parts)?.spread_by(spread))
}

/// The boot loader, which is null, and the JDK's other loaders.
fn permanent_loaders(reader: &Reader<'_>, loaders: impl Iterator<Item = Addr>) -> Result<Vec<Addr>> {
    let (classes, mut permanent) = (&reader.dump.classes, vec![Addr::NULL]);
    for loader in loaders {
        let class = reader.find(loader)?.and_then(|record| classes.get(classes.of(record.kind)?));
        let is_permanent = class.is_some_and(|class| PERMANENT_LOADERS.iter().any(|it| class.name.starts_with(it)));
        permanent.extend(is_permanent.then_some(loader));
    }
    permanent.sort_unstable();
    Ok(permanent)
}

/// The class of a lambda lives as long as its loader. Any other hidden class lives only while it is used.
fn is_disposable(class: &DumpedClass) -> bool {
    class.is_hidden && !class.name.contains("$$Lambda")
}

fn describe(dump: &Hprof, class: &DumpedClass, mirror: Option<u32>) -> (ClassNode, Slots) {
    let lineage: Vec<_> = dump.classes.lineage(class).collect();
    let extends = |name: &str| lineage.iter().any(|class| *class.name == *name);
    let (mut strong, mut referent) = (Vec::<&Field>::new(), None);
    // Only a class with instances needs them, which bounds the work by the size of the file.
    for declaring in lineage.iter().rev().filter(|_| class.has_instances) {
        for field in declaring.fields.iter().filter(|field| !field.is_static && field.type_code() == b'L') {
            match (&*declaring.name, field.name.as_str()) {
                ("java.lang.ref.Reference", "referent") => referent = Some(field),
                // The collector's own list.
                ("java.lang.ref.Reference", "discovered") => {}
                _ => strong.push(field),
            }
        }
    }
    let is_soft = extends("java.lang.ref.SoftReference") || extends("java.lang.ref.FinalReference");
    let node = ClassNode {
        class: Class(class.address),
        name: class.name.to_string(),
        loader: class.loader,
        fields: strong.iter().map(|field| Some(field.name.clone())).collect(),
        referent: referent.map(|_| if is_soft { Strength::Soft } else { Strength::Weak }),
        further: match &*class.name {
            "java.lang.Class" => FurtherSlots::Statics,
            _ if class.is_array() => FurtherSlots::Elements { per_element: 1 },
            _ => FurtherSlots::DefinedClasses,
        },
        mirror: mirror.unwrap_or(NONE),
    };
    let places = strong.into_iter().chain(referent.map(|it| &**it)).map(|field| field.place as usize).collect();
    (node, Slots { places, is_loader: extends("java.lang.ClassLoader") })
}

fn static_references(class: &DumpedClass) -> impl Iterator<Item = &Field> {
    class.fields.iter().map(|field| &**field).filter(|field| field.is_static && field.type_code() == b'L')
}

fn mirror(class: &DumpedClass) -> Mirror {
    let statics = static_references(class).map(|field| field.name.clone()).chain(HELD_BY_CLASSES.map(str::to_owned));
    Mirror {
        class: Class(class.address),
        name: class.name.to_string(),
        loader: class.loader,
        statics: statics.collect(),
    }
}

impl Scanner<'_> {
    #[inline]
    fn scan(&self, record: &Record<'_>, block: &mut Adjacency) {
        let (classes, id_size, body) = (&self.dump.classes, self.dump.id_size(), record.body);
        let Some((class, slots)) = classes.of(record.kind).and_then(|it| Some((it, self.slots.get(it as usize)?)))
        else {
            return block.end_unreadable_object();
        };
        let read = |start: usize| BigEndian::new(body.get(start..)?, id_size).word().map(Addr);
        match record.kind {
            Kind::Instance { .. } => {
                if classes.get(class).is_some_and(|class| class.is_recorded && class.stored_size as usize != body.len())
                {
                    block.unreadable += 1;
                } else {
                    for place in &slots.places {
                        self.add(read(body.len().wrapping_sub(*place)).unwrap_or_default(), block);
                    }
                }
                let defined = slots.is_loader.then(|| self.defined.get(&record.address)).flatten();
                defined.into_iter().flatten().for_each(|mirror| self.add(*mirror, block));
            }
            Kind::References { .. } => {
                let mut elements = BigEndian::new(body, id_size);
                std::iter::from_fn(|| elements.word()).for_each(|target| block.add_element(self.id_of(Addr(target))));
            }
            Kind::Primitives { .. } => {}
            Kind::Class => {
                let Some(mirrored) = classes.at(record.address) else { return block.end_unreadable_object() };
                let superclass = mirrored.superclass.and_then(|it| classes.get(it)).map_or(Addr::NULL, |it| it.address);
                let held = [mirrored.loader, superclass, mirrored.protection_domain, mirrored.signers];
                slots.places.iter().for_each(|_| block.add_slot(None));
                for field in static_references(mirrored) {
                    self.add(read(field.place as usize).unwrap_or_default(), block);
                }
                held.into_iter().for_each(|target| self.add(target, block));
            }
        }
        block.end_object(class, self.dump.sizes.of(classes, record, class));
    }

    /// The JVM leaves some objects out, such as the mirrors of archived classes that it has not loaded.
    #[inline]
    fn add(&self, target: Addr, block: &mut Adjacency) {
        block.add_slot(self.id_of(target));
    }

    #[inline]
    fn id_of(&self, target: Addr) -> Option<u32> {
        target.non_null().and_then(|target| self.objects.id_of(target))
    }
}
