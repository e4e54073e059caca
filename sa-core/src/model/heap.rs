//! What a source of a whole heap must be able to do.
//!
//! Each source has its own loops over every object, so they cost no call through these traits.

use std::sync::Arc;

use super::graph::Graph;
use super::{Class, Object, ObjectReader};
use crate::{Addr, Result};

/// The most texts in one [`TextBatch`].
pub const TEXTS_PER_BATCH: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Dead objects too, where the collector lets them be found.
    All,
    /// What a full collection would keep.
    Live,
}

impl Scope {
    pub fn new(is_live: bool) -> Self {
        if is_live { Self::Live } else { Self::All }
    }
}

/// The objects of one class.
pub struct ClassTotals {
    pub name: String,
    pub instances: u64,
    pub bytes: u64,
}

/// Objects by class.
pub struct Census {
    pub classes: Vec<ClassTotals>,
    /// Whether no dead object is among them.
    pub is_live: bool,
    /// What was walked, and what of that made no sense.
    pub walked_bytes: u64,
    pub skipped_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    pub object: Object,
    pub class: Class,
    pub size: u64,
    /// It lies where a running thread was allocating, so it may be what an earlier object left behind.
    pub is_doubtful: bool,
}

/// The characters of a `String`.
pub struct Text<'a> {
    pub string: Addr,
    pub array: Addr,
    pub array_size: u64,
    /// Latin-1, or UTF-16 with the low byte first.
    pub bytes: &'a [u8],
    pub is_utf16: bool,
}

/// Shows some texts, one after another, to the function that it is given.
pub type TextBatch<'a> = &'a mut dyn FnMut(&mut dyn FnMut(Text<'_>));

/// One reading of a whole heap.
pub trait HeapReader: ObjectReader {
    /// What was inferred of the sizes of objects, if the source does not record them.
    fn inferred_layout(&self) -> Option<String> {
        None
    }

    /// Fails, saying why, if the source has left the heap out.
    fn require_heap(&self) -> Result<()> {
        Ok(())
    }

    fn census(&self, scope: Scope) -> Result<Census>;

    /// Runs `read`, which looks for objects and then reads some, so that none moves in between.
    fn keeping_objects_in_place(&self, _scope: Scope, read: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        read()
    }

    /// Runs `read` while no object moves or changes. `with_graph` says whether it will ask for the graph.
    fn at_one_instant(&self, _with_graph: bool, read: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        read()
    }

    /// The objects whose class is exactly one of `classes`, in address order.
    fn instances(&self, scope: Scope, classes: &[Class]) -> Result<Vec<Instance>>;

    /// The size of an instance of a class whose instances all have the same.
    fn instance_size(&self, class: Class) -> Result<u64>;

    /// Tells `expect` how many strings there are, and then gives their texts to `each`, on several threads.
    /// Returns that count.
    fn texts(
        &self,
        scope: Scope,
        expect: &dyn Fn(u64) -> Result<()>,
        each: &(dyn Fn(TextBatch<'_>) + Sync),
    ) -> Result<u64>;

    /// The graph as it is now. `meanwhile` runs at the same instant.
    fn graph(&self, meanwhile: &mut dyn FnMut() -> Result<()>) -> Result<Arc<Graph>>;

    /// Whether a later graph could differ.
    fn is_of_a_process(&self) -> bool {
        false
    }
}

impl Census {
    /// A file holds nothing but objects.
    pub fn of_file(classes: Vec<ClassTotals>, is_live: bool) -> Self {
        let walked_bytes = classes.iter().map(|class| class.bytes).fold(0, u64::saturating_add);
        Self { classes, is_live, walked_bytes, skipped_bytes: 0 }
    }
}

impl Text<'_> {
    /// In UTF-16 units.
    pub fn length(&self) -> u64 {
        self.bytes.len() as u64 >> u32::from(self.is_utf16)
    }

    pub fn decode(&self) -> std::borrow::Cow<'_, str> {
        let units = || self.bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
        match str::from_utf8(self.bytes) {
            _ if self.is_utf16 => {
                char::decode_utf16(units()).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
            }
            Ok(text) if text.is_ascii() => text.into(),
            _ => self.bytes.iter().copied().map(char::from).collect(),
        }
    }
}
