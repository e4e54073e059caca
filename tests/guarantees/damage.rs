//! Seeded damage to a real core file, done in place and undone again.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::support::Seeded;

const PAGE: u64 = 4096;
const VM_DATA_SIZE: u64 = 1 << 20;
const PT_LOAD: u32 = 1;
const PT_NOTE: u32 = 4;
const NT_PRSTATUS: u64 = 1;
const PF_W: u32 = 2;
const PROGRAM_HEADER_SIZE: u64 = 56;
const P_FILESZ: u64 = 32;

#[derive(Clone, Copy, Debug)]
pub enum Damage {
    FlippedBits,
    /// Pointers lead back to their own structure, or to where a neighbour leads.
    Cycles,
    HugeLengths,
    ZeroedPages,
    /// Segments lose their last pages.
    MissingPages,
    /// Bits flip in the ELF headers and the notes.
    Headers,
    /// Bits flip in libjvm's own data. The other kinds spare it, as they would seldom get past its type tables.
    VmData,
}

impl Damage {
    pub const ALL: [Self; 7] = [
        Self::FlippedBits,
        Self::Cycles,
        Self::HugeLengths,
        Self::ZeroedPages,
        Self::MissingPages,
        Self::Headers,
        Self::VmData,
    ];
}

struct Segment {
    header_offset: u64,
    kind: u32,
    flags: u32,
    offset: u64,
    address: u64,
    size: u64,
}

/// A page of writable memory that is in use. Damage anywhere else would seldom be met.
struct Page {
    offset: u64,
    address: u64,
}

pub struct CoreFile {
    file: File,
    segments: Vec<Segment>,
    pages: Vec<Page>,
    vm_data: Vec<Page>,
    /// Offsets and their former words, oldest first.
    undo: Vec<(u64, u64)>,
}

impl CoreFile {
    /// `vm_static` is the address of any variable in libjvm.
    pub fn open(path: &Path, vm_static: u64) -> Self {
        let file = File::options().read(true).write(true).open(path).unwrap();
        let mut core = Self { file, segments: Vec::new(), pages: Vec::new(), vm_data: Vec::new(), undo: Vec::new() };
        let (table, count) = (core.word(32), core.word(56) & 0xffff);
        core.segments = (0..count).map(|index| core.segment(table + index * PROGRAM_HEADER_SIZE)).collect();
        let writable = core.segments.iter().filter(|segment| segment.kind == PT_LOAD && segment.flags & PF_W != 0);
        let pages = writable.flat_map(|segment| {
            (0..segment.size / PAGE)
                .map(|n| Page { offset: segment.offset + n * PAGE, address: segment.address + n * PAGE })
        });
        let in_use = pages.filter(|page| core.page(page.offset) != [0; PAGE as usize]);
        (core.vm_data, core.pages) = in_use.partition(|page| page.address.abs_diff(vm_static) < VM_DATA_SIZE);
        core
    }

    /// `rarity` is about how many pages there are for each that is hit.
    pub fn inflict(&mut self, damage: Damage, rarity: u64, random: &mut Seeded) {
        let hits = self.pages.len() as u64 / rarity;
        match damage {
            Damage::FlippedBits => self.change_words(hits, random, |word, _, _, random| word ^ (1 << random.below(64))),
            Damage::Cycles => self.change_words(hits, random, |word, address, neighbour, random| {
                let choices =
                    [address - 8 * random.below(8), neighbour, (word & !0xffff_ffff) | (address >> 3 & 0xffff_ffff)];
                *random.pick(&choices)
            }),
            Damage::HugeLengths => self.change_words(hits, random, |word, _, _, random| {
                let (huge, shift) = (*random.pick(&[0xffff, 0x7fff_ffff, 0xffff_ffff, u64::MAX]), 16 * random.below(4));
                word | (huge << shift)
            }),
            Damage::ZeroedPages => {
                for _ in 0..=hits / 64 {
                    let page = random.pick(&self.pages).offset;
                    (0..PAGE).step_by(8).for_each(|within| self.set_word(page + within, 0));
                }
            }
            Damage::MissingPages => {
                for _ in 0..=self.segments.len() / 16 {
                    let segment = random.pick(&self.segments);
                    // With no page at all, it would say that the process has never written there.
                    let kept = random.below(segment.size / PAGE + 1).max(1) * PAGE;
                    self.set_word(segment.header_offset + P_FILESZ, kept.min(segment.size));
                }
            }
            Damage::VmData => {
                for _ in 0..self.vm_data.len() as u64 / rarity {
                    let offset = random.pick(&self.vm_data).offset + 8 * random.below(PAGE / 8);
                    self.set_word(offset, self.word(offset) ^ (1 << random.below(64)));
                }
            }
            Damage::Headers => {
                let notes = self.segments.iter().find(|segment| segment.kind == PT_NOTE).unwrap();
                let table = (self.segments[0].header_offset, self.segments.len() as u64 * PROGRAM_HEADER_SIZE);
                for (start, size) in [table, (notes.offset, notes.size)].repeat(16) {
                    let offset = start + random.below(size - 8);
                    self.set_word(offset, self.word(offset) ^ (1 << random.below(8)));
                }
            }
        }
    }

    /// Gives the last thread's first note another type, or a size that ends the list there.
    pub fn spoil_a_threads_note(&mut self, in_its_size: bool) {
        let notes = self.segments.iter().find(|segment| segment.kind == PT_NOTE).unwrap();
        let padded = |at: u64| (self.word(at) & 0xffff_ffff).next_multiple_of(4);
        let starts = std::iter::successors(Some(notes.offset), |at| {
            Some(at + 12 + padded(*at) + padded(at + 4)).filter(|next| *next < notes.offset + notes.size)
        });
        let note = starts.filter(|at| self.word(at + 4) >> 32 == NT_PRSTATUS).last().unwrap();
        self.set_word(note + 4, self.word(note + 4) ^ if in_its_size { 1 << 30 } else { 1 << 62 });
    }

    /// The word at an address of the JVM.
    pub fn load(&self, address: u64) -> u64 {
        self.word(self.offset_of(address))
    }

    pub fn store(&mut self, address: u64, word: u64) {
        self.set_word(self.offset_of(address), word);
    }

    /// Ends the segment that holds `address` before its page, which must not be the first.
    pub fn lose_from(&mut self, address: u64) {
        let segment = self.segment_at(address);
        let kept = (address - segment.address) / PAGE * PAGE;
        assert!(kept > 0);
        self.set_word(segment.header_offset + P_FILESZ, kept);
    }

    fn segment_at(&self, address: u64) -> &Segment {
        let holds =
            |segment: &&Segment| segment.kind == PT_LOAD && address.wrapping_sub(segment.address) < segment.size;
        self.segments.iter().find(holds).unwrap_or_else(|| panic!("{address:#x} is not in the core"))
    }

    fn offset_of(&self, address: u64) -> u64 {
        let segment = self.segment_at(address);
        segment.offset + address - segment.address
    }

    pub fn repair(&mut self) {
        while let Some((offset, word)) = self.undo.pop() {
            self.file.write_all_at(&word.to_le_bytes(), offset).unwrap();
        }
    }

    /// Keeps this share of the file. That cannot be undone.
    pub fn cut_to(&self, share: f64) {
        self.file.set_len((self.file.metadata().unwrap().len() as f64 * share) as u64).unwrap();
    }

    /// `change` gets a word that is not zero, its address, and another such word of the same page.
    fn change_words(&mut self, count: u64, random: &mut Seeded, change: impl Fn(u64, u64, u64, &mut Seeded) -> u64) {
        for _ in 0..count {
            let &Page { offset, address } = random.pick(&self.pages);
            let bytes = self.page(offset);
            let words = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
            let in_use: Vec<(u64, u64)> = (0..).step_by(8).zip(words).filter(|&(_, word)| word != 0).collect();
            if !in_use.is_empty() {
                let (&(within, word), &(_, neighbour)) = (random.pick(&in_use), random.pick(&in_use));
                self.set_word(offset + within, change(word, address + within, neighbour, random));
            }
        }
    }

    fn segment(&self, at: u64) -> Segment {
        let (kind, flags) = (self.word(at) as u32, self.word(at + 4) as u32);
        let (offset, address, size) = (self.word(at + 8), self.word(at + 16), self.word(at + P_FILESZ));
        Segment { header_offset: at, kind, flags, offset, address, size }
    }

    fn page(&self, offset: u64) -> [u8; PAGE as usize] {
        self.bytes(offset)
    }

    fn word(&self, offset: u64) -> u64 {
        u64::from_le_bytes(self.bytes(offset))
    }

    fn bytes<const N: usize>(&self, offset: u64) -> [u8; N] {
        let mut bytes = [0; N];
        self.file.read_exact_at(&mut bytes, offset).unwrap();
        bytes
    }

    fn set_word(&mut self, offset: u64, word: u64) {
        self.undo.push((offset, self.word(offset)));
        self.file.write_all_at(&word.to_le_bytes(), offset).unwrap();
    }
}
