//! The references in one object, in a fixed order: fields, a referent, static fields or elements, and then those that
//! no field holds (`oops/instanceMirrorKlass.hpp`, `oops/instanceStackChunkKlass.hpp`).

use super::classes::{ClassShape, Classes, Kind, count_at, u64_at};
use super::roots::Links;
use super::window::{WINDOW, Window};
use crate::model::Strength;
use crate::sources::hotspot::collectors::barrier::Resolver;
use crate::{Addr, Error, Result};

/// Among the flags of a stack chunk.
const CHUNK_IS_VISITED: u8 = 1 << 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Certain(Strength),
    /// A word of a virtual thread's stack.
    Guess,
}

pub struct Scanner<'a> {
    pub classes: &'a Classes<'a>,
    pub resolver: Resolver<'a>,
    pub links: &'a Links,
}

impl Scanner<'_> {
    /// Calls `each` for every slot, null or not. `until` is how far the window may read ahead.
    #[inline]
    pub fn scan(
        &self,
        window: &mut Window<'_>,
        (address, class, size): (Addr, &ClassShape, u64),
        until: Addr,
        mut each: impl FnMut(Addr, Hold),
    ) -> Result<()> {
        const STRONG: Hold = Hold::Certain(Strength::Strong);
        let (offsets, base_size) = (&self.classes.offsets, class.base_size as usize);
        let damaged = || Error::corrupt("an object", address);
        if matches!(class.kind, Kind::Array { holds_references: false, references_within: 0, .. }) {
            return Ok(());
        }
        let bytes = window.exactly(address, base_size, until)?;
        class.references.iter().for_each(|offset| each(self.resolver.at(bytes, *offset as usize), STRONG));
        if let Some(strength) = class.referent {
            each(self.resolver.at(bytes, offsets.referent), Hold::Certain(strength));
        }
        let (rest, stride) = (address.plus(base_size as u64), self.classes.format.reference_size());
        let count = match class.kind {
            Kind::Instance => 0,
            Kind::Array { holds_references: false, log2_element, .. } => {
                let length = self.classes.length_of(bytes).ok_or_else(damaged)?;
                in_slices(window, rest, length << log2_element, until, |slice| {
                    for element in slice.chunks(1 << log2_element) {
                        class
                            .element_references
                            .iter()
                            .for_each(|at| each(self.resolver.at(element, *at as usize), STRONG));
                    }
                })?;
                0
            }
            Kind::Array { .. } => self.classes.length_of(bytes).ok_or_else(damaged)?,
            Kind::Mirror => count_at(bytes, offsets.mirror_statics).ok_or_else(damaged)?,
            Kind::StackChunk => {
                let (sp, words) =
                    count_at(bytes, offsets.chunk_sp).zip(count_at(bytes, offsets.chunk_words)).ok_or_else(damaged)?;
                // The top frame's saved frame pointer lies below its sp, and may hold a reference.
                let first = sp.saturating_sub(2).min(words);
                // Until generational ZGC has visited a chunk, its references are plain, and their colour follows the
                // frames. From then on they are coloured, and a plain address is a leftover.
                let is_visited = bytes.get(offsets.chunk_flags).is_some_and(|flags| flags & CHUNK_IS_VISITED != 0);
                let colour = match self.resolver.is_generational_z() {
                    true => u64_at(window.exactly(rest.index(words, 8), 8, until)?, 0),
                    false => None,
                };
                let is_leftover = |word: &u64| colour.is_some() && is_visited && self.resolver.wide(*word).0 == *word;
                in_slices(window, rest.index(first, 8), (words - first) * 8, until, |slice| {
                    let words = slice.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
                    let targets =
                        words.filter(|word| !is_leftover(word)).flat_map(|word| self.resolver.candidates(word, colour));
                    targets.for_each(|target| each(target, Hold::Guess));
                })?;
                0
            }
        };
        if count > 0 {
            if base_size as u64 + count * stride > size {
                return Err(damaged());
            }
            in_slices(window, rest, count * stride, until, |slice| {
                (0..slice.len())
                    .step_by(stride as usize)
                    .for_each(|offset| each(self.resolver.at(slice, offset), STRONG));
            })?;
        }
        self.links.held_by(address).iter().for_each(|held| each(*held, STRONG));
        Ok(())
    }
}

/// Hands over a range of any length, in slices that fit the window.
#[inline]
pub fn in_slices(
    window: &mut Window<'_>,
    start: Addr,
    length: u64,
    until: Addr,
    mut each: impl FnMut(&[u8]),
) -> Result<()> {
    let mut done = 0;
    while done < length {
        let slice = (length - done).min(WINDOW);
        each(window.exactly(start.plus(done), slice as usize, until)?);
        done += slice;
    }
    Ok(())
}
