//! Counts what rsa allocates against what can be spared. rsa often shares a limit with the JVM, and running into it
//! would get one of them killed.
//!
//! Work that grows with its input calls [`require_room`], and fails as any command does. Whatever else runs out is met
//! in the allocator, which cannot fail a command, and so ends rsa with the same advice and exit code.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

use crate::error::{Error, Result, Status};

/// Light views must work beside a JVM that has used up its limit, which is when they are wanted most.
const LEAST_GRANT: u64 = 64 << 20;
/// What `malloc` adds to a block, on average.
const BLOCK_OVERHEAD: isize = 16;
/// A thread reports its allocations in steps of this, so that most cost no atomic operation.
const STEP: isize = 64 << 10;
const UNLIMITED: isize = isize::MAX / 2;

static GRANTED: AtomicIsize = AtomicIsize::new(UNLIMITED);
static LEFT: AtomicIsize = AtomicIsize::new(UNLIMITED);
static IS_ENDING: AtomicBool = AtomicBool::new(false);
static CLEAR_UP: OnceLock<fn()> = OnceLock::new();

thread_local! {
    static UNREPORTED: Cell<isize> = const { Cell::new(0) };
}

/// Asks the system anew what can be spared from here on.
pub(crate) fn reckon() {
    // A little more than readings allow themselves, so that their own refusals, which say more, come first.
    let bytes = (sa_core::spare_memory() / 6 * 7).clamp(LEAST_GRANT, UNLIMITED as u64) as isize;
    GRANTED.store(bytes, Relaxed);
    LEFT.store(bytes, Relaxed);
}

/// Hands the kernel what was freed. `malloc` alone keeps the most that was ever in use.
pub(crate) fn give_back() {
    // SAFETY: it takes no pointer.
    #[cfg(target_env = "gnu")]
    unsafe {
        nix::libc::malloc_trim(0);
    }
}

/// Fails once two thirds of the grant are in use. The rest is for lists that double, and for printing.
pub(crate) fn require_room(what: impl Display, advice: impl Display) -> Result<()> {
    let granted = GRANTED.load(Relaxed);
    if LEFT.load(Relaxed) > granted / 3 {
        return Ok(());
    }
    let allowed = (granted / 3 * 2) >> 20;
    Err(Error::Failed(format!("{what} needs more than the {allowed} MiB of memory that can be spared here; {advice}")))
}

/// `clear_up` runs before rsa ends for want of memory, and must allocate none.
pub(crate) fn before_ending(clear_up: fn()) {
    CLEAR_UP.get_or_init(|| clear_up);
}

/// The system's allocator, with a meter.
pub struct Metered;

// SAFETY: every call goes on to `System` as it came, and nothing here unwinds.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        charge(cost(layout));
        // SAFETY: the caller's promises are those that `System` asks for, here and below.
        or_end(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        charge(cost(layout));
        or_end(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        charge(size as isize - layout.size() as isize);
        or_end(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        charge(-cost(layout));
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline(always)]
fn cost(layout: Layout) -> isize {
    (layout.size() as isize).saturating_add(BLOCK_OVERHEAD)
}

#[inline(always)]
fn charge(bytes: isize) {
    let unreported = UNREPORTED.get().saturating_add(bytes);
    if -STEP < unreported && unreported < STEP {
        return UNREPORTED.set(unreported);
    }
    UNREPORTED.set(0);
    if LEFT.fetch_sub(unreported, Relaxed) < unreported && unreported > 0 {
        end();
    }
}

#[inline(always)]
fn or_end(block: *mut u8) -> *mut u8 {
    if block.is_null() { end() } else { block }
}

/// The JVM is left as it was however rsa ends, and a file that is being written has no name yet.
#[cold]
fn end() -> ! {
    if IS_ENDING.swap(true, Relaxed) {
        // Another thread is saying it.
        std::thread::sleep(std::time::Duration::from_secs(1));
    } else {
        LEFT.store(UNLIMITED, Relaxed);
        CLEAR_UP.get().into_iter().for_each(|clear_up| clear_up());
        // Nobody is left to tell if this fails.
        let _ = io::stderr().write_all(
            b"rsa: this needs more memory than can be spared here; ask for less, or take a snapshot and read it elsewhere\n",
        );
    }
    signal_hook::low_level::exit(Status::Failed.exit_code().into())
}
