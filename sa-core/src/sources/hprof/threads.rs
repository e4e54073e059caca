//! The dump's threads: their objects, their stack traces, and the objects that their frames hold.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Hprof;
use super::format::Root;
use super::objects::Reader;
use crate::analysis::library::thread::{ThreadClass, VirtualStates, synchronizer_owner};
use crate::base::big_endian::BigEndian;
use crate::model::{Object, ObjectReader, Value};
use crate::report::{
    FrameKind, FrameLock, GcRoot, JavaThread, Local, LockRelation, LockedObject, RootKind, StackFrame, ThreadState,
    Wait, WaitKind,
};
use crate::{Addr, Result};

const NATIVE_LINE: i32 = -3;
/// The VM puts it on top of the stack of the thread whose failure has caused the dump.
const OUT_OF_MEMORY: &str = "java.lang.OutOfMemoryError::<init>";

pub struct Threads {
    pub threads: Vec<JavaThread>,
    /// For each, the index of the one that it waits for.
    pub owners: Vec<Option<usize>>,
    pub out_of_memory: Option<usize>,
}

/// A thread as the file lists it.
struct Entry {
    serial: u32,
    /// Lost where the file is cut off before its roots.
    object: Option<Object>,
    trace: Option<u32>,
}

impl Hprof {
    fn thread_entries(&self) -> Vec<Entry> {
        let roots = self.survey.roots.iter().filter(|root| root.kind == RootKind::Thread);
        let entry =
            |root: &Root| Some(Entry { serial: root.thread?, object: Some(Object(root.object)), trace: root.place });
        let mut entries: Vec<_> = roots.filter_map(entry).collect();
        if !self.is_whole() {
            let traces = self.outline.traces.iter().filter(|(_, trace)| !trace.frames.is_empty());
            entries.extend(traces.map(|(serial, trace)| Entry {
                serial: trace.thread,
                object: None,
                trace: Some(*serial),
            }));
        }
        entries.sort_by_key(|entry| (entry.serial, entry.object.is_none(), entry.trace));
        entries.dedup_by_key(|entry| entry.serial);
        entries
    }

    fn frame_ids(&self, trace: Option<u32>) -> impl Iterator<Item = u64> {
        let ids = trace.and_then(|serial| self.file.get(self.outline.traces.get(&serial)?.frames.clone()));
        let mut ids = BigEndian::new(ids.unwrap_or_default(), self.id_size());
        std::iter::from_fn(move || ids.word())
    }

    fn frame(&self, id: u64) -> StackFrame {
        let Some(frame) = self.outline.frames.get(&id) else {
            return StackFrame { method: "??".into(), kind: FrameKind::Unknown, ..StackFrame::default() };
        };
        let text = |id| self.outline.text(&self.file, id).filter(|text| !text.is_empty() && text != "Unknown Source");
        let class = self.outline.classes_by_serial.get(&frame.class_serial).and_then(|class| self.classes.at(*class));
        let (class, method) = (class.map_or("??", |class| &class.name), text(frame.method));
        StackFrame {
            method: format!("{class}::{}", method.as_deref().unwrap_or("??")).into(),
            descriptor: text(frame.descriptor).map(Into::into),
            kind: if frame.line == NATIVE_LINE { FrameKind::Native } else { FrameKind::Unknown },
            file: text(frame.file).map(Into::into),
            line: u32::try_from(frame.line).ok().filter(|line| *line > 0),
            ..StackFrame::default()
        }
    }

    fn has_failed(&self, entry: &Entry) -> bool {
        self.frame_ids(entry.trace).next().is_some_and(|top| *self.frame(top).method == *OUT_OF_MEMORY)
    }

    pub(super) fn was_written_on_out_of_memory(&self) -> bool {
        self.thread_entries().iter().any(|entry| self.has_failed(entry))
    }

    pub(super) fn thread_count(&self) -> u64 {
        self.thread_entries().len() as u64
    }
}

/// The roots that the file lists, with the names of their threads and frames.
pub fn roots(reader: &Reader<'_>) -> Result<Vec<(Addr, GcRoot)>> {
    let (dump, class) = (reader.dump, ThreadClass::find(reader).ok());
    let entries: FxHashMap<_, _> = dump.thread_entries().into_iter().map(|entry| (entry.serial, entry)).collect();
    let mut all = Vec::new();
    for roots in dump.survey.roots.chunk_by(|a, b| a.thread == b.thread) {
        reader.budget.check()?;
        let entry = roots.first().and_then(|root| entries.get(&root.thread?));
        let thread =
            class.as_ref().zip(entry.and_then(|it| it.object)).and_then(|(class, it)| class.reference(reader, it).ok());
        let frames: Vec<_> = dump.frame_ids(entry.and_then(|entry| entry.trace)).collect();
        all.extend(roots.iter().map(|root| {
            let frame =
                root.place.filter(|_| root.kind != RootKind::Thread).and_then(|index| frames.get(index as usize));
            let (thread, method) =
                (thread.as_ref().map(|it| it.name.clone()), frame.map(|id| dump.frame(*id).method.to_string()));
            (root.object, GcRoot { kind: root.kind, thread, method, conservative: false })
        }));
    }
    Ok(all)
}

/// The loaders whose code is on a stack, each with the name of one such thread.
pub fn running_loaders(reader: &Reader<'_>) -> FxHashMap<Addr, String> {
    let (dump, threads, mut loaders) = (reader.dump, ThreadClass::find(reader).ok(), FxHashMap::default());
    for entry in dump.thread_entries() {
        let name = || threads.as_ref()?.name(reader, entry.object?).ok();
        let frames = dump.frame_ids(entry.trace).filter_map(|id| dump.outline.frames.get(&id));
        for class in
            frames.filter_map(|frame| dump.classes.at(*dump.outline.classes_by_serial.get(&frame.class_serial)?))
        {
            loaders.entry(class.loader).or_insert_with(|| name().unwrap_or_default());
        }
    }
    loaders
}

pub fn read(dump_reader: &Reader<'_>, with_locals: bool) -> Result<Threads> {
    let (dump, reader): (_, &dyn ObjectReader) = (dump_reader.dump, dump_reader);
    let (class, mut all) = (ThreadClass::find(reader)?, Vec::new());
    for entry in dump.thread_entries() {
        let frames: Vec<_> = dump.frame_ids(entry.trace).map(|id| Arc::new(dump.frame(id))).collect();
        let described =
            entry.object.map(|object| reader.row("thread", object.0, || describe(reader, &class, object, &frames)));
        let unknown = || JavaThread {
            name: format!("<thread {}>", entry.serial),
            state: ThreadState::Unknown,
            frames,
            ..JavaThread::default()
        };
        let (mut thread, owner) = described.transpose()?.flatten().unwrap_or_else(|| (unknown(), None));
        if with_locals {
            add_locals(dump_reader, entry.serial, &mut thread)?;
        }
        all.push((thread, owner, dump.has_failed(&entry)));
    }
    all.sort_by_key(|(thread, ..)| (thread.is_virtual, thread.id.is_none(), thread.id));
    let by_object: FxHashMap<_, _> =
        all.iter().enumerate().filter_map(|(index, it)| Some((it.0.object?, index))).collect();
    let owners: Vec<_> = all.iter().map(|(_, owner, _)| by_object.get(&(*owner)?.0).copied()).collect();
    let out_of_memory = all.iter().position(|(.., has_failed)| *has_failed);
    let mut threads: Vec<_> = all.into_iter().map(|(thread, ..)| thread).collect();
    for (waiter, owner) in owners.iter().enumerate() {
        let lock = threads.get(waiter).and_then(|thread| Some(thread.waits_for.as_ref()?.lock.clone()));
        if let Some((owner, lock)) = owner.and_then(|owner| threads.get_mut(owner)).zip(lock) {
            owner.synchronizers.extend((!owner.synchronizers.contains(&lock)).then_some(lock));
        }
    }
    // One thread alone can hide no deadlock and no queue.
    let count = threads.iter().filter(|thread| thread.state == ThreadState::Blocked).count();
    if count > 0 && count + owners.iter().flatten().count() > 1 {
        let doubt = format!(
            "a heap dump does not say which monitors its blocked threads ({count}) wait for, or who holds them"
        );
        reader.account().doubt(doubt);
    }
    Ok(Threads { threads, owners, out_of_memory })
}

/// The thread, and the owner of the lock that it is parked for.
fn describe(
    reader: &dyn ObjectReader,
    class: &ThreadClass,
    object: Object,
    frames: &[Arc<StackFrame>],
) -> Result<(JavaThread, Option<Object>)> {
    let mut thread = JavaThread { frames: frames.to_vec(), ..class.read(reader, object)? };
    if object.is_instance_of(reader, "java.lang.VirtualThread")? {
        let state = VirtualStates::find(reader, object)?.of(reader, object)?;
        (thread.is_virtual, (thread.state, thread.state_detail)) = (true, state.unwrap_or_default());
    }
    let Some(blocker) = class.park_blocker(reader, object)? else { return Ok((thread, None)) };
    let lock = LockedObject { object: Some(blocker.0), class: blocker.class_name(reader)?, mirror_of: None };
    if let Some(top) = thread.frames.first_mut() {
        Arc::make_mut(top).locks.push(FrameLock { relation: LockRelation::ParkingFor, lock: lock.clone() });
    }
    let owner = synchronizer_owner(reader, blocker)?;
    if let Some(owner) = owner.map(|owner| class.reference(reader, owner)).transpose()? {
        thread.waits_for = Some(Box::new(Wait::new(WaitKind::Synchronizer, lock, Some(owner))));
    }
    Ok((thread, owner))
}

/// The file has only the references of a frame, and neither their names nor their slots.
fn add_locals(dump_reader: &Reader<'_>, serial: u32, thread: &mut JavaThread) -> Result<()> {
    let (roots, reader): (_, &dyn ObjectReader) = (&dump_reader.dump.survey.roots, dump_reader);
    let later = roots.get(roots.partition_point(|root| root.thread < Some(serial))..).unwrap_or_default();
    let own = later.iter().take_while(|root| root.thread == Some(serial));
    for root in own.filter(|root| root.kind == RootKind::Stack && !root.object.is_null()) {
        let Some(frame) = root.place.and_then(|index| thread.frames.get_mut(index as usize)) else { continue };
        let (locals, object) = (&mut Arc::make_mut(frame).locals, Object(root.object));
        let read = || Ok((Value::Reference(Some(object)).summary(reader)?, object.class_name(reader)?));
        let (value, class) = reader.row("variable", object.0, read)?.unzip();
        let (name, slot, descriptor) = (format!("ref{}", locals.len()), locals.len() as u16, "L".to_owned());
        locals.push(Local { name, slot, descriptor, value, object: Some(object.0), class, scalar_replaced: false });
    }
    Ok(())
}
