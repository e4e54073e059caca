//! Java threads, the VM's own, and what keeps them from running. Their stacks are read by [`stack`](super::stack).

pub mod allocation;
mod clues;
pub mod crash;
mod critical;
pub mod describe;
pub mod dump;
pub mod gather;
pub mod list;
pub mod monitor;
pub mod other_threads;
pub mod owners;
pub mod rates;
pub mod safepoint;
pub mod sleepers;
pub mod thread;
pub mod unmounted;
pub mod waiting;

use std::rc::Rc;

pub use self::thread::{Anchor, JavaThread};
pub use self::waiting::headers;
use super::Probe;
use crate::Result;
use crate::analysis::library::thread::ThreadClass;

impl Probe<'_> {
    pub fn thread_class(&self) -> Result<Rc<ThreadClass>> {
        self.shared(|| ThreadClass::find(self))
    }
}
