//! Puts off Ctrl-Z while a target is held: a suspended tracer would keep it stopped for good.

use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, kill, sigaction};
use nix::unistd::Pid;

use crate::base::budget::lock;

const SUSPENDING: [Signal; 3] = [Signal::SIGTSTP, Signal::SIGTTIN, Signal::SIGTTOU];

static PUT_OFF: AtomicI32 = AtomicI32::new(0);
/// How many guards there are, and the actions that the first of them replaced.
static GUARDS: Mutex<(usize, Vec<(Signal, SigAction)>)> = Mutex::new((0, Vec::new()));

extern "C" fn put_off(signal: i32) {
    PUT_OFF.store(signal, SeqCst);
}

/// While one exists, a request to suspend is only noted. The last to be dropped obeys it.
pub struct NoSuspension(());

impl NoSuspension {
    pub fn new() -> Self {
        let (count, replaced) = &mut *lock(&GUARDS);
        if *count == 0 {
            let action = SigAction::new(SigHandler::Handler(put_off), SaFlags::SA_RESTART, SigSet::empty());
            // SAFETY: the handler only stores to an atomic.
            let replace = |signal| Some((signal, unsafe { sigaction(signal, &action) }.ok()?));
            *replaced = SUSPENDING.into_iter().filter_map(replace).collect();
        }
        *count += 1;
        Self(())
    }

    pub fn is_requested(&self) -> bool {
        PUT_OFF.load(SeqCst) != 0
    }
}

impl Drop for NoSuspension {
    fn drop(&mut self) {
        let (count, replaced) = &mut *lock(&GUARDS);
        *count -= 1;
        if *count > 0 {
            return;
        }
        for (signal, action) in replaced.drain(..) {
            // SAFETY: this is the action that was installed before.
            let _ = unsafe { sigaction(signal, &action) };
        }
        if let Ok(signal) = Signal::try_from(PUT_OFF.swap(0, SeqCst)) {
            let _ = kill(Pid::this(), signal);
        }
    }
}
