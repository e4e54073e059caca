//! The classes that a walk meets, read when their first object is (`oops/klass.hpp`, `oops/instanceKlass.hpp`). A class
//! word is trusted only if what it leads to names `Object` and itself among its supertypes; lists of loaded classes
//! would miss those of archived objects.

use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};
use types_db::layout::heap::ObjectShapes;

use crate::base::budget::lock;
use crate::model::Strength;
use crate::sources::hotspot::meta::{FLAT_ELEMENT, Klass, Shape};
use crate::sources::hotspot::oop::{ClassWord, ObjectFormat};
use crate::sources::hotspot::{Probe, Vm};
use crate::{Addr, Budget, Error, Result};

/// Whatever gives an object its size lies within this many bytes of its start.
pub const HEAD: usize = 256;
const CACHE_BITS: u32 = 12;
const MAX_REMEMBERED_MISSES: usize = 1 << 16;
const MAX_OOP_MAPS: u64 = 1 << 16;
/// A class can declare fields of an eighth of this.
const LARGEST_INSTANCE: u32 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Instance,
    /// A `java.lang.Class`, which holds the static fields of its class.
    Mirror,
    /// Frames of a virtual thread.
    StackChunk,
    /// `element_type` is a `BasicType`.
    Array {
        log2_element: u8,
        element_type: u8,
        holds_references: bool,
        /// How many references each element has inside it, where elements are value objects in place.
        references_within: u16,
    },
}

#[derive(Debug)]
pub struct ClassShape {
    /// Dense, in the order of first meeting.
    pub id: u32,
    pub word: u64,
    pub klass: Klass,
    pub kind: Kind,
    /// The size of an instance, or of an array's header.
    pub base_size: u32,
    /// The offsets of the strong references in an instance.
    pub references: Vec<u32>,
    /// Their offsets in each element of a flat array.
    pub element_references: Vec<u32>,
    /// For a `java.lang.ref.Reference`.
    pub referent: Option<Strength>,
    /// Null for an array.
    pub loader_data: Addr,
}

impl ClassShape {
    /// A class whose name cannot be read costs a warning, and is named by its address.
    pub fn name(&self, probe: &Probe<'_>) -> Result<String> {
        let name = probe.row("class", self.klass.0, || self.klass.name(probe))?;
        Ok(name.map_or_else(|| format!("<class at {}>", self.klass.0), |name| name.to_string()))
    }

    fn new(word: u64, klass: Klass, kind: Kind, base_size: u32) -> Self {
        let (references, element_references, loader_data) = (Vec::new(), Vec::new(), Addr::NULL);
        Self { id: 0, word, klass, kind, base_size, references, element_references, referent: None, loader_data }
    }
}

/// Offsets in the few objects that the VM treats specially.
#[derive(Clone, Copy, Debug, Default)]
pub struct Offsets {
    pub mirror_words: usize,
    pub mirror_statics: usize,
    pub mirror_klass: usize,
    pub referent: usize,
    pub chunk_words: usize,
    pub chunk_sp: usize,
    pub chunk_flags: usize,
}

pub struct Classes<'vm> {
    pub format: ObjectFormat,
    pub offsets: Offsets,
    vm: &'vm Vm,
    layout: Arc<ObjectShapes>,
    object: Klass,
    mirror: Klass,
    stack_chunk: Option<Klass>,
    known: Mutex<FxHashMap<u64, Arc<ClassShape>>>,
}

impl<'vm> Classes<'vm> {
    pub fn new(probe: &Probe<'vm>) -> Result<Self> {
        let layout = probe.layout::<ObjectShapes>()?;
        let stack_chunk = Klass::well_known(probe, "jdk.internal.vm.StackChunk").ok();
        let offset =
            |klass: Klass, name| Ok(klass.field(probe, name)?.ok_or(Error::Missing(name))?.info.offset as usize);
        let in_chunk = |name| -> Result<usize> { stack_chunk.map_or(Ok(0), |chunk| offset(chunk, name)) };
        let variable = |variable| probe.global(variable).map(|offset| usize::from(offset as u16));
        Ok(Self {
            format: ObjectFormat::of(probe)?,
            offsets: Offsets {
                mirror_words: variable(layout.mirror_size_offset)?,
                mirror_statics: variable(layout.static_count_offset)?,
                mirror_klass: variable(probe.meta()?.klass.mirror_klass_offset)?,
                referent: offset(Klass::well_known(probe, "java.lang.ref.Reference")?, "referent")?,
                chunk_words: in_chunk("size")?,
                chunk_sp: in_chunk("sp")?,
                chunk_flags: in_chunk("flags")?,
            },
            vm: probe.vm,
            layout,
            object: Klass::well_known(probe, "java.lang.Object")?,
            mirror: Klass::well_known(probe, "java.lang.Class")?,
            stack_chunk,
            known: Mutex::default(),
        })
    }

    /// Those met so far, by id.
    pub fn all(&self) -> Vec<Arc<ClassShape>> {
        let mut all: Vec<_> = lock(&self.known).values().cloned().collect();
        all.sort_by_key(|class| class.id);
        all
    }

    /// The class word of the object whose bytes start `head`.
    #[inline]
    pub fn word_of(&self, head: &[u8]) -> Option<u64> {
        match self.format.class_word {
            ClassWord::Narrow => u32_at(head, 8).map(u64::from),
            ClassWord::Wide => u64_at(head, 8),
            ClassWord::InMark { shift } => Some(u64_at(head, 0)? >> shift),
        }
    }

    #[inline]
    pub fn length_of(&self, array: &[u8]) -> Option<u64> {
        count_at(array, self.format.array_length_offset() as usize)
    }

    #[inline]
    pub fn size_of(&self, class: &ClassShape, head: &[u8]) -> Option<u64> {
        let base = u64::from(class.base_size);
        let size = match class.kind {
            Kind::Instance => return Some(base),
            Kind::Array { log2_element, .. } => base + (self.length_of(head)? << log2_element),
            Kind::Mirror => Some(count_at(head, self.offsets.mirror_words)? * 8).filter(|size| *size >= base)?,
            Kind::StackChunk => {
                // A bitmap follows the frames, with a bit for each place that could hold a reference.
                let words = count_at(head, self.offsets.chunk_words)?;
                base + 8 * (words + (words * 8 / self.format.reference_size()).div_ceil(64))
            }
        };
        Some((size + self.format.alignment - 1) & !(self.format.alignment - 1))
    }

    fn get(&self, word: u64) -> Option<Arc<ClassShape>> {
        if let Some(class) = lock(&self.known).get(&word) {
            return Some(class.clone());
        }
        let class = self.read(word)?;
        let mut known = lock(&self.known);
        let id = known.len() as u32;
        Some(known.entry(word).or_insert_with(|| Arc::new(ClassShape { id, ..class })).clone())
    }

    fn copy(&self, addr: Addr, length: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        self.vm.target.memory().read(addr, &mut bytes).ok().map(|()| bytes)
    }

    fn read(&self, word: u64) -> Option<ClassShape> {
        let (layout, klass) = (&self.layout, Klass(self.format.class_packing.unpack(word)));
        if word == 0 || !klass.0.0.is_multiple_of(8) {
            return None;
        }
        let bytes = self.copy(klass.0, layout.klass_size.0)?;
        let own_offset = layout.own_supertype_offset.read(&bytes)?;
        let names_itself =
            own_offset == layout.secondary_supertype.offset || u64_at(&bytes, own_offset as usize)? == klass.0.0;
        if !names_itself || layout.first_supertype.read(&bytes)? != self.object.0.0 {
            return None;
        }
        let class = |kind, base_size| ClassShape::new(word, klass, kind, base_size);
        match Shape::from_layout_helper(layout.layout_helper.read(&bytes)? as i32)? {
            Shape::Array { header, log2_element, element_type, holds_references } => {
                let is_flat = element_type == FLAT_ELEMENT;
                let element_references =
                    if is_flat { self.element_references(klass, log2_element)? } else { Vec::new() };
                let references_within = element_references.len().try_into().ok()?;
                let kind = Kind::Array { log2_element, element_type, holds_references, references_within };
                Some(ClassShape { element_references, ..class(kind, header.into()) })
            }
            Shape::Instance { bytes } if bytes > LARGEST_INSTANCE => None,
            Shape::Instance { bytes } if klass == self.mirror => self.with_references(class(Kind::Mirror, bytes)),
            Shape::Instance { bytes } if Some(klass) == self.stack_chunk => {
                self.with_references(class(Kind::StackChunk, bytes))
            }
            Shape::Instance { bytes } => self.with_references(class(Kind::Instance, bytes)),
        }
    }

    /// An element of a flat array is an object of its class without the header.
    fn element_references(&self, array: Klass, log2_element: u8) -> Option<Vec<u32>> {
        let budget = Budget::default();
        let (element, start) = array.flat_element(&Probe::new(self.vm, &budget)).ok()?;
        let as_object = self.with_references(ClassShape::new(0, element, Kind::Instance, LARGEST_INSTANCE))?;
        let within = |offset: &u32| offset.checked_sub(start as u32).filter(|offset| offset >> log2_element == 0);
        as_object.references.iter().map(within).collect()
    }

    /// The oop maps follow the class's two dispatch tables.
    fn with_references(&self, mut class: ClassShape) -> Option<ClassShape> {
        let layout = &self.layout;
        let bytes = self.copy(class.klass.0, layout.instance_klass_size.0)?;
        let tables = layout.vtable_words.read(&bytes)?.wrapping_add(layout.itable_words.read(&bytes)?);
        let count = layout.oop_map_words.read(&bytes).filter(|count| *count <= MAX_OOP_MAPS)?;
        let maps = self.copy(class.klass.0.plus(layout.instance_klass_size.0).index(tables, 8), count * 8)?;
        let stride = self.format.reference_size();
        for map in maps.as_chunks::<8>().0 {
            let (offset, count) = (count_at(map, 0)?, count_at(map, 4)?);
            if offset + count * stride > class.base_size.into() || class.references.len() as u64 + count > 1 << 20 {
                return None;
            }
            class.references.extend((0..count).map(|index| (offset + index * stride) as u32));
        }
        class.referent = match *bytes.get(layout.reference_type.offset as usize)? {
            0 => None,
            kind if kind == layout.reference_types.soft || kind == layout.reference_types.finalizer => {
                Some(Strength::Soft)
            }
            _ => Some(Strength::Weak),
        };
        class.loader_data = Addr(layout.loader_data.read(&bytes)?);
        Some(class)
    }
}

/// One worker's way to the classes, which takes no lock for those that it has seen lately.
pub struct Lookup<'a> {
    pub classes: &'a Classes<'a>,
    recent: Vec<Option<Arc<ClassShape>>>,
    misses: FxHashSet<u64>,
}

impl<'a> Lookup<'a> {
    pub fn new(classes: &'a Classes<'a>) -> Self {
        Self { classes, recent: vec![None; 1 << CACHE_BITS], misses: FxHashSet::default() }
    }

    /// The class and size of the object whose bytes start `head`, if that is an object.
    #[inline(always)]
    pub fn identify(&mut self, head: &[u8]) -> Option<(&ClassShape, u64)> {
        let word = self.classes.word_of(head)?;
        let slot = self.recent.get_mut(slot_of(word, CACHE_BITS))?;
        if slot.as_ref().is_none_or(|class| class.word != word) {
            *slot = Some(fetch(self.classes, &mut self.misses, word)?);
        }
        let class = slot.as_deref()?;
        Some((class, self.classes.size_of(class, head)?))
    }

    /// The first offset below `within` where an object seems to start: it has an unlocked header, and so many objects
    /// follow it as `bytes` shows, up to a few. Primitive data can look like that, so a guess must be checked.
    pub fn guess_start(&mut self, bytes: &[u8], within: usize, room: u64) -> Option<usize> {
        const WITNESSES: usize = 4;
        const UNLOCKED: u64 = 1;
        const BIASED: u64 = 5;
        const HASH_END: u32 = 42;
        let format = self.classes.format;
        let is_compact = matches!(format.class_word, ClassWord::InMark { .. });
        (0..within.min(bytes.len())).step_by(format.alignment as usize).find(|start| {
            let mark = u64_at(bytes, *start).unwrap_or(0);
            if !(mark & 7 == UNLOCKED && (is_compact || mark >> HASH_END == 0) || mark & 7 == BIASED && !is_compact) {
                return false;
            }
            let mut at = *start as u64;
            for witness in 0..WITNESSES {
                let head = bytes.get(at as usize..).unwrap_or_default();
                match self.identify(head) {
                    Some((_, size)) if at + size <= room => at += size,
                    _ => return witness > 0 && (at == room || head.len() < HEAD && (bytes.len() as u64) < room),
                }
            }
            true
        })
    }
}

#[cold]
fn fetch(classes: &Classes<'_>, misses: &mut FxHashSet<u64>, word: u64) -> Option<Arc<ClassShape>> {
    let class = if misses.contains(&word) { None } else { classes.get(word) };
    if class.is_none() && misses.len() < MAX_REMEMBERED_MISSES {
        misses.insert(word);
    }
    class
}

/// Spreads class words over a table of `1 << bits` slots.
#[inline(always)]
pub fn slot_of(word: u64, bits: u32) -> usize {
    ((word as u32).wrapping_mul(0x9e37_79b1) >> (32 - bits)) as usize
}

#[inline(always)]
pub fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

#[inline(always)]
pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// A Java `int` that cannot be negative.
#[inline(always)]
pub fn count_at(bytes: &[u8], offset: usize) -> Option<u64> {
    u64::try_from(u32_at(bytes, offset)? as i32).ok()
}
