//! Finds where the objects of a still heap start.

use super::class_counts::ClassCounts;
use super::classes::Lookup;
use super::trace::trace;
use super::visit::{StillHeap, warn_of_dangling};
use super::walk::{Damage, Pieces, Scene, Visited, Visitor};
use crate::base::bits::set;
use crate::model::Strength;
use crate::model::object_set::{Marked, Marks, ObjectSet, WORD_SPAN};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::survey::Collector;
use crate::{Addr, Result};

/// Every object that can be found: by walking where the collector allows it, else by tracing.
/// The caller must warn of what the walk skipped.
pub fn find_objects(probe: &Probe<'_>, scene: Scene<'_>, heap: &StillHeap) -> Result<(ObjectSet, Damage)> {
    if Collector::of(probe)?.must_be_traced() {
        let traced = trace(scene, (&heap.barrier, &heap.roots), Strength::Weak, Starts::default)?;
        warn_of_dangling(probe, &traced.dangling);
        return Ok((ObjectSet::join(traced.parts)?, Damage::default()));
    }
    let (mut pieces, mut damage) = (Pieces::default(), Damage::default());
    scene.budget.begin("Finding objects", heap.survey.bytes());
    scene.walk(&heap.survey.spans, &Starts::default, &mut pieces)?;
    pieces.values().for_each(|walked| damage.add(&walked.damage));
    Ok((ObjectSet::join(pieces.into_values().map(|walked| walked.part))?, damage))
}

#[derive(Default)]
struct Starts {
    marks: Marks,
    /// Of use only for its speed: the counts are never read.
    skimmer: Option<ClassCounts>,
}

impl Visitor for Starts {
    type Part = Marked;

    #[inline]
    fn visit(&mut self, object: Visited<'_>) {
        self.marks.add(object.address);
    }

    fn take(&mut self) -> Self::Part {
        self.marks.take()
    }

    fn skim(&mut self, lookup: &mut Lookup<'_>, start: Addr, bytes: &[u8], until: usize) -> Option<usize> {
        let skimmer = self.skimmer.get_or_insert_with(|| ClassCounts::new(lookup.classes.format.alignment));
        let lead = start.0 % WORD_SPAN;
        let mut words = vec![0; (lead + until as u64).div_ceil(WORD_SPAN) as usize];
        let reached = skimmer.skim_with(lookup, bytes, until, |at| set(&mut words, (lead + at as u64) / 8))?;
        for (word, index) in words.into_iter().zip(0..).filter(|(word, _)| *word != 0) {
            self.marks.add_word(start.index(index, WORD_SPAN), word);
        }
        Some(reached)
    }
}
