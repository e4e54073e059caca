//! The dump's classes: their names, their fields, and the values of the static ones.

use rustc_hash::FxHashMap;

use super::records::{ID_BYTES, Item, NO_TRACE, OBJECT, Output, Records, Tag};
use crate::model::object_set::ObjectSet;
use crate::model::{basic_type, primitive_size};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::barrier::Resolver;
use crate::sources::hotspot::heap::classes::HEAD;
use crate::sources::hotspot::heap::visit::StillHeap;
use crate::sources::hotspot::heap::walk::Scene;
use crate::sources::hotspot::heap::window::Window;
use crate::sources::hotspot::meta::{JavaField, Klass, loader_data_list};
use crate::{Addr, Error, Result};

const FLUSH_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Slot {
    pub offset: u32,
    /// Of a primitive; 0 for a reference.
    pub size: u8,
}

impl Slot {
    const NOWHERE: u32 = u32::MAX;

    fn of(field: &JavaField, redact: bool) -> Self {
        let size = primitive_size(field.type_code()).unwrap_or(0) as u8;
        // Past the end of an object everything reads as zero or null, which is right for redacted and flat fields.
        Self { offset: if field.info.is_flat || redact && size > 0 { Self::NOWHERE } else { field.info.offset }, size }
    }

    pub fn dumped_size(self) -> u32 {
        if self.size == 0 { ID_BYTES as u32 } else { self.size.into() }
    }

    /// Appends the value that the slot has in `object`.
    #[inline]
    pub fn write(self, object: &[u8], reference: impl FnOnce(usize) -> Addr, records: &mut Records) {
        fn swapped<const N: usize>(value: &[u8]) -> [u8; N] {
            let mut bytes = value.first_chunk().copied().unwrap_or([0; N]);
            bytes.reverse();
            bytes
        }
        let value = object.get(self.offset as usize..).unwrap_or_default();
        match self.size {
            0 => records.id(reference(self.offset as usize)),
            1 => records.raw(&swapped::<1>(value)),
            2 => records.raw(&swapped::<2>(value)),
            4 => records.raw(&swapped::<4>(value)),
            _ => records.raw(&swapped::<8>(value)),
        };
    }
}

#[derive(Clone)]
pub struct DumpedClass {
    pub mirror: Addr,
    pub serial: u32,
    /// The fields of an instance: the class's own, then those of each superclass.
    pub slots: Vec<Slot>,
    pub values_size: u32,
    pub has_flat_fields: bool,
}

#[derive(Default)]
pub struct ClassTable(FxHashMap<Klass, DumpedClass>);

impl ClassTable {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn get(&self, klass: Klass) -> Option<&DumpedClass> {
        self.0.get(&klass)
    }

    /// Writes what names the classes. Their bodies are returned, since those belong in a segment, after the stack traces.
    pub fn write(
        probe: &Probe<'_>,
        scene: Scene<'_>,
        (heap, objects): (&StillHeap, &ObjectSet),
        redact: bool,
        records: &mut Records,
        output: &mut Output<'_>,
    ) -> Result<(Self, Records)> {
        let mut loaded: Vec<_> =
            heap.roots.links.classes.iter().filter(|(_, it)| objects.id_of(it.mirror).is_some()).collect();
        // As in the JVM's own dumps the newest loader comes first, which is all that tells their age.
        let ages: FxHashMap<_, u32> =
            probe.if_whole(|| loader_data_list(probe))?.into_iter().flatten().zip(0..).collect();
        loaded.sort_by_cached_key(|(klass, _)| {
            (klass.loader_data(probe).ok().and_then(|data| ages.get(&data).copied()), **klass)
        });
        let resolver = Resolver::new(&heap.barrier, scene.classes.format, scene.memory);
        let mut writer = Writer {
            probe,
            heap,
            objects,
            resolver,
            window: Window::new(scene.memory, scene.extents),
            records,
            redact,
        };
        let (mut table, mut bodies) = (Self::default(), Records::default());
        let variants =
            Vec::from_iter(loaded.extract_if(.., |(klass, _)| klass.is_array_variant(probe).unwrap_or(false)));
        probe.budget.begin("Writing classes", loaded.len() as u64);
        for ((klass, class), serial) in loaded.into_iter().zip(1..) {
            if let Some((dumped, body)) =
                probe.row("class", klass.0, || writer.class(*klass, class.mirror, class.loader, serial))?
            {
                table.0.insert(*klass, dumped);
                bodies.raw(&body.bytes);
            }
            if writer.records.bytes.len() > FLUSH_BYTES {
                output.flush(writer.records)?;
            }
            probe.budget.advance(1)?;
        }
        for (variant, _) in variants {
            let own = variant.superclass(probe)?.and_then(|klass| table.0.get(&klass).cloned());
            table.0.extend(own.map(|dumped| (*variant, dumped)));
        }
        Ok((table, bodies))
    }
}

struct Writer<'a, 'vm> {
    probe: &'a Probe<'vm>,
    heap: &'a StillHeap,
    objects: &'a ObjectSet,
    resolver: Resolver<'a>,
    window: Window<'a>,
    records: &'a mut Records,
    redact: bool,
}

impl Writer<'_, '_> {
    fn class(&mut self, klass: Klass, mirror: Addr, loader: Addr, serial: u32) -> Result<(DumpedClass, Records)> {
        let (probe, links) = (self.probe, &self.heap.roots.links);
        let known = |address: Addr| self.objects.id_of(address).map_or(Addr::NULL, |_| address);
        let is_instance_field = |field: &&std::rc::Rc<JavaField>| !field.is_static && !field.info.is_injected;
        let mut slots = Vec::new();
        for declaring in klass.lineage(probe)? {
            // A stack chunk's `size` gives the size of the object, which redaction keeps.
            let is_chunk = *declaring.name(probe)? == *"jdk.internal.vm.StackChunk";
            let slot = |field: &JavaField| Slot::of(field, self.redact && !(is_chunk && field.name == "size"));
            slots.extend(declaring.fields(probe)?.iter().filter(is_instance_field).map(|field| slot(field)));
        }
        let values_size = slots.iter().map(|slot| slot.dumped_size()).fold(0, u32::saturating_add);
        let superclass = if klass.is_array(probe)? { klass.lineage(probe)?.pop() } else { klass.superclass(probe)? };
        let superclass = superclass.and_then(|it| links.classes.get(&it)).map_or(Addr::NULL, |it| known(it.mirror));

        let (fields, mirror_fields) =
            (klass.fields(probe)?, Klass::well_known(probe, "java.lang.Class")?.fields(probe)?);
        let statics: Vec<_> = fields.iter().filter(|field| field.is_static).collect();
        let end = statics.iter().map(|field| field.info.offset as usize + 8).max().unwrap_or(0);
        let bytes = self.window.at(mirror, end.clamp(HEAD, 1 << 20), mirror)?;
        let reference = |offset| known(self.resolver.at(bytes, offset));
        // The format has no place for the fields of the `Class` itself, or for what the VM keeps for it.
        let own = mirror_fields.iter().filter(|field| !field.is_static && Slot::of(field, false).size == 0);
        let mut extras: Vec<_> =
            own.map(|field| (field.name.as_str(), reference(field.info.offset as usize))).collect();
        extras.extend(links.held_by(mirror).iter().map(|held| ("resolved_references", known(*held))));
        extras.retain(|(name, value)| !value.is_null() && *name != "classLoader");

        let count = |count: usize| u16::try_from(count).map_err(|_| Error::corrupt("a list of fields", klass.0));
        let type_of = |field: &JavaField| basic_type(field.type_code()).unwrap_or(OBJECT);
        let mut body = Records::default();
        body.item(Item::Class, mirror).u32(NO_TRACE).id(superclass).id(known(loader)).raw(&[0; 4 * ID_BYTES as usize]);
        body.u32(values_size).u16(0).u16(count(statics.len() + extras.len())?);
        for field in statics {
            Slot::of(field, self.redact).write(
                bytes,
                reference,
                body.u64(self.records.name(&field.name)).u8(type_of(field)),
            );
        }
        for (name, value) in extras {
            body.u64(self.records.name(&format!("<{name}>"))).u8(OBJECT).id(value);
        }
        body.u16(count(fields.iter().filter(is_instance_field).count())?);
        for field in fields.iter().filter(is_instance_field) {
            body.u64(self.records.name(&field.name)).u8(type_of(field));
        }
        let name = self.records.text(&klass.name_symbol(probe)?.bytes(probe)?);
        self.records.record(Tag::LoadClass, |record| record.u32(serial).id(mirror).u32(NO_TRACE).u64(name));
        let has_flat_fields = slots.iter().any(|slot| slot.offset == Slot::NOWHERE && slot.size == 0);
        Ok((DumpedClass { mirror, serial, slots, values_size, has_flat_fields }, body))
    }
}
