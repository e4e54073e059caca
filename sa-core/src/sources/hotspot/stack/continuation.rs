//! Virtual threads: their continuations, the chunks that hold their frames, and their states
//! (`runtime/continuationEntry.hpp`, `oops/stackChunkOop.hpp`).

use std::sync::Arc;

use types_db::layout::threads as layouts;

use super::Chunk;
use crate::analysis::library::thread::VirtualStates;
use crate::model::Object;
use crate::report::ThreadState;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Klass, Method, Shape};
use crate::sources::hotspot::oop::ObjectFormat;
use crate::sources::hotspot::threads::JavaThread;
use crate::{Addr, Error, Result};

pub const VIRTUAL_THREAD: &str = "java.lang.VirtualThread";
const CONTINUATION: &str = "jdk.internal.vm.Continuation";
const MAX_CHUNKS: usize = 4096;
const LARGEST_STACK: u64 = 256 << 20;
/// The flag of a chunk whose references the collector has found, and compressed if it can.
const HAS_BITMAP: i64 = 1 << 4;

/// The `Continuation` of a `ContinuationEntry`. No table says which of its first words that is.
pub fn mounted_at(probe: &Probe<'_>, thread: Addr, entry: Addr) -> Result<Option<Object>> {
    let candidate = |word: Addr| {
        let object = probe.resolve_in_thread(word.0, thread, None).ok()??;
        object.klass(probe).and_then(|klass| klass.extends(probe, CONTINUATION)).ok()?.then_some(object)
    };
    Ok(probe.pointers(entry.words(1), 2)?.into_iter().find_map(candidate))
}

/// The virtual thread that `carrier` runs.
pub fn carried_by(probe: &Probe<'_>, carrier: &JavaThread) -> Result<Option<Object>> {
    let layout = probe.layout::<layouts::JavaThread>()?;
    let Some((field, entry)) = layout.virtual_thread.zip(carrier.continuation_entry) else { return Ok(None) };
    if let Some(current) = probe.root(carrier.addr, field)?
        && current.klass(probe)?.extends(probe, VIRTUAL_THREAD)?
    {
        return Ok(Some(current));
    }
    // While it mounts, unmounts or talks to its scheduler, a virtual thread passes for its carrier.
    mounted_at(probe, carrier.addr, entry)?.map_or(Ok(None), |continuation| thread_of(probe, continuation))
}

/// The virtual thread whose task a `Continuation` runs.
pub fn thread_of(probe: &Probe<'_>, continuation: Object) -> Result<Option<Object>> {
    match continuation.reference(probe, "target")? {
        Some(task) if task.has_field(probe, "val$vthread")? => task.reference(probe, "val$vthread"),
        _ => Ok(None),
    }
}

/// Copies the chunks that have frames, youngest first.
pub fn chunks(probe: &Probe<'_>, continuation: Object) -> Result<Vec<Chunk>> {
    let (mut chunks, mut next, mut room) = (Vec::new(), continuation.reference(probe, "tail")?, LARGEST_STACK);
    for _ in 0..MAX_CHUNKS {
        let Some(chunk) = next else { return Ok(chunks) };
        let damaged = || Error::corrupt("a stack chunk", chunk.0);
        let Shape::Instance { bytes: header } = chunk.klass(probe)?.shape(probe)? else { return Err(damaged()) };
        let (sp, size) = (chunk.integer(probe, "sp")?, chunk.integer(probe, "size")?);
        let bottom = match chunk.has_field(probe, "bottom")? {
            true => chunk.integer(probe, "bottom")?,
            false => size - chunk.integer(probe, "argsize")?,
        };
        if sp < bottom {
            let stack = chunk.0.plus(header.into());
            let length = u64::try_from((size - sp + 2) * 8).ok().filter(|_| sp >= 2 && bottom <= size);
            let length = length.ok_or_else(damaged)?;
            room = room.checked_sub(length).ok_or_else(damaged)?;
            chunks.push(Chunk {
                start: stack.words(sp - 2),
                bytes: probe.bytes(stack.words(sp - 2), length)?,
                bottom: stack.words(bottom),
                is_compressed: ObjectFormat::of(probe)?.narrow_oops.is_some()
                    && chunk.integer(probe, "flags")? & HAS_BITMAP != 0,
            });
        }
        next = chunk.reference(probe, "parent")?;
    }
    Err(Error::corrupt("a list of stack chunks", continuation.0))
}

/// Stack traces of virtual threads leave out the JDK's plumbing, and so do we.
pub fn is_hidden(probe: &Probe<'_>, method: Method) -> Result<bool> {
    struct HiddenFlag(Option<i64>);
    let has = |method: Method, flag: i64| -> Result<bool> {
        Ok(probe.get_int(method.const_method(probe)?, probe.meta()?.method.const_flags)? & flag != 0)
    };
    // The flag may be inferred, so it must tell two methods apart of which one is known to be hidden.
    let checked = |layout: &Arc<layouts::HiddenMethods>| {
        let class = Klass::well_known(probe, CONTINUATION)?;
        for method in class.methods(probe)? {
            if let name @ ("enter" | "run") = method.simple_name(probe)?.as_str()
                && has(method, layout.flag.0)? != (name == "enter")
            {
                return Err(Error::corrupt("the mark of hidden methods", method.0));
            }
        }
        Ok(layout.flag.0)
    };
    let flag =
        probe.shared(|| Ok(HiddenFlag(probe.row("the VM's", "hidden frames", || probe.with_checked(checked))?)))?;
    flag.0.map_or(Ok(false), |flag| has(method, flag))
}

/// `None` while it is running or pinned, when its carrier's state is its own.
pub fn state(probe: &Probe<'_>, thread: Object) -> Result<Option<(ThreadState, Option<&'static str>)>> {
    probe.shared(|| VirtualStates::find(probe, thread))?.of(probe, thread)
}
