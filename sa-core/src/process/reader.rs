//! Typed, bounded reads through a cache of blocks. For metadata; the heap and stacks go round it.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use types_db::{Field, Static};

use super::{BLOCK, Memory};
use crate::{Addr, Error, Result};

/// The cache starts afresh at 32 MiB, which holds the classes of a large application.
const MAX_BLOCKS: usize = 8192;
/// 4 MiB, for work that has time and must stay small.
const FEW_BLOCKS: usize = 1024;
/// No single structure of the VM is larger.
const LARGEST_READ: u64 = 64 << 20;
const LONGEST_C_STRING: usize = 1 << 20;
const LONGEST_C_NAME: usize = 4096;

type Block = [u8; BLOCK as usize];

/// No block starts at an odd address.
const NO_RECENT_BLOCKS: [(u64, usize); 64] = [(1, 0); _];

struct Cache {
    /// The starts and slots of the blocks last used, which spare most reads the hash table.
    recent: [(u64, usize); NO_RECENT_BLOCKS.len()],
    slots: FxHashMap<u64, usize>,
    /// Kept when the cache is emptied, since fresh memory costs more than the read.
    blocks: Vec<Box<Block>>,
    /// For each slot, how many blocks had been read when it was filled.
    ages: Vec<u64>,
    reads: u64,
    /// The age of the newest block that was used since [`Reader::follow`] began.
    newest_used: u64,
}

impl Cache {
    fn clear(&mut self) {
        self.recent = NO_RECENT_BLOCKS;
        self.slots.clear();
    }
}

/// A cached view of memory. What it has read stays as it was until [`forget`](Self::forget).
pub struct Reader<'m> {
    memory: &'m dyn Memory,
    cache: RefCell<Cache>,
    most_blocks: usize,
}

impl<'m> Reader<'m> {
    pub fn new(memory: &'m dyn Memory) -> Self {
        let cache = Cache {
            recent: NO_RECENT_BLOCKS,
            slots: FxHashMap::default(),
            blocks: Vec::new(),
            ages: Vec::new(),
            reads: 0,
            newest_used: 0,
        };
        Self { memory, cache: RefCell::new(cache), most_blocks: MAX_BLOCKS }
    }

    pub fn with_small_cache(self, is_small: bool) -> Self {
        Self { most_blocks: if is_small { FEW_BLOCKS } else { MAX_BLOCKS }, ..self }
    }

    /// The memory itself, for bulk reads and for values that must be current.
    pub fn memory(&self) -> &'m dyn Memory {
        self.memory
    }

    pub fn forget(&self) {
        self.cache.borrow_mut().clear();
    }

    /// Calls `visit` with the bytes from `addr` to the end of their block; `None` if that cannot be read whole.
    #[inline]
    fn with_block<T>(&self, addr: Addr, visit: impl FnOnce(&[u8]) -> T) -> Option<T> {
        let cache = &mut *self.cache.borrow_mut();
        let (start, place) = (addr.0 & !(BLOCK - 1), (addr.0 / BLOCK) as usize % NO_RECENT_BLOCKS.len());
        let slot = match *cache.recent.get(place)? {
            (recent, slot) if recent == start => slot,
            _ => self.find(cache, start, place)?,
        };
        cache.newest_used = cache.newest_used.max(*cache.ages.get(slot)?);
        Some(visit(cache.blocks.get(slot)?.get((addr.0 % BLOCK) as usize..)?))
    }

    #[inline(never)]
    fn find(&self, cache: &mut Cache, start: u64, place: usize) -> Option<usize> {
        let slot = cache.slots.get(&start).copied().or_else(|| self.load(cache, start))?;
        *cache.recent.get_mut(place)? = (start, slot);
        Some(slot)
    }

    #[cold]
    fn load(&self, cache: &mut Cache, start: u64) -> Option<usize> {
        if !self.memory.reads_in_blocks(Addr(start)) {
            return None;
        }
        if cache.slots.len() >= self.most_blocks {
            cache.clear();
        }
        let slot = cache.slots.len();
        if slot == cache.blocks.len() {
            cache.blocks.push(Box::new([0; BLOCK as usize]));
            cache.ages.push(0);
        }
        self.fill(cache, slot, start)?;
        cache.slots.insert(start, slot);
        Some(slot)
    }

    fn fill(&self, cache: &mut Cache, slot: usize, start: u64) -> Option<()> {
        cache.reads += 1;
        *cache.ages.get_mut(slot)? = cache.reads;
        self.memory.read(Addr(start), cache.blocks.get_mut(slot)?.as_mut_slice()).ok()
    }

    /// Runs `find` for an address. Cached blocks at that address are read anew if they are older than any `find` used.
    ///
    /// Else a new pointer could lead into an old copy of its block, where something else still lies.
    pub fn follow(&self, find: impl FnOnce() -> Result<Addr>) -> Result<Addr> {
        self.cache.borrow_mut().newest_used = 0;
        let target = find()?;
        let cache = &mut *self.cache.borrow_mut();
        // What starts in one block may end in the next.
        for start in [target, target.plus(BLOCK)].map(|addr| addr.0 & !(BLOCK - 1)) {
            let outdated = |slot: &usize| cache.ages.get(*slot).is_some_and(|age| *age < cache.newest_used);
            if let Some(slot) = cache.slots.get(&start).copied().filter(outdated)
                && self.fill(cache, slot, start).is_none()
            {
                cache.clear();
            }
        }
        Ok(target)
    }

    pub fn read(&self, mut addr: Addr, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let copied = self.with_block(addr, |mut bytes| std::io::Read::read(&mut bytes, buffer).unwrap_or(0));
            // A snapshot holds single objects of its heap, and a file can end inside a block.
            let Some(copied) = copied else { return self.memory.read(addr, buffer) };
            addr = addr.plus(copied as u64);
            buffer = buffer.get_mut(copied..).unwrap_or_default();
        }
        Ok(())
    }

    #[inline]
    pub fn array<const N: usize>(&self, addr: Addr) -> Result<[u8; N]> {
        let in_one_block = self.with_block(addr, |bytes| bytes.first_chunk().copied()).flatten();
        in_one_block.map_or_else(|| self.array_in_pieces(addr), Ok)
    }

    #[cold]
    fn array_in_pieces<const N: usize>(&self, addr: Addr) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read(addr, &mut bytes)?;
        Ok(bytes)
    }

    pub fn u8(&self, addr: Addr) -> Result<u8> {
        self.array(addr).map(u8::from_le_bytes)
    }

    pub fn u16(&self, addr: Addr) -> Result<u16> {
        self.array(addr).map(u16::from_le_bytes)
    }

    pub fn u32(&self, addr: Addr) -> Result<u32> {
        self.array(addr).map(u32::from_le_bytes)
    }

    pub fn i32(&self, addr: Addr) -> Result<i32> {
        self.array(addr).map(i32::from_le_bytes)
    }

    pub fn u64(&self, addr: Addr) -> Result<u64> {
        self.array(addr).map(u64::from_le_bytes)
    }

    /// The pointer stored at `addr`.
    pub fn pointer(&self, addr: Addr) -> Result<Addr> {
        self.u64(addr).map(Addr)
    }

    /// A field of the structure at `base`, sign-extended if it is signed.
    pub fn get(&self, base: Addr, field: Field) -> Result<u64> {
        let addr = base.plus(field.offset);
        Ok(field.extend(match field.width {
            1 => self.u8(addr)?.into(),
            2 => self.u16(addr)?.into(),
            4 => self.u32(addr)?.into(),
            _ => self.u64(addr)?,
        }))
    }

    pub fn get_int(&self, base: Addr, field: Field) -> Result<i64> {
        Ok(self.get(base, field)? as i64)
    }

    pub fn get_ptr(&self, base: Addr, field: Field) -> Result<Addr> {
        self.pointer(base.plus(field.offset))
    }

    /// A field as it is now, past the cache.
    pub fn get_fresh(&self, base: Addr, field: Field) -> Result<u64> {
        let mut bytes = [0; 8];
        self.memory.read(base.plus(field.offset), bytes.get_mut(..field.width.into()).unwrap_or_default())?;
        Ok(field.extend(u64::from_le_bytes(bytes)))
    }

    pub fn global(&self, member: Static) -> Result<u64> {
        self.get(Addr(member.address), member.field)
    }

    pub fn global_ptr(&self, member: Static) -> Result<Addr> {
        self.pointer(Addr(member.address))
    }

    /// Reads `length` bytes. A length that no real structure has is refused before anything is allocated.
    pub fn bytes(&self, addr: Addr, length: u64) -> Result<Vec<u8>> {
        if length > LARGEST_READ {
            return Err(Error::corrupt("the length of the data", addr));
        }
        let mut bytes = vec![0; length as usize];
        if length > 4 * BLOCK { self.memory.read(addr, &mut bytes) } else { self.read(addr, &mut bytes) }?;
        Ok(bytes)
    }

    pub fn pointers(&self, addr: Addr, count: u64) -> Result<Vec<Addr>> {
        let bytes = self.bytes(addr, count.saturating_mul(8))?;
        Ok(bytes.as_chunks().0.iter().map(|word| Addr(u64::from_le_bytes(*word))).collect())
    }

    pub fn c_string(&self, addr: Addr) -> Result<String> {
        self.c_string_within(addr, LONGEST_C_STRING)
    }

    /// A name or a path. Tables hold so many of them that each must be short.
    pub fn c_name(&self, addr: Addr) -> Result<String> {
        self.c_string_within(addr, LONGEST_C_NAME)
    }

    fn c_string_within(&self, addr: Addr, longest: usize) -> Result<String> {
        let mut text = Vec::new();
        while text.len() < longest {
            let next = addr.plus(text.len() as u64);
            let mut append = |bytes: &[u8]| {
                let end = memchr::memchr(0, bytes);
                text.extend_from_slice(end.and_then(|end| bytes.get(..end)).unwrap_or(bytes));
                end.is_some()
            };
            let is_complete = match self.with_block(next, &mut append) {
                Some(is_complete) => is_complete,
                None => append(&self.array::<1>(next)?),
            };
            if is_complete {
                return Ok(String::from_utf8_lossy(&text).into_owned());
            }
        }
        Err(Error::corrupt("a C string", addr))
    }

    /// The nodes of the list that starts at `first` and is linked through `next`. A cycle ends it with an error.
    pub fn list(&self, what: &'static str, first: Addr, next: Field) -> impl Iterator<Item = Result<Addr>> {
        // Brent's method: a cycle comes back to a landmark that moves at each power of two.
        let (mut landmark, mut steps) = (Addr::NULL, 0u64);
        std::iter::successors(first.non_null().map(Ok), move |node: &Result<Addr>| {
            let node = *node.as_ref().ok()?;
            steps += 1;
            if steps.is_power_of_two() {
                landmark = node;
            }
            match self.get_ptr(node, next) {
                Ok(following) if following == landmark => Some(Err(Error::corrupt(what, node))),
                following => following.map(Addr::non_null).transpose(),
            }
        })
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Memory from address 0 on, padded to whole blocks.
    pub struct Flat(Vec<u8>);

    impl Flat {
        pub fn new(mut bytes: Vec<u8>) -> Self {
            bytes.resize(bytes.len().next_multiple_of(BLOCK as usize), 0);
            Self(bytes)
        }
    }

    impl Memory for Flat {
        fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
            let bytes = self.0.get(addr.0 as usize..).and_then(|rest| rest.get(..buffer.len()));
            buffer.copy_from_slice(bytes.ok_or(Error::Fault { addr, why: crate::Absence::Unmapped })?);
            Ok(())
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn reads_across_blocks_equal_the_memory(start in 0..13_000usize, length in 1..9_000usize) {
            let memory = Flat::new((0..3 * BLOCK).map(|at| (at % 251) as u8).collect());
            let read = Reader::new(&memory).bytes(Addr(start as u64), length as u64).ok();
            prop_assert_eq!(read.as_deref(), memory.0.get(start..start + length));
        }

        #[test]
        fn every_list_ends_and_only_a_cycle_fails(links in prop::collection::vec(0..32u64, 32)) {
            let memory = Flat::new(links.iter().flat_map(|link| (link * 8).to_le_bytes()).collect());
            let next = Field { offset: 0, width: 8, is_signed: false, is_oop_handle: false, source: types_db::Source::VmStructs };
            let expected: Vec<_> =
                std::iter::successors(Some(1), |at| Some(links[*at as usize])).take_while(|at| *at != 0).take(40).collect();
            let walked: Result<Vec<_>> = Reader::new(&memory).list("a list", Addr(8), next).collect();
            prop_assert_eq!(walked.ok(), (expected.len() < 40).then(|| expected.iter().map(|at| Addr(at * 8)).collect()));
        }
    }

    #[test]
    fn a_name_is_bounded_more_tightly_than_a_string() {
        let text = |length| Flat::new([vec![b'x'; length], vec![0]].concat());
        let lengths = |memory: Flat| {
            let reader = Reader::new(&memory);
            [reader.c_name(Addr(0)), reader.c_string(Addr(0))].map(|text| text.ok().map(|text| text.len()))
        };
        assert_eq!(lengths(text(4095)), [Some(4095); 2]);
        assert_eq!(lengths(text(4096)), [None, Some(4096)]);
        assert_eq!(lengths(text(1 << 20)), [None; 2]);
    }

    #[test]
    fn a_block_that_was_dropped_is_read_again() {
        /// Every word holds its own address.
        struct Addresses;

        impl Memory for Addresses {
            fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
                let words = buffer.as_chunks_mut().0.iter_mut().zip((addr.0..).step_by(8));
                words.for_each(|(word, at)| *word = at.to_le_bytes());
                Ok(())
            }
        }

        let reader = Reader::new(&Addresses);
        let read = |block: u64| assert_eq!(reader.u64(Addr(block * BLOCK)).unwrap(), block * BLOCK);
        // Block 1 stays among the recent ones while its slot goes to another: first by request, then for want of room.
        read(1);
        reader.forget();
        [2, 1].into_iter().for_each(read);
        (1..=MAX_BLOCKS as u64).for_each(|index| read(index * NO_RECENT_BLOCKS.len() as u64));
        read(1);
    }

    #[test]
    fn a_new_pointer_never_leads_into_an_older_block() {
        struct Changing(std::sync::Mutex<Flat>);

        impl Memory for Changing {
            fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
                self.0.lock().unwrap().read(addr, buffer)
            }
        }

        let (slot, object) = (Addr(3 * BLOCK), Addr(BLOCK - 4));
        let memory = Changing(Flat::new(vec![0; 4 * BLOCK as usize]).into());
        let store =
            |at: Addr, word: u64| memory.0.lock().unwrap().0[at.0 as usize..][..8].copy_from_slice(&word.to_le_bytes());
        let reader = Reader::new(&memory);
        assert_eq!(reader.u64(object).unwrap(), 0);
        store(object, u64::MAX);
        store(slot, object.0);
        assert_eq!(reader.u64(reader.follow(|| reader.pointer(slot)).unwrap()).unwrap(), u64::MAX);
    }

    #[test]
    fn a_huge_length_is_refused() {
        assert!(matches!(Reader::new(&Flat::new(vec![1])).pointers(Addr(0), u64::MAX), Err(Error::Corrupt { .. })));
    }
}
