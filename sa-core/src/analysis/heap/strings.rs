//! Searches the heap's strings, and finds those that are there more than once.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use regex::Regex;

use super::handle::Moment;
use crate::hotspot::Probe;
use crate::hotspot::gc::allowance::{memory_allowance, require_memory};
use crate::hotspot::gc::barrier::{Barrier, Resolver};
use crate::hotspot::gc::classes::{Classes, HEAD, Kind, Lookup, u32_at, u64_at};
use crate::hotspot::gc::select::select;
use crate::hotspot::gc::survey::Survey;
use crate::hotspot::gc::visit::{Scope, settled};
use crate::hotspot::gc::window::Window;
use crate::hotspot::gc::workers::map_unordered;
use crate::hotspot::meta::{Klass, Shape};
use crate::hotspot::oop::{ObjectFormat, Oop};
use crate::report::{Duplicate, Duplicates, FoundString, Strings};
use crate::{Addr, Error, Result};

const STRING: &str = "java.lang.String";
/// A handle, beside the text.
const HANDLE_BYTES: usize = 64;
const SHOWN_CHARS: usize = 200;
const CHARS_BEFORE_MATCH: usize = 40;
const LONGEST_READ: u64 = 64 << 20;
const STRINGS_PER_JOB: usize = 8192;
/// The window reads ahead to the array that is this many strings on.
const READ_AHEAD: usize = 2048;
/// Where no more rows than this are wanted, each job drops its others at once, and any number of strings may match.
const FEW_ROWS: usize = STRINGS_PER_JOB / 16;

/// A `String`. These sort by their arrays, so that those are read in address order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    array: Addr,
    string: Addr,
    is_utf16: bool,
}

struct Text<'a> {
    found: Found,
    array_size: u64,
    bytes: &'a [u8],
}

impl Text<'_> {
    fn length(&self) -> u64 {
        self.bytes.len() as u64 >> u32::from(self.found.is_utf16)
    }

    fn decode(&self) -> std::borrow::Cow<'_, str> {
        let units = || self.bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
        match str::from_utf8(self.bytes) {
            _ if self.found.is_utf16 => {
                char::decode_utf16(units()).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
            }
            Ok(text) if text.is_ascii() => text.into(),
            _ => self.bytes.iter().copied().map(char::from).collect(),
        }
    }
}

pub fn search(probe: &Probe<'_>, pattern: &str, scope: Scope, top: Option<usize>) -> Result<Strings> {
    // Every other pattern of rsa's has `*` for anything, and here that is understood at either end.
    let regex = Regex::new(pattern.trim_start_matches('*')).map_err(|error| {
        let reason = error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
        Error::NoMatch(format!("{pattern} is not a regular expression: {reason}"))
    })?;
    let (allowance, row_bytes) =
        (memory_allowance() / 2, (size_of::<FoundString>() + SHOWN_CHARS + HANDLE_BYTES) as u64);
    let few = top.filter(|top| *top <= FEW_ROWS);
    settled(probe, scope, || {
        let matches = AtomicU64::new(0);
        let (searched, mut strings) = each_text(probe, scope, few.unwrap_or(STRINGS_PER_JOB), |text| {
            let decoded = text.decode();
            let (before, _) = decoded.split_at_checked(regex.find(&decoded)?.start())?;
            let fits = matches.fetch_add(1, Relaxed) * row_bytes < allowance || few.is_some();
            let skipped = if text.length() > SHOWN_CHARS as u64 {
                before.chars().count().saturating_sub(CHARS_BEFORE_MATCH)
            } else {
                0
            };
            let shown = || decoded.chars().skip(skipped).take(SHOWN_CHARS).collect();
            fits.then(|| FoundString { address: text.found.string, length: text.length(), text: shown(), handle: None })
        })?;
        let matches = matches.into_inner();
        if few.is_none() {
            require_memory(format_args!("a list of {matches} strings"), matches * row_bytes, allowance)?;
        }
        strings.sort_unstable_by_key(|string| string.address);
        strings.truncate(top.unwrap_or(usize::MAX));
        let moment = Moment::now(probe)?;
        strings.iter_mut().for_each(|string| string.handle = moment.handle(STRING, string.address));
        Ok(Strings { searched, matches, strings })
    })
}

pub fn duplicates(probe: &Probe<'_>, scope: Scope, top: Option<usize>) -> Result<Duplicates> {
    let Shape::Instance { bytes: string_size } = Klass::well_known(probe, STRING)?.shape(probe)? else {
        return Err(Error::Missing(STRING));
    };
    settled(probe, scope, || {
        let (strings, mut hashed) = each_text(probe, scope, STRINGS_PER_JOB, |text| {
            let mut hasher = DefaultHasher::new();
            hasher.write(text.bytes);
            Some(((hasher.finish(), text.length() as u32, text.array_size as u32), text.found.array, text.found.string))
        })?;
        hashed.sort_unstable();
        let mut groups = Vec::new();
        for copies in hashed.chunk_by(|a, b| a.0 == b.0) {
            let [((_, length, array_size), _, address), _, ..] = *copies else { continue };
            let arrays = copies.chunk_by(|a, b| a.1 == b.1).count() as u64;
            let wasted = (copies.len() as u64 - 1) * u64::from(string_size) + (arrays - 1) * u64::from(array_size);
            groups.push((Reverse(wasted), address, length, copies.len() as u64));
        }
        drop(hashed);
        groups.sort_unstable();
        let wasted = groups.iter().map(|(Reverse(wasted), ..)| wasted).sum();
        groups.truncate(top.unwrap_or(usize::MAX));
        let row_bytes = (size_of::<Duplicate>() + SHOWN_CHARS + HANDLE_BYTES) as u64;
        require_memory(
            format_args!("a list of {} texts", groups.len()),
            groups.len() as u64 * row_bytes,
            memory_allowance(),
        )?;
        let (mut duplicates, moment) = (Vec::new(), Moment::now(probe)?);
        for (Reverse(wasted), address, length, copies) in groups {
            let text = probe.row("string", address, || Oop(address).string_prefix(probe, SHOWN_CHARS as u64))?;
            let handle = moment.handle(STRING, address);
            duplicates.extend(text.map(|text| Duplicate {
                text,
                length: length.into(),
                copies,
                wasted,
                address,
                handle,
            }));
        }
        Ok(Duplicates { strings, wasted, duplicates })
    })
}

/// The number of strings, and what `each` gives for their texts. Each job keeps `kept` results, the first by address.
fn each_text<T: Send>(
    probe: &Probe<'_>,
    scope: Scope,
    kept: usize,
    each: impl Fn(Text<'_>) -> Option<T> + Sync,
) -> Result<(u64, Vec<T>)> {
    let (string, format) = (Klass::well_known(probe, STRING)?, ObjectFormat::of(probe)?);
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
    let needed = 2 * (all.len().min(all.len().div_ceil(STRINGS_PER_JOB) * kept) * size_of::<T>()) as u64;
    require_memory(format_args!("reading {} strings", all.len()), needed, memory_allowance())?;

    budget.begin("Reading strings", all.len() as u64);
    let (too_long, jobs) = (AtomicU64::new(0), all.chunks(STRINGS_PER_JOB).collect::<Vec<_>>());
    let worker = || (Window::new(memory, &extents), Lookup::new(&classes));
    let results = map_unordered(&jobs, worker, |(window, lookup), job| {
        let mut read = |(index, found): (usize, &Found)| {
            let until = job.get(index + READ_AHEAD).or(job.last())?.array.plus(HEAD as u64);
            // The array of a dead string may be gone.
            let head = window.at(found.array, HEAD, until).ok()?;
            let (class, array_size) = lookup.identify(head)?;
            let Kind::Array { log2_element: log2 @ (0 | 1), .. } = class.kind else { return None };
            let (length, header) = (classes.length_of(head)? << log2, class.base_size as usize);
            if length > LONGEST_READ {
                too_long.fetch_add(1, Relaxed);
                return None;
            }
            let bytes = window.exactly(found.array, header + length as usize, until).ok()?.get(header..)?;
            Some((found.string, each(Text { found: *found, array_size, bytes })?))
        };
        let mut results: Vec<_> = job.iter().enumerate().filter_map(&mut read).collect();
        if results.len() > kept {
            results.select_nth_unstable_by_key(kept, |(string, _)| *string);
        }
        let results: Vec<T> = results.drain(..).take(kept).map(|(_, result)| result).collect();
        budget.advance(job.len() as u64).map(|()| results)
    })?;
    if let count @ 1.. = too_long.into_inner() {
        probe.warn("string", format_args!("{count} strings of over {} MiB were left out", LONGEST_READ >> 20));
    }
    let count = all.len() as u64;
    drop(all);
    Ok((count, results.into_iter().flatten().collect()))
}
