//! Compiler threads, their queues and tasks, and what they mark on a method.

use crate::{Const, Field, Layout, Missing, Resolve, TypeDb, layout};

layout! {
    Compilers {
        thread_queue: Field = "CompilerThread::_queue",
        thread_task: Field = "CompilerThread::_task",
        queue_name: Field = "CompileQueue::_name",
        first: Field = "CompileQueue::_first",
        last: Field = "CompileQueue::_last",
        length: Field = "CompileQueue::_size",
        task: CompileTask,
    }

    CompileTask {
        id: Field = "CompileTask::_compile_id",
        method: Field = "CompileTask::_method",
        osr_bci: Field = "CompileTask::_osr_bci",
        level: Field = "CompileTask::_comp_level",
        next: Field = "CompileTask::_next",
        previous: Field = "CompileTask::_prev",
        /// In nanoseconds since the VM started, as is the next.
        queued_at: Option<Field> = "CompileTask::_time_queued" in (11..),
        started_at: Option<Field> = "CompileTask::_time_started" in (11..),
    }
}

/// The bits with which the VM marks a method for its compilers.
#[derive(Clone, Copy, Debug)]
pub struct MethodMarks {
    pub status: Field,
    pub queued: u64,
    pub not_for_c1: u64,
    pub not_for_c2: u64,
    pub not_for_c2_osr: u64,
    /// Where `@DontInline` is noted. JDK 8 does not say.
    pub dont_inline: Option<(Field, u64)>,
}

impl Layout for MethodMarks {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        if let Some(Const(queued)) = Const::lookup(db, "JVM_ACC_QUEUED") {
            let (status, queued) = (Field::any_of(db, &["Method::_access_flags"])?, queued as u64);
            let bit = Const::lookup(db, "Method::_dont_inline").map(|bit| bit.0 as u64);
            let dont_inline = Field::lookup(db, "Method::_flags").zip(bit);
            let (not_for_c2, not_for_c1, not_for_c2_osr) = (queued << 1, queued << 2, queued << 3);
            return Ok(Self { status, queued, not_for_c1, not_for_c2, not_for_c2_osr, dont_inline });
        }
        // They left the access flags in JDK-8306851, JDK 21.
        let status = Field::any_of(db, &["Method::_flags._status"])?;
        let bit = |name| Const::any_of(db, &[name]).map(|bit| bit.0 as u64);
        Ok(Self {
            status,
            queued: bit("MethodFlags::_misc_queued_for_compilation")?,
            not_for_c1: bit("MethodFlags::_misc_is_not_c1_compilable")?,
            not_for_c2: bit("MethodFlags::_misc_is_not_c2_compilable")?,
            not_for_c2_osr: bit("MethodFlags::_misc_is_not_c2_osr_compilable")?,
            dont_inline: Some((status, bit("MethodFlags::_misc_dont_inline")?)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::resolves_everywhere;

    #[test]
    fn every_release_describes_its_compilers() {
        resolves_everywhere!(Compilers, MethodMarks);
    }
}
