//! The dump's classes: their names, their fields, and which slots of an instance hold references.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::format::{self, ClassRecord, FieldRecord, Kind, stored_size};
use super::layout::FieldCounts;
use super::outline::Outline;
use super::survey::{ArrayType, Survey};
use crate::Addr;
use crate::base::big_endian::BigEndian;
use crate::base::text::external_name;
use crate::model::{Class, Field, primitive_name, primitive_size, type_code};

/// As for a running JVM.
const MAX_HIERARCHY_DEPTH: usize = 16_384;

#[derive(Default)]
pub struct DumpedClass {
    pub address: Addr,
    pub name: Arc<str>,
    /// False for a class that objects name, and that has no record of its own.
    pub is_recorded: bool,
    pub superclass: Option<u32>,
    pub loader: Addr,
    pub signers: Addr,
    pub protection_domain: Addr,
    /// The place of an instance field counts back from the end of an instance's values, which is the same in every
    /// subclass. That of a static field lies in the class's record.
    pub fields: Vec<Arc<Field>>,
    pub are_fields_reversed: bool,
    pub own: FieldCounts,
    pub statics: FieldCounts,
    /// Of all an instance's values in the file.
    pub stored_size: u32,
    pub has_instances: bool,
    pub is_hidden: bool,
}

pub struct Classes {
    pub all: Vec<DumpedClass>,
    /// Each superclass comes before its subclasses.
    pub from_the_top: Vec<u32>,
    by_address: FxHashMap<Addr, u32>,
    /// By the three low bits of the elements' type.
    primitive_arrays: [u32; 8],
    /// `java.lang.Class`.
    pub of_mirrors: u32,
}

impl Classes {
    pub fn read(file: &[u8], outline: &Outline, survey: &Survey) -> Self {
        let name_of = |address: Addr| {
            let name = outline.class_names.get(&address).and_then(|id| outline.text(file, *id));
            name.filter(|name| !name.is_empty()).map_or_else(|| format!("<class at {address}>"), |name| spelled(&name))
        };
        let record = |(address, body): &(Addr, std::ops::Range<usize>)| {
            Some((*address, format::class(&mut BigEndian::new(file.get(body.clone())?, outline.id_size))?))
        };
        let records: Vec<_> = survey.classes.iter().filter_map(record).collect();
        let (all, by_address) = (Vec::new(), FxHashMap::default());
        let mut classes = Self { all, from_the_top: Vec::new(), by_address, primitive_arrays: [0; 8], of_mirrors: 0 };
        let mut unrecorded: Vec<_> = survey.instances.keys().chain(survey.references.keys()).copied().collect();
        unrecorded.sort_unstable();
        for address in records.iter().map(|(address, _)| *address).chain(unrecorded) {
            classes.add(address, || name_of(address));
        }
        classes.of_mirrors = classes.boot_class_or_stand_in("java.lang.Class");
        for number in 4..12 {
            let class = classes.boot_class_or_stand_in(&format!("[{}", char::from(type_code(number))));
            classes.primitive_arrays.get_mut(usize::from(number & 7)).into_iter().for_each(|slot| *slot = class);
        }
        for (class, (_, record)) in classes.all.iter_mut().zip(&records) {
            class.superclass = classes.by_address.get(&record.superclass).copied();
        }
        classes.order_from_the_top();
        for index in classes.from_the_top.clone() {
            let inherited =
                classes.get(index).and_then(|it| classes.get(it.superclass?)).map_or(0, |it| it.stored_size);
            if let Some((class, (_, record))) = classes.all.get_mut(index as usize).zip(records.get(index as usize)) {
                class.fill(record, inherited, outline.id_size, |id| outline.text(file, id));
            }
        }
        // Up to JDK 20 a dump lists fields backwards, and every release declares a string's `value` first.
        let own = |index| classes.get(index).into_iter().flat_map(|it| &it.fields).filter(|field| !field.is_static);
        if classes.named("java.lang.String").and_then(|string| own(string).next()).is_some_and(|it| it.name != "value")
        {
            classes.all.iter_mut().for_each(|class| class.are_fields_reversed = true);
        }
        let mut namesakes = FxHashMap::<_, u32>::default();
        classes.all.iter().for_each(|class| *namesakes.entry((class.loader, class.name.clone())).or_default() += 1);
        for class in &mut classes.all {
            // Up to JDK 14 the name of such a class has no address, and one loader can have many of one name.
            let is_repeated = namesakes.get(&(class.loader, class.name.clone())) > Some(&1);
            class.is_hidden = class.name.contains('/') || class.name.contains("$$Lambda$") || is_repeated;
            class.has_instances = survey.instances.contains_key(&class.address);
        }
        classes
    }

    fn add(&mut self, address: Addr, name: impl FnOnce() -> String) -> u32 {
        *self.by_address.entry(address).or_insert_with(|| {
            self.all.push(DumpedClass { address, name: name().into(), ..DumpedClass::default() });
            self.all.len() as u32 - 1
        })
    }

    fn boot_class_or_stand_in(&mut self, name: &str) -> u32 {
        self.named(name).unwrap_or_else(|| {
            let unused = (0..).map(|index| Addr(u64::MAX - index)).find(|it| !self.by_address.contains_key(it));
            self.add(unused.unwrap_or_default(), || name.to_owned())
        })
    }

    /// A damaged file may have a cycle of superclasses, which is cut.
    fn order_from_the_top(&mut self) {
        let mut depths: Vec<Option<usize>> = vec![None; self.all.len()];
        for start in 0..self.all.len() as u32 {
            let (mut chain, mut next) = (Vec::new(), Some(start));
            while let Some((index, depth @ None)) = next.and_then(|it| Some((it, depths.get_mut(it as usize)?))) {
                *depth = Some(usize::MAX);
                chain.push(index);
                next = self.get(index).and_then(|class| class.superclass);
            }
            for index in chain.into_iter().rev() {
                let Some(class) = self.all.get_mut(index as usize) else { continue };
                let above = class.superclass.and_then(|it| *depths.get(it as usize)?);
                let above = above.filter(|depth| *depth < MAX_HIERARCHY_DEPTH);
                class.superclass = above.and(class.superclass);
                depths.get_mut(index as usize).into_iter().for_each(|it| *it = Some(above.map_or(0, |it| it + 1)));
                self.from_the_top.push(index);
            }
        }
    }

    #[inline]
    pub fn get(&self, index: u32) -> Option<&DumpedClass> {
        self.all.get(index as usize)
    }

    #[inline]
    pub fn index_of(&self, address: Addr) -> Option<u32> {
        self.by_address.get(&address).copied()
    }

    pub fn at(&self, address: Addr) -> Option<&DumpedClass> {
        self.get(self.index_of(address)?)
    }

    /// Only the boot loader can define the classes of `java.*`, so for those the name is enough.
    pub fn named(&self, name: &str) -> Option<u32> {
        self.all.iter().position(|class| *class.name == *name).map(|index| index as u32)
    }

    /// The class of the object in a record.
    #[inline]
    pub fn of(&self, kind: Kind) -> Option<u32> {
        match kind {
            Kind::Instance { class } | Kind::References { class, .. } => self.index_of(class),
            Kind::Primitives { element_type, .. } => self.of_arrays(ArrayType::Primitives(element_type)),
            Kind::Class => Some(self.of_mirrors),
        }
    }

    #[inline]
    pub fn of_arrays(&self, array: ArrayType) -> Option<u32> {
        match array {
            ArrayType::References(class) => self.index_of(class),
            ArrayType::Primitives(number) => self.primitive_arrays.get(usize::from(number & 7)).copied(),
        }
    }

    /// The class and its superclasses, nearest first.
    pub fn lineage<'a>(&'a self, class: &'a DumpedClass) -> impl Iterator<Item = &'a DumpedClass> {
        std::iter::successors(Some(class), |class| self.get(class.superclass?))
    }
}

impl DumpedClass {
    fn fill(&mut self, record: &ClassRecord, inherited: u32, id_size: usize, text: impl Fn(u64) -> Option<String>) {
        (self.is_recorded, self.loader) = (true, record.loader);
        (self.signers, self.protection_domain) = (record.signers, record.protection_domain);
        let holder = Class(self.address);
        let field = |record: &FieldRecord, place, is_static| {
            let name = text(record.name).unwrap_or_else(|| "<unknown>".to_owned());
            // The file has no more of a reference's type. What the VM holds for a class is listed among its static
            // fields: in angle brackets, but for JDK 8's lock.
            let (descriptor, is_injected) =
                (char::from(record.type_code).to_string(), is_static && (name.starts_with('<') || name == "init_lock"));
            Arc::new(Field { name, descriptor, holder, place, is_static, is_injected, is_flat: false })
        };
        self.fields.extend(record.statics.iter().map(|it| field(it, it.place, true)));
        let size = |field: &FieldRecord| stored_size(field.type_code, id_size) as u32;
        self.stored_size = record.fields.iter().map(size).fold(inherited, u32::saturating_add);
        let mut place = self.stored_size;
        for record in &record.fields {
            self.fields.push(field(record, place, false));
            place -= size(record);
        }
        for field in self.fields.iter().filter(|field| !field.is_injected) {
            let counts = if field.is_static { &mut self.statics } else { &mut self.own };
            let primitives =
                primitive_size(field.type_code()).and_then(|it| counts.primitives.get_mut(it.ilog2() as usize));
            *primitives.unwrap_or(&mut counts.references) += 1;
        }
    }

    pub fn is_array(&self) -> bool {
        self.name.starts_with('[')
    }
}

/// As `Class.getName` spells it. The old profiling agent wrote `int[]` and `java.lang.String[]`.
fn spelled(name: &str) -> String {
    let element = name.trim_end_matches("[]");
    let dimensions = "[".repeat((name.len() - element.len()) / 2);
    match b"ZCFDBSIJ".iter().find(|code| primitive_name(**code) == Some(element)) {
        _ if dimensions.is_empty() => external_name(name),
        Some(code) => format!("{dimensions}{}", char::from(*code)),
        None => format!("{dimensions}L{};", external_name(element)),
    }
}
