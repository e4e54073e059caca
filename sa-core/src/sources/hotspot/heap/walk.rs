//! Walks spans from one object to the next. A large span is cut into pieces for the workers: each guesses where its
//! first object starts, and the guess is checked against where the piece before it ended.

use rustc_hash::FxHashMap;

use super::classes::{ClassShape, Classes, HEAD, Lookup, u64_at};
use super::window::{WINDOW, Window};
use crate::base::bits::set_bits;
use crate::base::workers::map_unordered;
use crate::process::{BLOCK, Memory};
use crate::sources::hotspot::collectors::g1_bitmap::MarkBitmap;
use crate::sources::hotspot::collectors::survey::{Extents, Form, Span};
use crate::{Addr, Budget, Error, Result};

const SMALLEST_PIECE: u64 = 4 << 20;
const PIECES_PER_SPAN: u64 = 1024;
/// Where no object starts this near, the piece is left until its start is known.
const GUESS_DISTANCE: usize = 64 << 10;

pub struct Visited<'a> {
    pub address: Addr,
    pub class: &'a ClassShape,
    pub size: u64,
    /// Its first [`HEAD`] bytes at least, and whatever follows them.
    pub head: &'a [u8],
    /// Only a word of unknown type or a weak reference leads to it, so it may be dead, or the remains of a moved object.
    pub is_doubtful: bool,
}

pub trait Visitor {
    /// What is kept of the objects of one piece, so that a piece can be taken back.
    type Part: Send;

    fn visit(&mut self, object: Visited<'_>);

    /// What was visited since the last call.
    fn take(&mut self) -> Self::Part;

    /// A faster way through the packed objects that start before `until` in `bytes`, a copy from `start` on.
    /// It gives the offset after the last. After `None`, the part is thrown away and the piece is visited object by object.
    fn skim(&mut self, _lookup: &mut Lookup<'_>, _start: Addr, _bytes: &[u8], _until: usize) -> Option<usize> {
        None
    }
}

/// The objects that start in a part of a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub from: Addr,
    pub to: Addr,
    pub form: Form,
    pub stamp: Option<u64>,
}

/// Bytes that could not be parsed.
#[derive(Clone, Debug, Default)]
pub struct Damage {
    pub bytes: u64,
    pub first: Option<Error>,
}

impl Damage {
    pub fn add(&mut self, other: &Self) {
        self.bytes += other.bytes;
        self.first = self.first.take().or_else(|| other.first.clone());
    }
}

pub struct Walked<P> {
    pub part: P,
    pub damage: Damage,
    first: Option<Addr>,
    /// Where the object after the last starts, unless the walk had lost its way by then.
    next: Option<Addr>,
}

#[cfg(test)]
impl<P> Walked<P> {
    pub fn of(part: P, damage: Damage) -> Self {
        Self { part, damage, first: None, next: None }
    }
}

pub type Pieces<P> = FxHashMap<Piece, Walked<P>>;

pub fn pieces_of(span: &Span) -> impl Iterator<Item = Piece> {
    let (length, Span { end, form, stamp, .. }) = (span.end.since(span.start), *span);
    let step = match form {
        // A power of two, so that the cuts stay where they are while the span grows.
        Form::Packed => (length / PIECES_PER_SPAN).next_power_of_two().max(SMALLEST_PIECE),
        _ => length.max(1),
    };
    let starts = (span.start.0..end.0).step_by(step as usize).map(Addr);
    starts.map(move |from| Piece { from, to: from.plus(step.min(end.since(from))), form, stamp })
}

/// What every worker of one pass over the heap shares.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub memory: &'a dyn Memory,
    pub extents: &'a Extents,
    pub classes: &'a Classes<'a>,
    pub budget: &'a Budget,
}

impl Scene<'_> {
    /// Adds to `done` each piece of `spans` that it lacks.
    pub fn walk<V: Visitor>(
        self,
        spans: &[Span],
        visitor: &(impl Fn() -> V + Sync),
        done: &mut Pieces<V::Part>,
    ) -> Result<()> {
        let walker = || Walker {
            scene: self,
            window: Window::new(self.memory, self.extents),
            lookup: Lookup::new(self.classes),
            visitor: visitor(),
        };
        let all = spans.iter().flat_map(|span| pieces_of(span).map(move |piece| (span, piece)));
        let todo: Vec<_> = all.filter(|(_, piece)| !done.contains_key(piece)).collect();
        done.extend(map_unordered(&todo, walker, |walker, (span, piece)| {
            let first = if piece.from == span.start { Some(span.start) } else { walker.guess(piece, span.end) };
            let walked = walker.walk(piece, first, span.end)?;
            self.budget.advance(piece.to.since(piece.from))?;
            Ok((*piece, walked))
        })?);

        let mut walker = walker();
        for span in spans {
            let mut expected = Some(span.start);
            for piece in pieces_of(span) {
                let guessed = done.get(&piece).and_then(|walked| walked.first);
                let first = expected.or(guessed).unwrap_or(piece.from);
                if guessed != Some(first) {
                    done.insert(piece, walker.walk(&piece, Some(first), span.end)?);
                }
                expected = done.get(&piece).and_then(|walked| walked.next);
            }
        }
        Ok(())
    }
}

struct Walker<'a, V> {
    scene: Scene<'a>,
    window: Window<'a>,
    lookup: Lookup<'a>,
    visitor: V,
}

impl<V: Visitor> Walker<'_, V> {
    fn guess(&mut self, piece: &Piece, limit: Addr) -> Option<Addr> {
        let bytes = self.window.at(piece.from, GUESS_DISTANCE, piece.to).ok()?;
        let within = GUESS_DISTANCE.min(piece.to.since(piece.from) as usize);
        Some(piece.from.plus(self.lookup.guess_start(bytes, within, limit.since(piece.from))? as u64))
    }

    /// No object may reach past `limit`.
    fn walk(&mut self, piece: &Piece, first: Option<Addr>, limit: Addr) -> Result<Walked<V::Part>> {
        let mut damage = Damage::default();
        let next = match (first, piece.form) {
            (None, _) | (_, Form::Opaque) => None,
            (Some(first), Form::Single) => {
                if let Err(error) = self.step(first, first, limit, 0) {
                    damage.add(&lost(error, limit.since(first))?);
                }
                Some(limit)
            }
            (Some(_), Form::Marked { bitmap, at_least_bytes }) => {
                let missing = at_least_bytes.saturating_sub(self.marked(piece, bitmap, &mut damage)?);
                if missing > damage.bytes {
                    damage
                        .add(&lost(Error::corrupt("G1's marking of the region", piece.from), missing - damage.bytes)?);
                }
                Some(limit)
            }
            (Some(first), Form::FreeList { .. }) => self.in_turn(piece, first, limit, &mut damage)?,
            (Some(first), Form::Packed | Form::Buffer { .. }) => match self.skim(piece, first, limit) {
                Some(next) => Some(next),
                None => {
                    self.visitor.take();
                    self.in_turn(piece, first, limit, &mut damage)?
                }
            },
        };
        self.scene.budget.check()?;
        Ok(Walked { part: self.visitor.take(), damage, first, next })
    }

    fn skim(&mut self, piece: &Piece, mut at: Addr, limit: Addr) -> Option<Addr> {
        while at < piece.to {
            let bytes = self.window.at(at, 2 * HEAD, piece.to.plus(HEAD as u64)).ok()?;
            let with_whole_heads = if bytes.len() < 2 * HEAD { bytes.len() } else { bytes.len() - HEAD };
            let until = with_whole_heads.min(piece.to.since(at) as usize);
            at = at.plus(self.visitor.skim(&mut self.lookup, at, bytes, until)? as u64);
        }
        (at <= limit).then_some(at)
    }

    /// Visits one object, and gives the room that it takes.
    #[inline]
    fn step(&mut self, address: Addr, until: Addr, limit: Addr, smallest: u64) -> Result<u64> {
        let head = self.window.at(address, HEAD, until)?;
        match self.lookup.identify(head) {
            Some((class, size)) if size.max(smallest) <= limit.since(address) => {
                self.visitor.visit(Visited { address, class, size, head, is_doubtful: false });
                Ok(size.max(smallest))
            }
            _ => Err(Error::corrupt("an object", address)),
        }
    }

    fn in_turn(&mut self, piece: &Piece, mut at: Addr, limit: Addr, damage: &mut Damage) -> Result<Option<Addr>> {
        let mut next_check = at;
        while at < piece.to {
            if at >= next_check {
                self.scene.budget.check()?;
                next_check = at.plus(SMALLEST_PIECE);
            }
            let stepped = match piece.form {
                Form::FreeList { smallest } => match self.free_chunk(at, limit) {
                    Some(size) => Ok(size),
                    None => self.step(at, piece.to, limit, smallest),
                },
                _ => self.step(at, piece.to, limit, 0),
            };
            match stepped {
                Ok(size) => at = at.plus(size),
                Err(Error::Corrupt { .. }) if piece.form == (Form::Buffer { is_live: true }) => return Ok(None),
                Err(error) => {
                    let resumed = self.resume(at, piece.to, limit)?;
                    let is_being_made = matches!(piece.form, Form::Buffer { .. })
                        && resumed.is_none()
                        && matches!(error, Error::Corrupt { .. });
                    if !is_being_made {
                        damage.add(&lost(error, resumed.unwrap_or(piece.to).since(at))?);
                    }
                    let Some(resumed) = resumed else { return Ok(None) };
                    at = resumed;
                }
            }
        }
        Ok(Some(at))
    }

    /// The size of the free chunk of CMS at `at`, if that is one.
    fn free_chunk(&mut self, at: Addr, limit: Addr) -> Option<u64> {
        const FREE_MARK_MASK: u64 = 0x87;
        const FREE_MARK: u64 = 0x81;
        let head = self.window.at(at, HEAD, limit).ok()?;
        let first = u64_at(head, 0)?;
        let words = match self.scene.classes.format.narrow_oops {
            Some(_) => (first & FREE_MARK_MASK == FREE_MARK).then_some(first >> 8),
            None => (u64_at(head, 8)? & 1 == 1).then_some(first),
        };
        words?.checked_mul(8).filter(|size| (1..=limit.since(at)).contains(size))
    }

    /// The next place after `failed` where objects can be parsed again.
    fn resume(&mut self, failed: Addr, until: Addr, limit: Addr) -> Result<Option<Addr>> {
        let mut at = failed.plus(self.scene.classes.format.alignment);
        while at < until {
            self.scene.budget.check()?;
            at = match self.window.at(at, WINDOW as usize / 4, limit) {
                Ok(bytes) => {
                    let within = if bytes.len() < 2 * HEAD { bytes.len() } else { bytes.len() - HEAD };
                    let within = within.min(until.since(at) as usize);
                    if let Some(offset) = self.lookup.guess_start(bytes, within, limit.since(at)) {
                        return Ok(Some(at.plus(offset as u64)));
                    }
                    at.plus(within as u64)
                }
                Err(error) if error.is_fatal() => return Err(error),
                Err(_) => Addr(at.0 | (16 * BLOCK - 1)).plus(1),
            };
        }
        Ok(None)
    }

    /// Gives the bytes of the objects that it found.
    fn marked(&mut self, piece: &Piece, bitmap: MarkBitmap, damage: &mut Damage) -> Result<u64> {
        let alignment = self.scene.classes.format.alignment;
        let length = piece.to.since(piece.from);
        let bits = bitmap.covering(piece.from..piece.to, alignment);
        let mut words = vec![[0; 8]; bits.end.since(bits.start) as usize / 8];
        if let Err(error) = self.scene.memory.read(bits.start, words.as_flattened_mut()) {
            damage.add(&lost(error, length)?);
            return Ok(0);
        }
        let marked = set_bits(words.into_iter().map(u64::from_le_bytes)).map(|bit| piece.from.index(bit, alignment));
        let mut found = 0;
        for address in marked.take_while(|address| *address < piece.to) {
            match self.step(address, piece.to, piece.to, 0) {
                Ok(size) => found += size,
                Err(error) => damage.add(&lost(error, alignment)?),
            }
        }
        Ok(found)
    }
}

fn lost(error: Error, bytes: u64) -> Result<Damage> {
    if error.is_fatal() { Err(error) } else { Ok(Damage { bytes, first: Some(error) }) }
}
