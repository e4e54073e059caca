//! The references that keep objects alive from outside the heap. Read them while the JVM stands still.

mod globals;
mod loaders;
mod threads;

use types_db::layout::heap as layouts;

pub use self::loaders::Links;
use self::threads::RootThread;
use crate::report::RootKind;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::barrier::Resolver;
use crate::sources::hotspot::collectors::survey::Extents;
use crate::{Addr, Result};

#[derive(Clone, Copy, Debug)]
pub struct Root {
    pub object: Addr,
    pub kind: RootKind,
    /// An index into [`Roots::threads`].
    pub thread: Option<u32>,
    /// An index into that thread's frames.
    pub frame: Option<u32>,
    /// It is a word that points into the heap, and may be no reference at all.
    pub is_guess: bool,
}

#[derive(Default)]
pub struct Roots {
    pub all: Vec<Root>,
    pub threads: Vec<RootThread>,
    pub links: Links,
}

struct Finder<'a, 'vm> {
    probe: &'a Probe<'vm>,
    layout: &'a layouts::Roots,
    resolver: &'a Resolver<'a>,
    heap: &'a Extents,
    roots: Roots,
    /// Where the roots that are being added lie.
    thread: Option<u32>,
    frame: Option<u32>,
    /// What generational ZGC would colour the plain addresses there.
    colour: Option<u64>,
}

impl Roots {
    pub fn find(probe: &Probe<'_>, resolver: &Resolver<'_>, heap: &Extents) -> Result<Self> {
        let layout = &*probe.layout::<layouts::Roots>()?;
        let mut finder =
            Finder { probe, layout, resolver, heap, roots: Self::default(), thread: None, frame: None, colour: None };
        finder.loaders()?;
        finder.globals()?;
        finder.threads()?;
        let mut roots = finder.roots;
        // Of several ways to one object, a path shows the first.
        roots.all.sort_by_key(|root| root.is_guess);
        Ok(roots)
    }
}

impl Finder<'_, '_> {
    fn push(&mut self, kind: RootKind, object: Addr, is_guess: bool) {
        if self.heap.around(object).is_some() && object.0.is_multiple_of(8) {
            self.roots.all.push(Root { object, kind, thread: self.thread, frame: self.frame, is_guess });
        }
    }

    /// Adds a whole reference, as a handle holds it.
    fn add(&mut self, kind: RootKind, reference: u64) {
        self.push(kind, self.resolver.in_colour(reference, self.colour), false);
    }

    fn guess(&mut self, kind: RootKind, word: u64) {
        for object in self.resolver.candidates(word, self.colour) {
            self.push(kind, object, true);
        }
    }

    /// As [`guess`](Self::guess), where references are never compressed.
    fn guess_wide(&mut self, kind: RootKind, word: u64) {
        for object in self.resolver.wide_candidates(word, self.colour) {
            self.push(kind, object, true);
        }
    }

    /// One source of roots that cannot be read costs a warning.
    fn source(&mut self, name: impl std::fmt::Display, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.probe.budget.check()?;
        match read(self) {
            Err(error) if error.is_fatal() => return Err(error),
            Err(error) => self.probe.warn("roots", format_args!("the roots in {name} are incomplete: {error}")),
            Ok(()) => {}
        }
        Ok(())
    }
}
