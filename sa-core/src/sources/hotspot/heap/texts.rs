//! The texts of all the strings in the heap.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::classes::{Classes, HEAD, Kind, Lookup, u32_at, u64_at};
use super::select::select;
use super::window::Window;
use crate::base::workers::map_unordered;
use crate::model::{Scope, TEXTS_PER_BATCH, Text, TextBatch};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::barrier::{Barrier, Resolver};
use crate::sources::hotspot::collectors::survey::Survey;
use crate::sources::hotspot::meta::Klass;
use crate::sources::hotspot::oop::ObjectFormat;
use crate::{Absence, Addr, Error, Result};

const LONGEST_READ: u64 = 64 << 20;
/// The window reads ahead to the array that is this many strings on.
const READ_AHEAD: usize = 2048;

/// A `String`. These sort by their arrays, so that those are read in address order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    array: Addr,
    string: Addr,
    is_utf16: bool,
}

pub fn read(
    probe: &Probe<'_>,
    scope: Scope,
    expect: &dyn Fn(u64) -> Result<()>,
    each: &(dyn Fn(TextBatch<'_>) + Sync),
) -> Result<u64> {
    let (string, format) = (Klass::well_known(probe, "java.lang.String")?, ObjectFormat::of(probe)?);
    let offset = |name| Ok::<_, Error>(string.field(probe, name)?.map(|field| field.info.offset as usize));
    let (value, coder) = (offset("value")?.ok_or(Error::Missing("String.value"))?, offset("coder")?);
    let mut all = select(probe, scope, |object| {
        let head = (object.class.klass == string).then_some(object.head)?;
        let bits = if format.narrow_oops.is_some() { u32_at(head, value)?.into() } else { u64_at(head, value)? };
        let is_utf16 = coder.is_none_or(|coder| head.get(coder) != Some(&0));
        Some(Found { array: Addr(bits), string: object.address, is_utf16 })
    })?;
    let (survey, classes) = (Survey::take(probe)?, Classes::new(probe)?);
    let (extents, barrier) = (survey.extents(), Barrier::read(probe, Some(&survey))?);
    let (memory, budget) = (probe.memory(), probe.budget);
    let resolver = Resolver::new(&barrier, format, memory);
    all.iter_mut().for_each(|found| found.array = resolver.at(&found.array.0.to_le_bytes(), 0));
    all.sort_unstable();
    expect(all.len() as u64)?;

    budget.begin("Reading strings", all.len() as u64);
    let (too_long, jobs) = (AtomicU64::new(0), all.chunks(TEXTS_PER_BATCH).collect::<Vec<_>>());
    let lost = AtomicU64::new(0);
    let note_loss = |error: &Error| {
        if matches!(error, Error::Fault { why: Absence::NotDumped | Absence::Truncated, .. }) {
            lost.fetch_add(1, Relaxed);
        }
    };
    let worker = || (Window::new(memory, &extents), Lookup::new(&classes));
    map_unordered(&jobs, worker, |(window, lookup), job| {
        let mut read = |(index, found): (usize, &Found), show: &mut dyn FnMut(Text<'_>)| {
            let until = job.get(index + READ_AHEAD).or(job.last())?.array.plus(HEAD as u64);
            // The array of a dead string may be gone.
            let head = window.at(found.array, HEAD, until).inspect_err(note_loss).ok()?;
            let (class, array_size) = lookup.identify(head)?;
            let Kind::Array { log2_element: log2 @ (0 | 1), .. } = class.kind else { return None };
            let (length, header) = (classes.length_of(head)? << log2, class.base_size as usize);
            if length > LONGEST_READ {
                too_long.fetch_add(1, Relaxed);
                return None;
            }
            let bytes = window
                .exactly(found.array, header + length as usize, until)
                .inspect_err(note_loss)
                .ok()?
                .get(header..)?;
            show(Text { string: found.string, array: found.array, array_size, bytes, is_utf16: found.is_utf16 });
            Some(())
        };
        each(&mut |show| job.iter().enumerate().for_each(|found| _ = read(found, show)));
        budget.advance(job.len() as u64)
    })?;
    if let count @ 1.. = too_long.into_inner() {
        probe.warn("string", format_args!("{count} strings of over {} MiB were left out", LONGEST_READ >> 20));
    }
    if let count @ 1.. = lost.into_inner() {
        probe.warn("string", format_args!("the dump lacks the text of {count} strings"));
    }
    Ok(all.len() as u64)
}
