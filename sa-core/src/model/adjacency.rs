//! The edges of a graph as its source lists them: workers each fill a block, and the blocks are joined in id order.

use super::graph::NONE;
use crate::base::allowance::require_memory;
use crate::{Error, Result};

/// An object's shape is its class's id above its size in words. The largest size stands for any larger one.
pub(super) const SIZE_BITS: u32 = 12;
pub(super) const LARGE: u32 = (1 << SIZE_BITS) - 1;
/// What the graph and its dominators take together, at most.
const BYTES_PER_OBJECT: u64 = 28;
const BYTES_PER_EDGE: u64 = 8;
/// An edge of this value or more is no id: it stands for a run of `2³² - value` empty slots.
pub const FIRST_RUN: u32 = NONE << 16;
/// The most classes that shapes can tell apart.
pub const MAX_CLASSES: u32 = NONE >> SIZE_BITS;

/// Objects and their edges, of one block or of the whole heap.
#[derive(Default)]
pub struct Adjacency {
    pub(super) shapes: Vec<u32>,
    /// Where the edges of each end. For the whole heap, a zero comes first.
    pub(super) ends: Vec<u32>,
    pub(super) edges: Vec<u32>,
    pub(super) large_sizes: Vec<(u32, u64)>,
    /// The empty slots of the current object since its last edge.
    empty_slots: usize,
    pub unreadable: u64,
    /// The objects that have a strong reference to what is no object.
    pub dangling: Vec<u32>,
}

/// The whole heap's, while it grows.
pub struct Joined {
    all: Adjacency,
    objects: u64,
    allowance: u64,
}

impl Adjacency {
    /// The current object's next slot: the id that it refers to, if any.
    #[inline]
    pub fn add_slot(&mut self, target: Option<u32>) {
        let Some(id) = target else { return self.empty_slots += 1 };
        if self.empty_slots > 0 {
            self.edges.resize(self.edges.len() + std::mem::take(&mut self.empty_slots), NONE);
        }
        self.edges.push(id);
    }

    /// As [`add_slot`](Self::add_slot), for an array, in which a run of nulls takes one edge.
    #[inline]
    pub fn add_element(&mut self, target: Option<u32>) {
        let Some(id) = target else { return self.empty_slots += 1 };
        while self.empty_slots > 0 {
            let run = self.empty_slots.min((NONE - FIRST_RUN) as usize + 1);
            self.edges.push(NONE - (run as u32 - 1));
            self.empty_slots -= run;
        }
        self.edges.push(id);
    }

    /// Notes that the current object refers to what is no object.
    pub fn add_dangling(&mut self) {
        let id = self.shapes.len() as u32;
        self.dangling.extend((self.dangling.last() != Some(&id)).then_some(id));
    }

    /// `class` is an index into the graph's classes.
    #[inline]
    pub fn end_object(&mut self, class: u32, size: u64) {
        // A size that is no number of words, as in a 32-bit JVM, is kept as a large one is.
        let words = if size.is_multiple_of(8) { (size / 8).min(LARGE.into()) as u32 } else { LARGE };
        if words == LARGE {
            self.large_sizes.push((self.shapes.len() as u32, size));
        }
        self.shapes.push(class.min(MAX_CLASSES) << SIZE_BITS | words);
        self.ends.push(self.edges.len() as u32);
        self.empty_slots = 0;
    }

    pub fn end_unreadable_object(&mut self) {
        self.unreadable += 1;
        self.end_object(MAX_CLASSES, 0);
    }
}

impl Joined {
    /// Refuses a graph that would take more than `allowance`.
    pub fn new(objects: u32, allowance: u64) -> Result<Self> {
        let mut joined = Self { all: Adjacency::default(), objects: objects.into(), allowance };
        // Nearly every object is referred to.
        joined.require(objects.into())?;
        joined.all.shapes.reserve_exact(objects as usize);
        joined.all.ends.reserve_exact(objects as usize + 1);
        joined.all.ends.push(0);
        Ok(joined)
    }

    fn require(&self, edges: u64) -> Result<()> {
        if edges >= NONE.into() {
            return Err(Error::Unsupported("the heap has more than four billion references".to_owned()));
        }
        let bytes = self.objects * BYTES_PER_OBJECT + edges * BYTES_PER_EDGE;
        require_memory(format_args!("the graph of {} objects", self.objects), bytes, self.allowance)
    }

    /// Empties the block that has the next ids, and says how many objects it had.
    pub fn append(&mut self, block: &mut Adjacency) -> Result<u64> {
        let (first_id, first_edge) = (self.all.shapes.len() as u32, self.all.edges.len() as u64);
        self.require(first_edge + block.edges.len() as u64)?;
        let (all, objects) = (&mut self.all, block.shapes.len() as u64);
        all.large_sizes.extend(block.large_sizes.drain(..).map(|(index, size)| (first_id + index, size)));
        all.dangling.extend(block.dangling.drain(..).map(|index| first_id + index));
        all.ends.extend(block.ends.drain(..).map(|end| first_edge as u32 + end));
        all.edges.append(&mut block.edges);
        all.shapes.append(&mut block.shapes);
        all.unreadable += std::mem::take(&mut block.unreadable);
        // A huge array must not leave a huge buffer behind.
        block.edges.shrink_to(1 << 18);
        Ok(objects)
    }

    pub fn finish(self) -> Adjacency {
        self.all
    }
}
