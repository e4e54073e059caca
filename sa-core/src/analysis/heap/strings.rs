//! Searches the heap's strings, and finds those that are there more than once.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use regex::Regex;

use super::objects::in_place;
use crate::base::allowance::{memory_allowance, require_memory};
use crate::base::budget::lock;
use crate::model::{HeapReader, Object, ObjectReader, Scope, TEXTS_PER_BATCH, Text};
use crate::report::{Duplicate, Duplicates, FoundString, Strings};
use crate::{Error, Result};

const STRING: &str = "java.lang.String";
/// A handle, beside the text.
const HANDLE_BYTES: usize = 64;
const SHOWN_CHARS: usize = 200;
const CHARS_BEFORE_MATCH: usize = 40;
/// Where no more rows than this are wanted, each job drops its others at once, and any number of strings may match.
const FEW_ROWS: usize = TEXTS_PER_BATCH / 16;

pub fn search(heap: &dyn HeapReader, pattern: &str, scope: Scope, top: Option<usize>) -> Result<Strings> {
    heap.require_values()?;
    // Every other pattern of rsa's has `*` for anything, so a leading one is dropped and not refused.
    let regex = Regex::new(pattern.trim_start_matches('*')).map_err(|error| {
        let reason = error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
        Error::NoMatch(format!("{pattern} is not a regular expression: {reason}"))
    })?;
    let (allowance, row_bytes) =
        (memory_allowance() / 2, (size_of::<FoundString>() + SHOWN_CHARS + HANDLE_BYTES) as u64);
    let few = top.filter(|top| *top <= FEW_ROWS);
    in_place(heap, scope, || {
        let matches = AtomicU64::new(0);
        let (searched, mut strings) = each_text(heap, scope, few.unwrap_or(TEXTS_PER_BATCH), |text| {
            let decoded = text.decode();
            let (before, _) = decoded.split_at_checked(regex.find(&decoded)?.start())?;
            let fits = matches.fetch_add(1, Relaxed) * row_bytes < allowance || few.is_some();
            let skipped = if text.length() > SHOWN_CHARS as u64 {
                before.chars().count().saturating_sub(CHARS_BEFORE_MATCH)
            } else {
                0
            };
            let shown = || decoded.chars().skip(skipped).take(SHOWN_CHARS).collect();
            fits.then(|| FoundString { address: text.string, length: text.length(), text: shown(), handle: None })
        })?;
        let matches = matches.into_inner();
        if few.is_none() {
            require_memory(format_args!("a list of {matches} strings"), matches * row_bytes, allowance)?;
        }
        strings.sort_unstable_by_key(|string| string.address);
        strings.truncate(top.unwrap_or(usize::MAX));
        let moment = heap.moment()?;
        strings.iter_mut().for_each(|string| string.handle = moment.handle(STRING, string.address));
        Ok(Strings { searched, matches, strings })
    })
}

pub fn duplicates(heap: &dyn HeapReader, scope: Scope, top: Option<usize>) -> Result<Duplicates> {
    heap.require_values()?;
    let (reader, string_size): (&dyn ObjectReader, _) = (heap, heap.instance_size(heap.boot_class(STRING)?)?);
    in_place(heap, scope, || {
        let (strings, mut hashed) = each_text(heap, scope, TEXTS_PER_BATCH, |text| {
            let mut hasher = DefaultHasher::new();
            hasher.write(text.bytes);
            Some(((hasher.finish(), text.length() as u32, text.array_size as u32), text.array, text.string))
        })?;
        hashed.sort_unstable();
        let mut groups = Vec::new();
        for copies in hashed.chunk_by(|a, b| a.0 == b.0) {
            let [((_, length, array_size), _, address), _, ..] = *copies else { continue };
            let arrays = copies.chunk_by(|a, b| a.1 == b.1).count() as u64;
            let wasted = (copies.len() as u64 - 1) * string_size + (arrays - 1) * u64::from(array_size);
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
        let (mut duplicates, moment) = (Vec::new(), heap.moment()?);
        for (Reverse(wasted), address, length, copies) in groups {
            let text = reader.row("string", address, || Object(address).string_prefix(heap, SHOWN_CHARS as u64))?;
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

/// The number of strings, and what `each` gives for their texts. Each batch keeps `kept` results, the first by address.
fn each_text<T: Send>(
    heap: &dyn HeapReader,
    scope: Scope,
    kept: usize,
    each: impl Fn(Text<'_>) -> Option<T> + Sync,
) -> Result<(u64, Vec<T>)> {
    let expect = |count: u64| {
        let results = count.min(count.div_ceil(TEXTS_PER_BATCH as u64) * kept as u64);
        require_memory(format_args!("reading {count} strings"), 2 * results * size_of::<T>() as u64, memory_allowance())
    };
    let batches = Mutex::new(Vec::new());
    let count = heap.texts(scope, &expect, &|batch| {
        let mut results = Vec::new();
        batch(&mut |text| results.extend(Some(text.string).zip(each(text))));
        if results.len() > kept {
            results.select_nth_unstable_by_key(kept, |(string, _)| *string);
        }
        let results: Vec<T> = results.drain(..).take(kept).map(|(_, result)| result).collect();
        lock(&batches).push(results);
    })?;
    let batches = std::mem::take(&mut *lock(&batches));
    Ok((count, batches.into_iter().flatten().collect()))
}
