//! Visits what the roots lead to, in a JVM that stands still.
//!
//! A read from another process costs as much for 8 bytes as for a thousand, so the heap is traced chunk by chunk: a
//! worker follows every reference that stays inside its chunk, and notes the others with the chunks that they lead to.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::classes::{HEAD, Lookup};
use super::references::{Hold, Scanner};
use super::roots::Roots;
use super::walk::{Scene, Visited, Visitor};
use super::window::Window;
use crate::base::bits::{is_set, set, set_bits};
use crate::base::budget::lock;
use crate::base::workers::{on_workers, worker_count};
use crate::model::Strength;
use crate::model::object_set::{CHUNK, CHUNK_SHIFT, ChunkBits, NO_BITS};
use crate::sources::hotspot::collectors::barrier::{Barrier, Resolver};
use crate::sources::hotspot::oop::ClassWord;
use crate::{Addr, Error, Result};

/// This many objects of a chunk are read one by one before the whole of it is.
const SINGLE_READS: u32 = 3;
const SINGLE_READ: u64 = 2 * HEAD as u64;
const OUTGOING_BATCH: usize = 16 << 10;
/// Serving chunks in turn lets references to each gather, but every waiting chunk holds a bitmap. So the turn goes round
/// only the newest, and what would add more waits until those are done.
const NEWEST_SERVED: usize = 2048;
const CHUNKS_BETWEEN_FORGETTING: u32 = 32;

#[derive(Default)]
struct Chunk {
    visited: Box<[u64]>,
    pending: Option<Box<ChunkBits>>,
    /// It is in the queue, or a worker has it.
    is_claimed: bool,
}

#[derive(Default)]
struct Queue {
    chunks: VecDeque<u64>,
    busy: usize,
    is_abandoned: bool,
}

/// References that should have led to an object and did not.
#[derive(Default)]
pub struct Dangling {
    pub count: u64,
    pub first: Option<Error>,
}

struct Tracer<'a> {
    scene: Scene<'a>,
    barrier: &'a Barrier,
    roots: &'a Roots,
    weakest: Strength,
    /// No two objects start within this many bytes, as a power of two.
    spacing: u32,
    chunks: FxHashMap<u64, Mutex<Chunk>>,
    queue: Mutex<Queue>,
    changed: Condvar,
}

pub struct Traced<P> {
    pub parts: Vec<P>,
    pub bytes: u64,
    pub dangling: Dangling,
}

/// Follows references as weak as `weakest`.
pub fn trace<V: Visitor>(
    scene: Scene<'_>,
    (barrier, roots): (&Barrier, &Roots),
    weakest: Strength,
    visitor: impl Fn() -> V + Sync,
) -> Result<Traced<V::Part>> {
    let numbers = scene.extents.0.iter().flat_map(|range| range.start.0 >> CHUNK_SHIFT..range.end.0.div_ceil(CHUNK));
    let tracer = Tracer {
        scene,
        barrier,
        roots,
        weakest,
        spacing: if matches!(scene.classes.format.class_word, ClassWord::InMark { .. }) { 3 } else { 4 },
        chunks: numbers.map(|number| (number, Mutex::default())).collect(),
        queue: Mutex::default(),
        changed: Condvar::new(),
    };
    scene.budget.begin("Tracing the heap", scene.extents.bytes());
    let mut traced = Traced { parts: Vec::new(), bytes: 0, dangling: Dangling::default() };
    let objects = |is_guess| roots.all.iter().filter(move |root| root.is_guess == is_guess).map(|root| root.object);
    let (mut starts, mut doubtful) = (Vec::from_iter(objects(false)), Vec::from_iter(objects(true)));
    // Guesses and weak references may lead to dead objects, whose own references may lead anywhere. They come second,
    // so that only what fails in the first round is damage.
    for is_strict in [true, false] {
        tracer.note(&mut starts);
        let rounds = on_workers(worker_count(), || {
            let mut worker = Worker::new(&tracer, visitor(), is_strict);
            tracer.serve(|number| worker.chunk(number))?;
            Ok((worker.visitor.take(), worker.bytes, worker.dangling, worker.doubtful))
        })?;
        for (part, bytes, dangling, more) in rounds {
            traced.parts.push(part);
            traced.bytes += bytes;
            doubtful.extend(more);
            if is_strict {
                traced.dangling.count += dangling.count;
                traced.dangling.first = traced.dangling.first.or(dangling.first);
            }
        }
        starts = std::mem::take(&mut doubtful);
    }
    Ok(traced)
}

impl Tracer<'_> {
    /// Empties `targets` into their chunks. Gives one that lies outside the heap, if any does.
    fn note(&self, targets: &mut Vec<Addr>) -> Option<Addr> {
        let (mut claimed, mut stray) = (Vec::new(), None);
        for run in targets.chunk_by(|a, b| a.0 >> CHUNK_SHIFT == b.0 >> CHUNK_SHIFT) {
            let number = run.first().map_or(0, |first| first.0 >> CHUNK_SHIFT);
            let Some(chunk) = self.chunks.get(&number) else {
                stray = run.first().copied();
                continue;
            };
            let Chunk { visited, pending, is_claimed } = &mut *lock(chunk);
            for offset in run.iter().map(|target| target.0 % CHUNK).filter(|it| !is_set(visited, it >> self.spacing)) {
                set(&mut **pending.get_or_insert_with(|| Box::new(NO_BITS)), offset / 8);
            }
            if pending.is_some() && !std::mem::replace(is_claimed, true) {
                claimed.push(number);
            }
        }
        targets.clear();
        self.enqueue(&claimed);
        stray
    }

    fn enqueue(&self, numbers: &[u64]) {
        if !numbers.is_empty() {
            let mut queue = lock(&self.queue);
            queue.chunks.extend(numbers);
            // A worker takes the first itself: along a list, waking another would only cost time.
            if queue.chunks.len() > 1 {
                self.changed.notify_all();
            }
        }
    }

    /// Takes chunks until none is left and no other worker can add one.
    fn serve(&self, mut work: impl FnMut(u64) -> Result<()>) -> Result<()> {
        struct Leave<'a>(&'a Tracer<'a>);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                let mut queue = lock(&self.0.queue);
                // Only an error or a panic leaves with work undone.
                queue.is_abandoned |= queue.busy > 0;
                self.0.changed.notify_all();
            }
        }

        let _leave = Leave(self);
        let mut was_busy = false;
        loop {
            let mut queue = lock(&self.queue);
            queue.busy -= usize::from(was_busy);
            let must_wait = |queue: &mut Queue| queue.chunks.is_empty() && queue.busy > 0 && !queue.is_abandoned;
            queue = self.changed.wait_while(queue, must_wait).unwrap_or_else(PoisonError::into_inner);
            let oldest_served = queue.chunks.len().saturating_sub(NEWEST_SERVED);
            let Some(number) = queue.chunks.remove(oldest_served).filter(|_| !queue.is_abandoned) else {
                return Ok(());
            };
            (queue.busy, was_busy) = (queue.busy + 1, true);
            drop(queue);
            work(number)?;
        }
    }
}

struct Worker<'a, V> {
    tracer: &'a Tracer<'a>,
    visitor: V,
    is_strict: bool,
    lookup: Lookup<'a>,
    scanner: Scanner<'a>,
    /// The chunk, once it is read whole, and whatever else is needed.
    windows: [Window<'a>; 2],
    local: Vec<u64>,
    outgoing: Vec<Addr>,
    doubtful: Vec<Addr>,
    met_classes: Vec<bool>,
    chunks_done: u32,
    bytes: u64,
    dangling: Dangling,
}

impl<'a, V: Visitor> Worker<'a, V> {
    fn new(tracer: &'a Tracer<'a>, visitor: V, is_strict: bool) -> Self {
        let Scene { memory, extents, classes, .. } = tracer.scene;
        let resolver = Resolver::new(tracer.barrier, classes.format, memory);
        Self {
            tracer,
            visitor,
            is_strict,
            lookup: Lookup::new(classes),
            scanner: Scanner { classes, resolver, links: &tracer.roots.links },
            windows: [Window::new(memory, extents), Window::new(memory, extents)],
            local: Vec::new(),
            outgoing: Vec::new(),
            doubtful: Vec::new(),
            met_classes: Vec::new(),
            chunks_done: 0,
            bytes: 0,
            dangling: Dangling::default(),
        }
    }

    fn chunk(&mut self, number: u64) -> Result<()> {
        let (tracer, base, bytes_before) = (self.tracer, Addr(number << CHUNK_SHIFT), self.bytes);
        let Some(shared) = tracer.chunks.get(&number) else { return Ok(()) };
        let (mut queued, mut visited) = {
            let mut chunk = lock(shared);
            (chunk.pending.take().map_or(NO_BITS, |bits| *bits), chunk.visited.to_vec())
        };
        visited.resize((CHUNK as usize >> tracer.spacing) / 64, 0);
        self.local.extend(set_bits(queued));
        self.local.reverse();
        let mut single_reads = 0;
        while let Some(word) = self.local.pop() {
            let (address, bit) = (base.index(word, 8), (word * 8) >> tracer.spacing);
            if is_set(&visited, bit) {
                continue;
            }
            let [whole, _] = &mut self.windows;
            if !whole.holds(address, HEAD) {
                single_reads += 1;
                if single_reads + self.local.len() as u32 > SINGLE_READS
                    && let Some(extent) = whole.extents.around(address)
                {
                    let start = extent.start.max(base);
                    // If this fails, so does the object's own read.
                    let _ = whole.load(start, base.plus(CHUNK + SINGLE_READ).since(start));
                }
            }
            match self.object(address, &mut queued) {
                Ok(()) => set(&mut visited, bit),
                Err(error) if error.is_fatal() => return Err(error),
                Err(error) => self.dangle(error),
            }
        }
        let is_pending = {
            let mut chunk = lock(shared);
            (chunk.visited, chunk.is_claimed) = (visited.into(), chunk.pending.is_some());
            chunk.is_claimed
        };
        tracer.enqueue(is_pending.then_some(number).as_slice());
        if let Some(stray) = tracer.note(&mut self.outgoing) {
            self.dangle(Error::corrupt("a reference to an object", stray));
        }
        self.chunks_done += 1;
        if self.chunks_done.is_multiple_of(CHUNKS_BETWEEN_FORGETTING) {
            self.scanner.resolver.forget();
        }
        tracer.scene.budget.advance(self.bytes - bytes_before)
    }

    fn dangle(&mut self, error: Error) {
        self.dangling.count += 1;
        self.dangling.first.get_or_insert(error);
    }

    #[inline]
    fn object(&mut self, address: Addr, queued: &mut ChunkBits) -> Result<()> {
        let (tracer, [whole, other]) = (self.tracer, &mut self.windows);
        let until = address.plus(SINGLE_READ);
        let head =
            if whole.holds(address, HEAD) { whole.at(address, HEAD, until) } else { other.at(address, HEAD, until) }?;
        let fits = |size: u64| {
            size <= head.len() as u64
                || tracer.scene.extents.around(address).is_some_and(|it| size <= it.end.since(address))
        };
        let found = self.lookup.identify(head).filter(|(_, size)| fits(*size));
        let Some((class, size)) = found else { return Err(Error::corrupt("an object", address)) };
        self.visitor.visit(Visited { address, class, size, head, is_doubtful: !self.is_strict });
        self.bytes += size;

        if self.met_classes.len() <= class.id as usize {
            self.met_classes.resize(class.id as usize + 1, false);
        }
        if self.met_classes.get_mut(class.id as usize).is_some_and(|met| !std::mem::replace(met, true)) {
            self.outgoing.extend(tracer.roots.links.mirror_held_by_instances(class.klass));
        }
        let window = if whole.holds(address, size as usize) && size <= CHUNK { whole } else { other };
        let scanned = self.scanner.scan(window, (address, class, size), until, |target, hold| match hold {
            _ if target.is_null() => {}
            Hold::Certain(strength) if strength > tracer.weakest => {}
            Hold::Guess | Hold::Certain(Strength::Weak) if self.is_strict => self.doubtful.push(target),
            _ if target.0 >> CHUNK_SHIFT == address.0 >> CHUNK_SHIFT => {
                let word = target.0 % CHUNK / 8;
                if !is_set(queued, word) {
                    set(queued, word);
                    self.local.push(word);
                }
            }
            _ => {
                self.outgoing.push(target);
                if self.outgoing.len() >= OUTGOING_BATCH {
                    self.dangling.count += u64::from(tracer.note(&mut self.outgoing).is_some());
                }
            }
        });
        // It has been visited, so it must be marked whatever became of its references.
        match scanned {
            Err(error) if error.is_fatal() => return Err(error),
            Err(error) => self.dangle(error),
            Ok(()) => {}
        }
        Ok(())
    }
}
