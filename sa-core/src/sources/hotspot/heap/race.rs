//! Visits every object of one instant, while the JVM runs on.
//!
//! The young spans are walked first, and count only if no collection began meanwhile. The old ones stay put through young
//! collections, so their pieces are kept from one attempt to the next, for as long as each new survey still has them.
//!
//! Where young collections keep winning, an attempt starts as one ends, when there is least to walk. If that is not
//! enough, the JVM is stopped while the young spans are copied. Only if the old ones keep changing is it stopped for those.

#[cfg(test)]
mod tests;

use std::fmt;
use std::time::Duration;

use super::image::{Image, Store};
use super::walk::{Damage, Piece, Pieces, pieces_of};
use crate::process::Memory;
use crate::sources::hotspot::collectors::epoch::GcEpoch;
use crate::sources::hotspot::collectors::survey::{Extents, Span, Survey};
use crate::{Budget, Error, Result};

const RACES_BEFORE_WAITING: u32 = 2;
const RACES_BEFORE_HOLDING_YOUNG: u32 = 4;
const RACES_BEFORE_HOLDING_ALL: u32 = 3;
const MAX_RACES: u32 = 10;
/// An allocation in flight looks like damage, and is over in a moment.
const SECOND_LOOKS: u32 = 6;
/// Where there is always one, only a pause finds a moment without.
const LOOKS_BEFORE_HOLDING_YOUNG: u32 = 4;

/// A heap that may be collected between any two of these calls, or during one. The tests script theirs.
pub trait RunningHeap {
    /// What a walk keeps of the objects of one piece.
    type Part;
    /// The JVM stands still until this is dropped, or its time runs out.
    type Pause;

    fn budget(&self) -> &Budget;
    fn memory(&self) -> &dyn Memory;
    fn is_still(&self) -> bool;
    fn gc_epoch(&self) -> Result<GcEpoch>;
    fn await_collection_end(&self) -> Result<GcEpoch>;
    fn await_long_collection(&self) -> Result<GcEpoch>;
    fn await_next_collection(&self) -> Result<()>;
    fn survey(&self) -> Result<Survey>;
    /// With the parts of allocation buffers that hold no objects left out.
    fn parsable_survey(&self) -> Result<Survey>;
    fn announce_stop(&self, bytes: u64, purpose: fmt::Arguments<'_>);
    fn pause(&self) -> Result<Self::Pause>;
    /// Adds to `done` each piece of `spans` that it lacks.
    fn walk(&self, memory: &dyn Memory, extents: &Extents, spans: &[Span], done: &mut Pieces<Self::Part>)
    -> Result<()>;
    fn forget_classes(&self) -> Result<()>;
}

pub struct Finish<P> {
    /// In address order.
    pub parts: Vec<P>,
    /// The bytes that the walk covered.
    pub bytes: u64,
    pub damage: Damage,
    /// False if collections won every race, so that objects may be missing or counted twice.
    pub is_sound: bool,
}

enum Outcome<P> {
    Done(Finish<P>),
    /// A collection came before the young spans were walked.
    LostRace,
    OldChanged,
    Damaged,
}

struct Attempts<'h, H: RunningHeap> {
    heap: &'h H,
    old: Pieces<H::Part>,
    full_collections: Option<u64>,
    young_races: u32,
    old_races: u32,
    /// At the last survey.
    young_bytes: u64,
    old_bytes: u64,
    looks: u32,
}

pub fn run<H: RunningHeap>(heap: &H) -> Result<Finish<H::Part>> {
    let mut attempts = Attempts {
        heap,
        old: Pieces::default(),
        full_collections: None,
        young_races: 0,
        old_races: 0,
        young_bytes: 0,
        old_bytes: 0,
        looks: 0,
    };
    loop {
        match attempts.next()? {
            Outcome::Done(finish) => return Ok(finish),
            Outcome::LostRace => attempts.young_races += 1,
            Outcome::OldChanged => attempts.old_races += 1,
            Outcome::Damaged => {
                attempts.looks += 1;
                std::thread::sleep(Duration::from_millis(1 << attempts.looks));
            }
        }
    }
}

impl<H: RunningHeap> Attempts<'_, H> {
    fn next(&mut self) -> Result<Outcome<H::Part>> {
        let heap = self.heap;
        let is_still = heap.is_still();
        let (mut pause, store) = if is_still { (None, None) } else { self.improve_odds()? };
        let epoch = if pause.is_some() { heap.gc_epoch()? } else { heap.await_long_collection()? };
        let is_last =
            is_still || self.young_races + self.old_races >= MAX_RACES || epoch.is_collecting && pause.is_none();
        let may_look_again = !is_last && self.looks < SECOND_LOOKS;
        if epoch.is_collecting && !is_last {
            return Ok(Outcome::LostRace);
        }
        let survey = match heap.parsable_survey() {
            Err(error) if error.may_be_torn() && !is_last => return Ok(Outcome::LostRace),
            survey => survey?,
        };
        self.keep_what_stands(&survey)?;

        let (old_spans, young_spans): (Vec<Span>, Vec<Span>) =
            survey.spans.iter().partition(|span| span.stamp.is_some());
        let extents = survey.extents();
        heap.budget().begin("Walking the heap", survey.bytes());
        let young_extents = Extents::new(young_spans.iter().map(|span| span.start..span.end));
        self.young_bytes = young_extents.bytes();
        self.old_bytes = survey.bytes() - self.young_bytes;
        let is_undisturbed = || Ok::<_, Error>(heap.gc_epoch()? == epoch && !epoch.is_collecting);
        let mut young = Pieces::default();
        let mut is_sound = match store.filter(|_| pause.is_some()) {
            Some(store) => {
                let copy = Image::copy(store, heap.memory(), young_extents.0.iter().cloned(), heap.budget());
                let is_sound = is_undisturbed()?;
                drop(pause.take());
                match copy {
                    // The pause had run out, and the heap has shrunk.
                    Err(error) if error.may_be_torn() && !is_last => return Ok(Outcome::LostRace),
                    copy => heap.walk(&copy?, &young_extents, &young_spans, &mut young)?,
                }
                is_sound
            }
            None => heap.walk(heap.memory(), &extents, &young_spans, &mut young).and_then(|()| is_undisturbed())?,
        };
        if !is_sound && !is_last {
            return Ok(Outcome::LostRace);
        }
        if may_look_again && young.values().any(|walked| walked.damage.bytes > 0) {
            return Ok(Outcome::Damaged);
        }
        if self.old_races < RACES_BEFORE_HOLDING_ALL {
            drop(pause.take());
        }

        heap.walk(heap.memory(), &extents, &old_spans, &mut self.old)?;
        let old_pieces: Vec<Piece> = old_spans.iter().flat_map(pieces_of).collect();
        if !is_still {
            let later = self.later_survey(pause.is_some())?;
            let stands = |piece: &Piece| later.as_ref().is_some_and(|later| self.stands(piece, later));
            is_sound &= old_pieces.iter().all(stands);
            if !is_sound && !is_last {
                self.keep_what_stands(&later.unwrap_or_default())?;
                return Ok(Outcome::OldChanged);
            }
        }
        drop(pause);
        if may_look_again && self.old.extract_if(|_, walked| walked.damage.bytes > 0).count() > 0 {
            return Ok(Outcome::Damaged);
        }

        let mut all: Vec<_> = old_pieces.iter().filter_map(|piece| self.old.remove_entry(piece)).chain(young).collect();
        all.sort_by_key(|(piece, _)| piece.from);
        let mut damage = Damage::default();
        all.iter().for_each(|(_, walked)| damage.add(&walked.damage));
        Ok(Outcome::Done(Finish {
            parts: all.into_iter().map(|(_, walked)| walked.part).collect(),
            bytes: survey.bytes().saturating_sub(damage.bytes),
            damage,
            is_sound,
        }))
    }

    /// Takes the measures that the races lost so far call for: the pause, and room for a copy of the young spans.
    fn improve_odds(&self) -> Result<(Option<H::Pause>, Option<Store>)> {
        let heap = self.heap;
        let holds_all = self.old_races >= RACES_BEFORE_HOLDING_ALL;
        let holds_young =
            !holds_all && (self.young_races >= RACES_BEFORE_HOLDING_YOUNG || self.looks >= LOOKS_BEFORE_HOLDING_YOUNG);
        // Walking is quicker than a copy to disk.
        let store = holds_young.then(|| Store::in_memory(self.young_bytes, 0, heap.budget())).transpose()?.flatten();
        if holds_all || holds_young {
            let walked: u64 = self.old.keys().map(|piece| piece.to.since(piece.from)).sum();
            let bytes = self.young_bytes + if holds_all { self.old_bytes.saturating_sub(walked) } else { 0 };
            let (verb, part) =
                (if store.is_some() { "copy" } else { "walk" }, if holds_all { "heap" } else { "young objects" });
            let purpose = format_args!("{verb} {} MiB of {part} between two collections", bytes.div_ceil(1 << 20));
            heap.announce_stop(bytes, purpose);
        }
        if self.young_races >= RACES_BEFORE_WAITING {
            heap.await_next_collection()?;
        }
        // A pause that runs out does no harm, since the count of collections proves the result either way.
        match (holds_all || holds_young).then(|| heap.pause()).transpose() {
            Err(Error::PauseExpired) => Ok((None, None)),
            pause => Ok((pause?, store)),
        }
    }

    /// A survey that no collection overlapped, if one can be had.
    fn later_survey(&self, is_held: bool) -> Result<Option<Survey>> {
        for _ in 0..MAX_RACES {
            let epoch = if is_held { self.heap.gc_epoch()? } else { self.heap.await_collection_end()? };
            match self.heap.survey() {
                Err(error) if !error.may_be_torn() => return Err(error),
                _ if epoch.is_collecting => break,
                Ok(survey) if self.heap.gc_epoch()? == epoch => return Ok(Some(survey)),
                _ => {}
            }
        }
        Ok(None)
    }

    fn stands(&self, piece: &Piece, survey: &Survey) -> bool {
        let span = survey.spans.get(survey.spans.partition_point(|span| span.end <= piece.from));
        let is_same = |span: &Span| (span.form, span.stamp) == (piece.form, piece.stamp);
        self.full_collections == Some(survey.full_collections)
            && span.is_some_and(|span| is_same(span) && span.start <= piece.from && piece.to <= span.end)
    }

    fn keep_what_stands(&mut self, survey: &Survey) -> Result<()> {
        let mut old = std::mem::take(&mut self.old);
        old.retain(|piece, _| self.stands(piece, survey));
        self.old = old;
        if self.full_collections.replace(survey.full_collections).is_some_and(|count| count != survey.full_collections)
        {
            // Classes may have been unloaded, and others put in their place.
            self.heap.forget_classes()?;
        }
        Ok(())
    }
}
