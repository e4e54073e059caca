//! The proof of a copy, against a scripted thread that moves on between any two words that are read of it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use proptest::prelude::*;
use types_db::{Const, Field, Size, Source};

use super::*;

const THREAD: Addr = Addr(0x1000);
const OS_THREAD: u64 = 0x2000;
const STACK_BASE: u64 = 0x9000;
const NATIVE: u64 = 4;
const JAVA: u64 = 8;

/// Where the thread is for a while. Every word of its frames holds `method`.
#[derive(Clone, Copy, Debug)]
struct Stay {
    state: u64,
    words: u64,
    method: u64,
}

struct Scripted {
    /// Each with the number of words that are read before the next begins. The last has no end.
    stays: Vec<(Stay, u64)>,
    words_read: AtomicU64,
}

fn layout() -> layouts::JavaThread {
    let word = |index: u64| Field {
        offset: 8 * index,
        width: 8,
        is_signed: false,
        is_oop_handle: false,
        source: Source::VmStructs,
    };
    let [native, vm, java, blocked] = [NATIVE as i64, 6, JAVA as i64, 10].map(Const);
    layouts::JavaThread {
        size: Size(256),
        object: word(0),
        os_thread: word(1),
        stack_base: word(2),
        stack_size: word(3),
        anchor: word(4),
        anchor_fields: layouts::Anchor { sp: word(0), fp: word(1), pc: word(2) },
        state: word(7),
        states: layouts::ThreadStates { native, vm, java, blocked },
        deoptimizing: word(8),
        pending_monitor: word(9),
        waiting_monitor: word(10),
        exception_pc: word(11),
        virtual_thread: None,
        continuation_entry: None,
        tid: word(0),
        os_state: None,
        name_of_vm_thread: word(0),
    }
}

impl Scripted {
    fn word(&self, address: u64) -> u64 {
        let mut left = self.words_read.fetch_add(1, Relaxed);
        let current = self.stays.iter().find(|(_, length)| left.checked_sub(*length).map(|rest| left = rest).is_none());
        let Stay { state, words, method } = current.or(self.stays.last()).unwrap().0;
        match address.wrapping_sub(THREAD.0) / 8 {
            1 => OS_THREAD,
            2 => STACK_BASE,
            3 => 0x4000,
            // Java code has no anchor.
            4 if state != JAVA => STACK_BASE - 8 * words,
            7 => state,
            _ if address >= STACK_BASE - 8 * (words + 1) => method,
            _ => 0,
        }
    }

    /// The words of the stack, if a copy of them is accepted.
    fn accepted(stays: Vec<(Stay, u64)>) -> Option<Vec<u64>> {
        let (memory, layout) = (Self { stays, words_read: 0.into() }, layout());
        let (mut header, mut first) = (vec![0; JavaThread::bytes_needed(&layout).len()], Vec::new());
        memory.read(THREAD, &mut header).unwrap();
        let (sample, _) =
            copy((&memory, &layout), &[JavaThread::parse(&layout, THREAD, &header)], 0, &mut first).remove(0)?;
        let words = sample.stack.bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        are_unmoved((&memory, &layout), &[(&sample, Addr(STACK_BASE))], &mut Vec::new())[0].then_some(words)
    }
}

impl Memory for Scripted {
    fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
        buffer
            .chunks_mut(8)
            .zip((addr.0..).step_by(8))
            .for_each(|(word, at)| word.copy_from_slice(&self.word(at).to_le_bytes()));
        Ok(())
    }
}

#[test]
fn a_thread_that_waits_is_accepted_and_one_that_runs_is_not() {
    let stay = |state| vec![(Stay { state, words: 3, method: 7 }, 0)];
    assert_eq!((Scripted::accepted(stay(NATIVE)), Scripted::accepted(stay(JAVA))), (Some(vec![7; 4]), None));
}

/// Its anchor is read while it has none, and its state once it has one.
#[test]
fn a_header_that_is_torn_is_not_taken_for_a_thread_without_frames() {
    let stay = |state| Stay { state, words: 3, method: 7 };
    assert_eq!(Scripted::accepted(vec![(stay(JAVA), 6), (stay(NATIVE), 0)]), None);
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 4000, ..crate::seeded() })]

    #[test]
    fn a_copy_that_is_accepted_is_of_one_stay(script in prop::collection::vec((1..5u64, 0..25u64, 0..8u64), 1..4)) {
        let stays = script.iter().zip(1..).flat_map(|(&(words, waiting, running), method)| {
            let stay = |state, method| Stay { state, words, method };
            [(stay(JAVA, 100 + method), running), (stay(NATIVE, method), waiting)]
        });
        if let Some([first, others @ ..]) = Scripted::accepted(stays.collect()).as_deref() {
            prop_assert!(others.iter().all(|word| word == first), "{first} {others:?}");
            prop_assert_eq!(script.get(*first as usize - 1).map(|it| it.0), Some(others.len() as u64));
        }
    }
}
