//! What threads hold: their stacks and registers, their handles, and their own objects.

use types_db::layout::heap::ThreadExtent;

use super::Finder;
use crate::hotspot::meta::Method;
use crate::hotspot::thread_list::java_threads;
use crate::report::RootKind;
use crate::target::Selection;
use crate::{Addr, Result};

#[derive(Default)]
pub struct RootThread {
    pub name: Option<String>,
    pub object: Option<Addr>,
    /// Youngest first, each with its bci.
    pub frames: Vec<(Method, u32)>,
}

impl Finder<'_, '_> {
    pub(super) fn threads(&mut self) -> Result<()> {
        for thread in java_threads(self.probe)? {
            self.thread = Some(self.roots.threads.len() as u32);
            self.roots.threads.push(RootThread::default());
            self.source(format_args!("the thread at {thread}"), |finder| finder.thread(thread))?;
        }
        Ok(())
    }

    fn thread(&mut self, thread: Addr) -> Result<()> {
        let (probe, layout) = (self.probe, self.layout);
        let extent = probe.layout::<ThreadExtent>()?;
        for field in [extent.object, layout.pending_exception, layout.exception_in_flight] {
            self.push(RootKind::Thread, probe.root(thread, field)?.map_or(Addr::NULL, |it| it.0), false);
        }
        self.jni_blocks(RootKind::JniLocal, probe.get_ptr(thread, layout.jni_locals)?)?;
        let tid = probe.get(probe.get_ptr(thread, extent.os_thread)?, extent.tid)? as i32;
        let Some(registers) = probe.pause(Selection::Only(&[tid]))?.registers(tid) else { return Ok(()) };
        let words = probe.pointers(registers.sp, probe.get_ptr(thread, extent.stack_base)?.since(registers.sp) / 8)?;
        words.iter().map(|word| word.0).chain(registers.general).for_each(|word| self.guess(RootKind::Stack, word));
        Ok(())
    }
}
