//! The dump's whole heap, as the model asks for it.

use std::sync::Arc;

use super::format::{Kind, Record};
use super::index::{gather, page_of};
use super::objects::{Reader, swap_pairs};
use super::{Hprof, graph};
use crate::base::allowance::require_rows;
use crate::base::big_endian::BigEndian;
use crate::base::bits::Bits;
use crate::base::workers::{self, map_unordered};
use crate::model::graph::Graph;
use crate::model::{
    Census, Class, ClassTotals, HeapReader, Instance, Object, ObjectReader, Scope, Strength, TEXTS_PER_BATCH, Text,
    TextBatch, type_code,
};
use crate::{Addr, Error, Result};

/// A `String`. These sort by their arrays, so that the file is read in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    array: Addr,
    string: Addr,
    /// Up to JDK 7u5 a string could be a part of a longer array.
    first: u32,
    count: u32,
    is_utf16: bool,
}

impl Hprof {
    fn count_of(&self, class: u32) -> u64 {
        let arrays = self.survey.arrays().filter(|(array, _)| self.classes.of_arrays(*array) == Some(class));
        let instances = self.classes.get(class).and_then(|class| self.survey.instances.get(&class.address));
        instances.map_or(0, |it| it.count) + arrays.map(|(_, arrays)| arrays.count).sum::<u64>()
    }
}

impl Reader<'_> {
    /// The graph, and in it what a full collection would keep.
    fn survivors(&self, scope: Scope) -> Result<Option<(Arc<Graph>, Bits)>> {
        if scope == Scope::All {
            return Ok(None);
        }
        let graph = self.graph(&mut || Ok(()))?;
        self.account.repeat(&graph.warnings);
        let reached = graph.reachable(Strength::Soft, self.budget)?;
        Ok(Some((graph, reached)))
    }

    /// What `pick` gives for each object of the wanted classes, in address order.
    fn select<T: Send>(
        &self,
        scope: Scope,
        classes: &[Class],
        pick: impl Fn(&Record<'_>, u32) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        let (dump, budget, survivors) = (self.dump, self.budget, self.survivors(scope)?);
        let (mut wanted, mut count) = (Bits::new(dump.classes.all.len() as u32), 0);
        for class in classes.iter().filter_map(|class| dump.classes.index_of(class.0)) {
            count += if wanted.insert(class) { dump.count_of(class) } else { 0 };
        }
        // The parts and the joined list are in memory together.
        require_rows(count as usize, "objects", 2 * size_of::<T>() as u64)?;
        let is_alive = |address| {
            survivors
                .as_ref()
                .is_none_or(|(graph, alive)| graph.objects.id_of(address).is_some_and(|id| alive.contains(id)))
        };
        let blocks = dump.index(budget)?.blocks();
        budget.begin("Finding objects", blocks.len() as u64);
        let parts = workers::map(blocks.into_iter(), |runs| {
            let mut records = Vec::new();
            for record in runs.iter().flat_map(|run| run.records(&dump.file, dump.id_size())) {
                let class = dump.classes.of(record.kind).filter(|class| wanted.contains(*class));
                records.extend(class.filter(|_| is_alive(record.address)).map(|class| (record, class)));
            }
            records.sort_by_key(|(record, _)| record.address);
            let picked: Vec<_> = records.iter().filter_map(|(record, class)| pick(record, *class)).collect();
            budget.advance(1).map(|()| picked)
        })?;
        let mut all = Vec::with_capacity(parts.iter().map(Vec::len).sum());
        parts.into_iter().for_each(|part| all.extend(part));
        Ok(all)
    }

    fn strings(&self, scope: Scope) -> Result<Vec<Found>> {
        let (string, id_size) = (self.boot_class("java.lang.String")?, self.dump.id_size());
        let place = |name| self.field(string, name).map(|it| it.filter(|it| !it.is_static).map(|it| it.place as usize));
        let value = place("value")?.ok_or(Error::corrupt("the class of strings", string.0))?;
        let (coder, part) = (place("coder")?, place("offset")?.zip(place("count")?));
        let mut all = self.select(scope, &[string], |record, _| {
            let field =
                |place| Some(BigEndian::new(record.body.get(record.body.len().checked_sub(place)?..)?, id_size));
            let (first, count) = match part {
                Some((first, count)) => (field(first)?.u32()?, field(count)?.u32()?),
                None => (0, u32::MAX),
            };
            let is_utf16 = coder.is_none_or(|coder| field(coder).and_then(|mut it| it.u8()) != Some(0));
            Some(Found { array: Addr(field(value)?.word()?), string: record.address, first, count, is_utf16 })
        })?;
        all.sort_unstable();
        Ok(all)
    }
}

impl HeapReader for Reader<'_> {
    fn inferred_layout(&self) -> Option<String> {
        let (name, layout) = (&self.dump.name, self.dump.sizes.layout);
        if !self.dump.sizes.is_inferred {
            self.account
                .doubt(format!("the ids in {name} do not show how large objects were, so sizes assume {layout}"));
        }
        self.dump.sizes.is_inferred.then(|| layout.to_string())
    }

    fn census(&self, scope: Scope) -> Result<Census> {
        if let Some((graph, alive)) = self.survivors(scope)? {
            return Ok(graph.census(Some(&alive)));
        }
        let Hprof { classes, sizes, survey, .. } = self.dump;
        let mut totals = vec![(0, 0); classes.all.len()];
        let mut add = |class: Option<u32>, count: u64, bytes: u64| {
            if let Some(total) = class.and_then(|class| totals.get_mut(class as usize)) {
                *total = (total.0 + count, bytes.saturating_add(total.1));
            }
        };
        for (index, class) in (0..).zip(&classes.all) {
            let count = survey.instances.get(&class.address).map_or(0, |instances| instances.count);
            let bytes = match sizes.stack_chunk_class() == Some(index) && count > 0 {
                true => self.instances(scope, &[Class(class.address)])?.iter().map(|it| it.size).sum(),
                false => count.saturating_mul(sizes.of_instances(index)),
            };
            add(Some(index), count, bytes);
            add(class.is_recorded.then_some(classes.of_mirrors), 1, sizes.of_mirror(classes, class));
        }
        for (array, arrays) in survey.arrays() {
            add(classes.of_arrays(array), arrays.count, sizes.layout.total_size(array, arrays));
        }
        let rows = classes.all.iter().zip(totals).filter(|(_, (instances, _))| *instances > 0);
        let rows =
            rows.map(|(class, (instances, bytes))| ClassTotals { name: class.name.to_string(), instances, bytes });
        Ok(Census::of_file(rows.collect(), false))
    }

    fn instances(&self, scope: Scope, wanted: &[Class]) -> Result<Vec<Instance>> {
        let Hprof { classes, sizes, .. } = self.dump;
        self.select(scope, wanted, |record, index| {
            let (class, size) = (Class(classes.get(index)?.address), sizes.of(classes, record, index));
            Some(Instance { object: Object(record.address), class, size, is_doubtful: false })
        })
    }

    fn instance_size(&self, class: Class) -> Result<u64> {
        let index = self.dump.classes.index_of(class.0).ok_or(Error::corrupt("a class", class.0))?;
        Ok(self.dump.sizes.of_instances(index))
    }

    fn texts(
        &self,
        scope: Scope,
        expect: &dyn Fn(u64) -> Result<()>,
        each: &(dyn Fn(TextBatch<'_>) + Sync),
    ) -> Result<u64> {
        let (dump, budget, all) = (self.dump, self.budget, self.strings(scope)?);
        expect(all.len() as u64)?;
        let (index, are_bytes_swapped) = (dump.index(budget)?, self.has_high_byte_first(b'B'));
        budget.begin("Reading strings", all.len() as u64);
        let jobs: Vec<_> = all.chunks(TEXTS_PER_BATCH).collect();
        map_unordered(&jobs, <(Vec<Record<'_>>, Vec<u8>)>::default, |(records, swapped), job| {
            each(&mut |show| {
                for neighbours in job.chunk_by(|a, b| page_of(a.array) == page_of(b.array)) {
                    let page = neighbours.first().map_or(0, |found| page_of(found.array));
                    gather(index.runs_of(page), &dump.file, dump.id_size(), records);
                    for found in neighbours {
                        let at = records.binary_search_by_key(&found.array, |record| record.address);
                        // The array of a dead string may be gone.
                        let Some(array) = at.ok().and_then(|at| records.get(at)) else { continue };
                        found.text(dump, array, are_bytes_swapped, swapped).map(&mut *show);
                    }
                }
            });
            budget.advance(job.len() as u64)
        })?;
        Ok(all.len() as u64)
    }

    fn graph(&self, meanwhile: &mut dyn FnMut() -> Result<()>) -> Result<Arc<Graph>> {
        meanwhile()?;
        if let Some(graph) = self.dump.graph.get() {
            return Ok(graph.clone());
        }
        let graph = Arc::new(graph::build(self)?);
        Ok(self.dump.graph.get_or_init(|| graph).clone())
    }
}

impl Found {
    fn text<'a>(
        &self,
        dump: &Hprof,
        array: &Record<'a>,
        are_bytes_swapped: bool,
        swapped: &'a mut Vec<u8>,
    ) -> Option<Text<'a>> {
        let Kind::Primitives { element_type, length } = array.kind else { return None };
        let has_chars = type_code(element_type) == b'C';
        let size = 1 + usize::from(has_chars);
        let mut bytes = array.body.get(self.first as usize * size..)?;
        bytes = bytes.get(..self.count as usize * size).unwrap_or(bytes);
        if self.is_utf16 && (has_chars || are_bytes_swapped) {
            bytes.clone_into(swapped);
            swap_pairs(swapped);
            bytes = swapped;
        }
        let array_size = dump.sizes.layout.array_size(size as u64, length.into());
        Some(Text { string: self.string, array: self.array, array_size, bytes, is_utf16: self.is_utf16 })
    }
}
