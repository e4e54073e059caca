//! Encodes instances and arrays, a block of the heap to a segment.

use rustc_hash::FxHashMap;

use super::HprofOptions;
use super::classes::{ClassTable, DumpedClass};
use super::records::{ID_BYTES, Item, NO_TRACE, Output, Records, Tag};
use crate::model::object_set::{BLOCK_SHIFT, Chunk, ObjectSet};
use crate::sources::hotspot::collectors::barrier::Resolver;
use crate::sources::hotspot::heap::classes::{HEAD, Kind, Lookup, u64_at};
use crate::sources::hotspot::heap::references::{Hold, Scanner};
use crate::sources::hotspot::heap::visit::StillHeap;
use crate::sources::hotspot::heap::walk::Scene;
use crate::sources::hotspot::heap::window::{WINDOW, Window};
use crate::sources::hotspot::meta::{FLAT_ELEMENT, Klass};
use crate::{Addr, Error, Result};

/// The most that precedes an array's elements in its segment.
const ARRAY_HEADER: u64 = 1 + ID_BYTES + 4 + 4 + ID_BYTES;

#[derive(Default)]
pub struct Totals {
    pub objects: u64,
    pub unreadable: u64,
    pub truncated: u64,
    pub zeroed: u64,
    /// Objects and arrays that hold value objects in place, for which the format has no form.
    pub with_flat_values: u64,
    /// How many objects were left out of each class that is in no loader's list.
    pub unlisted: FxHashMap<Klass, u64>,
}

#[derive(Clone, Copy)]
struct Array {
    address: Addr,
    elements: Addr,
    length: u64,
    log2_element: u8,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    /// With the mirror of the array's class.
    References(Addr),
    /// Value objects in place. They are written as nulls.
    Flat(Addr),
    Primitives(u8),
}

impl Array {
    fn dumped_element_size(self) -> u64 {
        if matches!(self.content, Content::Primitives(_)) { 1 << self.log2_element } else { ID_BYTES }
    }

    #[inline]
    fn write_header(self, records: &mut Records) {
        match self.content {
            Content::References(class) | Content::Flat(class) => {
                records.item(Item::ObjectArray, self.address).u32(NO_TRACE).u32(self.length as u32).id(class)
            }
            Content::Primitives(kind) => {
                records.item(Item::PrimitiveArray, self.address).u32(NO_TRACE).u32(self.length as u32).u8(kind)
            }
        };
    }
}

pub struct Encoder<'a> {
    scene: Scene<'a>,
    objects: Known<'a>,
    table: &'a ClassTable,
    options: HprofOptions,
    window: Window<'a>,
    lookup: Lookup<'a>,
    scanner: Scanner<'a>,
    /// The classes of the table, by the walk's ids.
    dumped: Vec<Option<&'a DumpedClass>>,
    records: Records,
    /// An array that ends the block, and is too large to be kept in memory.
    large: Option<Array>,
    totals: Totals,
}

impl<'a> Encoder<'a> {
    pub fn new(
        scene: Scene<'a>,
        heap: &'a StillHeap,
        objects: &'a ObjectSet,
        table: &'a ClassTable,
        options: HprofOptions,
    ) -> Self {
        let resolver = Resolver::new(&heap.barrier, scene.classes.format, scene.memory);
        let dumped = scene.classes.all().iter().map(|class| table.get(class.klass)).collect();
        Self {
            scene,
            objects: Known { all: objects, near: None },
            table,
            options,
            window: Window::new(scene.memory, scene.extents),
            lookup: Lookup::new(scene.classes),
            scanner: Scanner { classes: scene.classes, resolver, links: &heap.roots.links },
            dumped,
            records: Records::default(),
            large: None,
            totals: Totals::default(),
        }
    }

    pub fn block(&mut self, chunks: &'a [Chunk]) -> Result<()> {
        let until = chunks.last().map_or(Addr::NULL, Chunk::end).plus(HEAD as u64);
        self.scanner.resolver.forget();
        let (start, mut count) = (self.records.open(Tag::Segment, 0), 0);
        for chunk in chunks {
            self.objects.near = Some(chunk);
            chunk.objects().try_for_each(|address| {
                let length = self.records.bytes.len();
                match self.object(address, until) {
                    Ok(is_written) => self.totals.objects += u64::from(is_written),
                    Err(error) if error.is_fatal() => return Err(error),
                    Err(_) => {
                        self.records.bytes.truncate(length);
                        self.totals.unreadable += 1;
                    }
                }
                count += 1;
                Ok(())
            })?;
        }
        self.records.close(start);
        if self.records.bytes.len() == start {
            self.records.bytes.clear();
        } else if self.options.gzip {
            self.records.compress(false)?;
        }
        self.scene.budget.advance(count)
    }

    /// Writes the block that was encoded last.
    pub fn finish(&mut self, output: &mut Output<'_>, totals: &mut Totals) -> Result<()> {
        output.write_as_is(&mut self.records)?;
        let own = std::mem::take(&mut self.totals);
        totals.objects += own.objects;
        totals.unreadable += own.unreadable;
        totals.with_flat_values += own.with_flat_values;
        own.unlisted.into_iter().for_each(|(klass, count)| *totals.unlisted.entry(klass).or_default() += count);
        let Some(whole) = self.large.take() else { return Ok(()) };
        let array = Array {
            length: whole.length.min((u64::from(u32::MAX) - ARRAY_HEADER) / whole.dumped_element_size()),
            ..whole
        };
        totals.truncated += u64::from(array.length < whole.length);
        let header =
            if matches!(array.content, Content::Primitives(_)) { ARRAY_HEADER - ID_BYTES + 1 } else { ARRAY_HEADER };
        self.records.open(Tag::Segment, (header + array.length * array.dumped_element_size()) as u32);
        array.write_header(&mut self.records);
        let (bytes, mut has_gap) = (array.length << array.log2_element, false);
        for done in (0..bytes).step_by(WINDOW as usize) {
            self.scene.budget.check()?;
            let (start, length) = (array.elements.plus(done), (bytes - done).min(WINDOW));
            match self.elements(array, start, length, Addr::NULL) {
                // The record's length is promised, so what a dump lacks is written as zeros.
                Err(error) if !error.is_fatal() => {
                    self.records.raw(&vec![0; ((length >> array.log2_element) * array.dumped_element_size()) as usize]);
                    has_gap = true;
                }
                result => result?,
            }
            output.flush(&mut self.records)?;
        }
        totals.zeroed += u64::from(has_gap);
        Ok(())
    }

    /// False for what has no place in a dump: a class, which has a record of its own, and an object whose class is
    /// not loaded.
    #[inline]
    fn object(&mut self, address: Addr, until: Addr) -> Result<bool> {
        let head = self.window.at(address, HEAD, until)?;
        let Some((class, size)) = self.lookup.identify(head) else { return Err(Error::corrupt("an object", address)) };
        let Some(dumped) = self.dumped.get(class.id as usize).map_or_else(|| self.table.get(class.klass), |it| *it)
        else {
            *self.totals.unlisted.entry(class.klass).or_default() += 1;
            return Ok(false);
        };
        self.totals.with_flat_values += u64::from(dumped.has_flat_fields);
        match class.kind {
            Kind::Array { log2_element, element_type, holds_references, .. } => {
                let array = Array {
                    address,
                    elements: address.plus(class.base_size.into()),
                    length: self.scene.classes.length_of(head).unwrap_or(0),
                    log2_element,
                    content: if holds_references {
                        Content::References(dumped.mirror)
                    } else if element_type == FLAT_ELEMENT {
                        self.totals.with_flat_values += 1;
                        Content::Flat(dumped.mirror)
                    } else {
                        Content::Primitives(element_type)
                    },
                };
                if array.length << log2_element >= 1 << BLOCK_SHIFT {
                    self.large = Some(array);
                } else {
                    array.write_header(&mut self.records);
                    self.elements(array, array.elements, array.length << log2_element, until)?;
                }
                return Ok(true);
            }
            Kind::Mirror if u64_at(head, self.scene.classes.offsets.mirror_klass) != Some(0) => return Ok(false),
            // The format knows no frames in the heap, so what a virtual thread holds becomes a root.
            Kind::StackChunk => {
                self.scanner.scan(&mut self.window, (address, class, size), until, |target, hold| {
                    if hold == Hold::Guess && self.objects.all.contains(target) {
                        self.records.item(Item::UnknownRoot, target);
                    }
                })?
            }
            Kind::Instance | Kind::Mirror => {}
        }
        let bytes = self.window.exactly(address, class.base_size as usize, until)?;
        self.records.instance(address, dumped.mirror, dumped.values_size);
        for slot in &dumped.slots {
            slot.write(
                bytes,
                |offset| self.objects.or_null(self.scanner.resolver.at(bytes, offset)),
                &mut self.records,
            );
        }
        Ok(true)
    }

    #[inline]
    fn elements(&mut self, array: Array, start: Addr, length: u64, until: Addr) -> Result<()> {
        if length == 0 {
            return Ok(());
        }
        let (bytes, size) = (self.window.exactly(start, length as usize, until)?, 1 << array.log2_element);
        match array.content {
            Content::Primitives(_) if self.options.redact => {
                self.records.bytes.resize(self.records.bytes.len() + bytes.len(), 0)
            }
            Content::Primitives(_) => self.records.primitives(bytes, size),
            Content::Flat(_) => (0..bytes.len()).step_by(size).for_each(|_| {
                self.records.id(Addr::NULL);
            }),
            Content::References(_) => (0..bytes.len()).step_by(size).for_each(|offset| {
                self.records.id(self.objects.or_null(self.scanner.resolver.at(bytes, offset)));
            }),
        }
        Ok(())
    }
}

/// The objects of the dump. Most references stay within the chunk that is being encoded.
struct Known<'a> {
    all: &'a ObjectSet,
    near: Option<&'a Chunk>,
}

impl Known<'_> {
    /// A dead object may refer to what is no longer there.
    #[inline]
    fn or_null(&self, target: Addr) -> Addr {
        let is_known = target.is_null() || self.near.is_some_and(|it| it.has(target)) || self.all.contains(target);
        if is_known { target } else { Addr::NULL }
    }
}
