//! Collectors whose heap is a few contiguous spaces: Serial, Parallel, CMS and Epsilon (`gc/shared/space.hpp`,
//! `gc/parallel/mutableSpace.hpp`).

use types_db::Field;
use types_db::layout::heap::{Cms, ContiguousSpace, Epsilon, Generations, HeapMember, Parallel};

use super::survey::{Form, LARGEST_HEAP, Span, Survey};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::oop::ObjectFormat;
use crate::{Addr, Error, Result};

/// Only a full collection moves what lies in an old space.
const OLD: Option<u64> = Some(0);
const CMS_FREE_LISTS: u64 = 257;

pub fn serial(probe: &Probe<'_>, heap: Addr, survey: &mut Survey) -> Result<()> {
    let layout = probe.layout::<Generations>()?;
    let old = add_young_generation(probe, &layout, heap, survey)?;
    add(probe, &layout.space, probe.get_ptr(old, layout.tenured)?, "old", OLD, survey)
}

pub fn parallel(probe: &Probe<'_>, heap: Addr, survey: &mut Survey) -> Result<()> {
    let layout = probe.layout::<Parallel>()?;
    let fields = ContiguousSpace { bottom: layout.bottom, top: layout.top, end: layout.end };
    let generation = |member: HeapMember| probe.pointer(Addr(member.address(heap.0)));
    add_young(probe, &fields, generation(layout.young)?, [layout.eden, layout.from, layout.to], survey)?;
    add(probe, &fields, probe.get_ptr(generation(layout.old)?, layout.tenured)?, "old", OLD, survey)
}

pub fn epsilon(probe: &Probe<'_>, heap: Addr, survey: &mut Survey) -> Result<()> {
    let layout = probe.layout::<Epsilon>()?;
    add(probe, &layout.space, probe.get_ptr(heap, layout.the_space)?, "heap", None, survey)
}

pub fn cms(probe: &Probe<'_>, heap: Addr, survey: &mut Survey) -> Result<()> {
    let (generations, layout) = (probe.layout::<Generations>()?, probe.layout::<Cms>()?);
    let space = probe.get_ptr(add_young_generation(probe, &generations, heap, survey)?, layout.space)?;
    let (start, end) = (probe.get_ptr(space, generations.space.bottom)?, probe.get_ptr(space, generations.space.end)?);
    let mut free_words = probe.get(probe.get_ptr(space, layout.dictionary)?, layout.dictionary_words)?;
    free_words = free_words.saturating_add(probe.get(space, layout.linear_block.then(layout.linear_block_words))?);
    // Each list holds the chunks whose size in words is its index.
    for words in 0..CMS_FREE_LISTS {
        let list = space.plus(layout.free_lists.offset).index(words, layout.list_stride.0);
        free_words = free_words.saturating_add(probe.get(list, layout.list_length)?.saturating_mul(words));
    }
    let capacity = end.since(start).min(LARGEST_HEAP);
    survey.add_space("old", capacity.saturating_sub(free_words.saturating_mul(8)), capacity, Some(start));
    let smallest = layout.smallest_chunk.0.next_multiple_of(ObjectFormat::of(probe)?.alignment);
    // Every young collection promotes into its free chunks.
    survey.spans.push(Span { start, end, form: Form::FreeList { smallest }, stamp: None });
    Ok(())
}

/// Returns the old generation.
fn add_young_generation(probe: &Probe<'_>, layout: &Generations, heap: Addr, survey: &mut Survey) -> Result<Addr> {
    add_young(probe, &layout.space, probe.get_ptr(heap, layout.young)?, [layout.eden, layout.from, layout.to], survey)?;
    probe.pointer(heap.plus(layout.old.map_or(layout.young.offset + 8, |old| old.offset)))
}

fn add_young(
    probe: &Probe<'_>,
    fields: &ContiguousSpace,
    generation: Addr,
    spaces: [Field; 3],
    survey: &mut Survey,
) -> Result<()> {
    // To-space holds objects after a failed promotion.
    let mut named = ["eden", "from", "to"].into_iter().zip(spaces);
    named.try_for_each(|(name, space)| add(probe, fields, probe.get_ptr(generation, space)?, name, None, survey))
}

fn add(
    probe: &Probe<'_>,
    fields: &ContiguousSpace,
    space: Addr,
    name: &str,
    stamp: Option<u64>,
    survey: &mut Survey,
) -> Result<()> {
    let (start, top) = (probe.get_ptr(space, fields.bottom)?, probe.get_ptr(space, fields.top)?);
    let end = probe.get_ptr(space, fields.end)?;
    if start > top || top > end || end.since(start) > LARGEST_HEAP {
        return Err(Error::corrupt("a space of the heap", space));
    }
    survey.add_space(name, top.since(start), end.since(start), Some(start));
    survey.spans.push(Span { start, end: top, form: Form::Packed, stamp });
    Ok(())
}
