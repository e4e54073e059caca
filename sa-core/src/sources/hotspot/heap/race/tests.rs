//! The race against a scripted heap. Each word is an object, and time passes by one tick with every look at the heap.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use proptest::prelude::*;

use super::*;
use crate::Addr;
use crate::base::budget::lock;
use crate::sources::hotspot::collectors::survey::Form;
use crate::sources::hotspot::heap::walk::Walked;

const REGION: u64 = 4096;
const REGIONS: usize = 6;
const OBJECTS: u64 = 12;

#[derive(Clone, Copy, Debug)]
enum Collection {
    /// Empties the young regions: one object is promoted, and the others move to another young region.
    Young,
    /// Empties an old region too, which is then used anew.
    Mixed,
    /// Moves everything.
    Full,
}

#[derive(Clone, Default)]
struct Region {
    objects: Vec<u64>,
    /// An old region has one.
    stamp: Option<u64>,
}

#[derive(Default)]
struct State {
    regions: [Region; REGIONS],
    collections: u64,
    full_collections: u64,
    /// It lasts until the next tick.
    running: Option<Collection>,
    ticks: u64,
    /// For how many more ticks a pause holds.
    held_for: u64,
    pauses: u32,
}

struct Scripted {
    state: Arc<Mutex<State>>,
    /// Which collection starts at a tick.
    script: Box<dyn Fn(u64) -> Option<Collection> + Sync>,
    pause_ticks: u64,
    budget: Budget,
}

struct Held(Arc<Mutex<State>>);

impl Drop for Held {
    fn drop(&mut self) {
        lock(&self.0).held_for = 0;
    }
}

impl State {
    fn collect(&mut self, kind: Collection) {
        let is_emptied = |index: usize, region: &Region| match kind {
            Collection::Young => region.stamp.is_none(),
            Collection::Mixed => region.stamp.is_none() || index == 0,
            Collection::Full => true,
        };
        let mut moved = Vec::new();
        for (index, region) in self.regions.iter_mut().enumerate().filter(|(index, it)| is_emptied(*index, it)) {
            moved.append(&mut region.objects);
            // Only the count of full collections tells that one of those has refilled an old region.
            if matches!(kind, Collection::Mixed) && index == 0 {
                region.stamp = Some(self.collections);
            }
        }
        moved.reverse();
        let promoted = if matches!(kind, Collection::Young) { moved.len().min(1) } else { moved.len() * 2 / 3 };
        for (object, turn) in moved.drain(..promoted).zip(self.collections as usize..) {
            self.regions[turn % 3].objects.push(object);
        }
        self.regions[3 + self.collections as usize % 3].objects = moved;
        self.full_collections += u64::from(matches!(kind, Collection::Full));
    }
}

impl Scripted {
    fn new(pause_ticks: u64, script: impl Fn(u64) -> Option<Collection> + Sync + 'static) -> Self {
        let mut state = State::default();
        (0..3).for_each(|index| state.regions[index].stamp = Some(0));
        (1..=OBJECTS).for_each(|object| state.regions[object as usize % 4].objects.push(object));
        Self { state: Arc::new(state.into()), script: Box::new(script), pause_ticks, budget: Budget::default() }
    }

    fn tick(&self) -> std::sync::MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        if state.held_for > 0 {
            state.held_for -= 1;
            return state;
        }
        state.ticks += 1;
        match state.running.take() {
            Some(kind) => state.collect(kind),
            None => {
                state.running = (self.script)(state.ticks);
                state.collections += u64::from(state.running.is_some());
            }
        }
        state
    }

    /// Whether the result is said to be sound, and whether it has each object once.
    fn race(&self) -> (bool, bool) {
        let finish = run(self).unwrap();
        let mut objects = finish.parts.concat();
        objects.sort_unstable();
        (finish.is_sound, objects == Vec::from_iter(1..=OBJECTS))
    }
}

impl Memory for Scripted {
    fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
        let state = self.tick();
        for (word, at) in buffer.chunks_mut(8).zip((addr.0..).step_by(8)) {
            let object = state.regions[(at / REGION) as usize - 1].objects.get((at % REGION / 8) as usize);
            // A collection that is under way has left nothing where it was.
            word.copy_from_slice(&object.filter(|_| state.running.is_none()).unwrap_or(&0).to_le_bytes());
        }
        Ok(())
    }
}

impl RunningHeap for Scripted {
    type Part = Vec<u64>;
    type Pause = Held;

    fn budget(&self) -> &Budget {
        &self.budget
    }

    fn memory(&self) -> &dyn Memory {
        self
    }

    fn is_still(&self) -> bool {
        false
    }

    fn gc_epoch(&self) -> Result<GcEpoch> {
        let state = self.tick();
        Ok(GcEpoch { collections: state.collections, is_collecting: state.running.is_some(), phase: 0 })
    }

    fn await_collection_end(&self) -> Result<GcEpoch> {
        self.gc_epoch().and_then(|epoch| if epoch.is_collecting { self.gc_epoch() } else { Ok(epoch) })
    }

    fn await_long_collection(&self) -> Result<GcEpoch> {
        self.await_collection_end()
    }

    fn await_next_collection(&self) -> Result<()> {
        _ = (0..20).any(|_| self.tick().running.is_some());
        Ok(())
    }

    fn survey(&self) -> Result<Survey> {
        let state = self.tick();
        let span = |(region, number): (&Region, u64)| {
            let start = Addr(number * REGION);
            Span { start, end: start.index(region.objects.len() as u64, 8), form: Form::Packed, stamp: region.stamp }
        };
        let spans = state.regions.iter().zip(1..).map(span).filter(|span| span.start < span.end).collect();
        Ok(Survey { spans, full_collections: state.full_collections, ..Survey::default() })
    }

    fn parsable_survey(&self) -> Result<Survey> {
        self.survey()
    }

    fn announce_stop(&self, _: u64, _: fmt::Arguments<'_>) {}

    fn pause(&self) -> Result<Held> {
        self.await_collection_end()?;
        let mut state = lock(&self.state);
        (state.held_for, state.pauses) = (self.pause_ticks, state.pauses + 1);
        Ok(Held(self.state.clone()))
    }

    fn walk(&self, memory: &dyn Memory, _: &Extents, spans: &[Span], done: &mut Pieces<Vec<u64>>) -> Result<()> {
        for piece in spans.iter().flat_map(pieces_of) {
            if let std::collections::hash_map::Entry::Vacant(entry) = done.entry(piece) {
                let mut bytes = vec![0; piece.to.since(piece.from) as usize];
                memory.read(piece.from, &mut bytes)?;
                let objects: Vec<_> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
                // A real walk cannot parse what a collection has left behind.
                let damage = Damage { bytes: 8 * objects.iter().filter(|it| **it == 0).count() as u64, first: None };
                entry.insert(Walked::of(objects, damage));
            }
        }
        Ok(())
    }

    fn forget_classes(&self) -> Result<()> {
        Ok(())
    }
}

#[test]
fn one_collection_at_any_moment_costs_no_object_and_no_pause() {
    for kind in [Collection::Young, Collection::Mixed, Collection::Full] {
        for moment in 1..20 {
            let heap = Scripted::new(100, move |tick| (tick == moment).then_some(kind));
            assert_eq!((heap.race(), lock(&heap.state).pauses), ((true, true), 0), "{kind:?} at {moment}");
        }
    }
}

#[test]
fn collections_that_always_win_are_outrun_by_a_pause() {
    let heap = Scripted::new(100, |tick| (tick % 4 == 0).then_some(Collection::Full));
    assert_eq!(heap.race(), (true, true));
    assert!(lock(&heap.state).pauses > 0);
}

#[test]
fn where_pauses_run_out_too_the_result_is_called_unsound() {
    assert!(!Scripted::new(0, |_| Some(Collection::Young)).race().0);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_result_that_is_called_sound_has_each_object_once(
        script in prop::collection::btree_map(1..120u64, 0..3usize, 0..30),
        pause_ticks in 0..12u64,
    ) {
        let kinds = [Collection::Young, Collection::Mixed, Collection::Full];
        let script: BTreeMap<_, _> = script.into_iter().map(|(tick, kind)| (tick, kinds[kind])).collect();
        let (is_sound, is_right) = Scripted::new(pause_ticks, move |tick| script.get(&tick).copied()).race();
        prop_assert!(is_right || !is_sound);
    }
}
