//! The dump's stack traces and roots.

use super::classes::ClassTable;
use super::records::{Item, NO_TRACE, Records, Tag};
use crate::Result;
use crate::model::object_set::ObjectSet;
use crate::report::{FrameKind, RootKind};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::heap::roots::Roots;
use crate::sources::hotspot::stack::JavaFrame;

const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -3;
const NO_FRAME: u32 = u32::MAX;

/// Threads count from 1, and their traces from the one after the empty trace.
pub fn write_traces(probe: &Probe<'_>, roots: &Roots, table: &ClassTable, records: &mut Records) -> Result<()> {
    let mut frame_id = 0;
    for (thread, serial) in roots.threads.iter().zip(1..) {
        let first_id = frame_id + 1;
        for frame in &thread.frames {
            // Roots count on the places of the frames, so one that cannot be read is written without a name.
            let described = probe.row("frame", frame.method.0, || describe(probe, frame, table, records))?;
            let ([name, descriptor, file], class, line) =
                described.unwrap_or_else(|| ([records.name(""); 3], 1, UNKNOWN_LINE));
            frame_id += 1;
            records.record(Tag::Frame, |body| {
                body.u64(frame_id).u64(name).u64(descriptor).u64(file).u32(class).u32(line as u32)
            });
        }
        records.record(Tag::Trace, |body| {
            (first_id..=frame_id)
                .fold(body.u32(NO_TRACE + serial).u32(serial).u32(thread.frames.len() as u32), Records::u64)
        });
    }
    Ok(())
}

fn describe(
    probe: &Probe<'_>,
    frame: &JavaFrame,
    table: &ClassTable,
    records: &mut Records,
) -> Result<([u64; 3], u32, i32)> {
    let method = frame.method.name(probe)?;
    let file = method.holder.source_file(probe)?;
    let line = match frame.bci {
        _ if frame.kind == FrameKind::Native => NATIVE_LINE,
        Some(bci) => frame.method.line_at(probe, bci)?.map_or(UNKNOWN_LINE, |line| line as i32),
        None => UNKNOWN_LINE,
    };
    let texts = [&*method.name, &*method.descriptor, file.as_deref().unwrap_or("Unknown Source")]
        .map(|text| records.name(text));
    Ok((texts, table.get(method.holder).map_or(1, |class| class.serial), line))
}

/// Into an open segment.
pub fn write_roots(roots: &Roots, objects: &ObjectSet, records: &mut Records) {
    let object_of =
        |index: u32| roots.threads.get(index as usize)?.object.filter(|object| objects.id_of(*object).is_some());
    for index in 0..roots.threads.len() as u32 {
        if let Some(object) = object_of(index) {
            records.item(Item::Thread, object).u32(index + 1).u32(NO_TRACE + index + 1);
        }
    }
    for root in roots.all.iter().filter(|root| objects.id_of(root.object).is_some()) {
        let thread = root.thread.filter(|index| object_of(*index).is_some()).map(|index| index + 1);
        match (root.kind, thread, root.frame) {
            (RootKind::Thread, ..) if root.thread.and_then(object_of) == Some(root.object) => continue,
            (RootKind::Class, ..) => records.item(Item::StickyClass, root.object),
            (RootKind::JniGlobal, ..) => records.item(Item::JniGlobal, root.object).u64(0),
            (RootKind::Monitor, ..) => records.item(Item::Monitor, root.object),
            (RootKind::JniLocal, Some(thread), _) => {
                records.item(Item::JniLocal, root.object).u32(thread).u32(NO_FRAME)
            }
            (RootKind::Stack, Some(thread), Some(frame)) => {
                records.item(Item::JavaFrame, root.object).u32(thread).u32(frame)
            }
            (RootKind::Stack, Some(thread), None) => records.item(Item::NativeStack, root.object).u32(thread),
            _ => records.item(Item::UnknownRoot, root.object),
        };
    }
}
