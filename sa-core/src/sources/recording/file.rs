//! The entries of a file, by kind and time, and what it has lost.

use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;

use memmap2::Mmap;
use rustc_hash::FxHashMap;
use zstd::zstd_safe::{DCtx, ResetDirective};

use super::label::{self, Kind, LABEL_BYTES, Label, VERSION};
use crate::base::time::local;
use crate::model::recording::{Entry, Stored};
use crate::process::input::Input;
use crate::report::Ending;
use crate::{Budget, Error, Result};

const LARGEST_ENTRY: u64 = 256 << 20;
const LARGEST_FILE: usize = 5 << 30;
const MOST_GAPS_NAMED: usize = 5;
/// A scan that the recorder overtakes sees a gap that is not there.
const SCANS: usize = 3;

pub type Place = (usize, Label);

pub struct Entries {
    pub name: String,
    bytes: Mmap,
    /// Each in the order of time.
    by_kind: FxHashMap<Kind, Vec<Place>>,
    pub start: i64,
    pub end: i64,
    /// Between which times how many entries are missing.
    gaps: Vec<(i64, i64, u64)>,
    stray_bytes: u64,
    pub is_being_written: bool,
}

/// What reading one entry after another can share.
#[derive(Default)]
pub struct Scratch {
    context: DCtx<'static>,
    json: Vec<u8>,
}

impl Entries {
    pub fn open(input: Input, budget: &Budget) -> Result<Self> {
        let (name, is_plain) = (input.path.display().to_string(), super::has_a_label(&input.bytes));
        let is_being_written = File::open(&input.path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)));
        let bytes = if is_plain { input.bytes } else { input.into_contents(budget)? };
        if bytes.len() > LARGEST_FILE {
            return Err(Error::Access(format!("{name} is over the 4 GiB that a recording can have")));
        }
        let mut scans = 0;
        let (labels, stray_bytes, gaps) = loop {
            let (mut labels, stray_bytes) = label::scan(&bytes);
            labels.sort_by_key(|(_, label)| label.sequence);
            labels.dedup_by_key(|(_, label)| label.sequence);
            let gaps = labels.array_windows().map(|[(_, a), (_, b)]| (a.time, b.time, b.sequence - a.sequence - 1));
            let gaps: Vec<_> = gaps.filter(|(.., missing)| *missing > 0).collect();
            scans += 1;
            if gaps.is_empty() || !is_being_written || scans == SCANS {
                break (labels, stray_bytes, gaps);
            }
        };
        if let Some((_, newer)) = labels.iter().find(|(_, label)| label.version != VERSION) {
            let version = newer.version;
            return Err(Error::Access(format!("{name} is a recording of format {version}, which needs a newer rsa")));
        }
        let mut by_kind = FxHashMap::<_, Vec<_>>::default();
        labels.iter().for_each(|place| by_kind.entry(place.1.kind).or_default().push(*place));
        by_kind.values_mut().for_each(|places| places.sort_by_key(|(_, label)| label.time));
        let times = || labels.iter().map(|(_, label)| label.time);
        let (start, end) = times().min().zip(times().max()).ok_or_else(|| {
            Error::Access(format!("{name} is a recording that is cut off before the end of its first entry"))
        })?;
        Ok(Self { name, bytes, by_kind, start, end, gaps, stray_bytes, is_being_written })
    }

    pub fn all<T: Stored>(&self) -> &[Place] {
        self.by_kind.get(&label::kind(T::KIND)).map_or(&[], Vec::as_slice)
    }

    pub fn within<T: Stored>(&self, times: &RangeInclusive<i64>) -> &[Place] {
        let all = self.all::<T>();
        let first = all.partition_point(|(_, label)| label.time < *times.start());
        all.get(first..all.partition_point(|(_, label)| label.time <= *times.end())).unwrap_or_default()
    }

    /// `None` if the ring has overwritten it since the file was opened. The error says which entry is damaged.
    pub fn read<T: Stored>(&self, &(at, label): &Place, scratch: &mut Scratch) -> Result<Option<Entry<T>>, String> {
        let Scratch { context, json } = scratch;
        let frame = self.bytes.get(at + LABEL_BYTES..).and_then(|rest| rest.get(..label.length as usize));
        json.clear();
        let _ = context.reset(ResetDirective::SessionOnly);
        let decoder = zstd::stream::read::Decoder::with_context(frame.unwrap_or_default(), context);
        let expanded = decoder.single_frame().take(LARGEST_ENTRY).read_to_end(json);
        let entry = expanded.and_then(|_| Ok(serde_json::from_slice::<Entry<T>>(json)?));
        if self.bytes.get(at..).and_then(Label::decode) != Some(label) {
            return Ok(None);
        }
        let damaged = |error| format!("the entry `{}` of {} is damaged: {error}", T::KIND, clock_time(label.time));
        entry.map(|entry| Some(Entry { time: label.time, ..entry })).map_err(damaged)
    }

    /// The entries that are missing between these times.
    pub fn gaps(&self, times: &RangeInclusive<i64>) -> Vec<String> {
        let mut gaps = self.gaps.iter().filter(|(from, to, _)| to >= times.start() && from <= times.end());
        let name = |(from, to, count): &(i64, i64, u64)| {
            format!("{count} entries between {} and {} are lost", clock_time(*from), clock_time(*to))
        };
        let named: Vec<_> = gaps.by_ref().take(MOST_GAPS_NAMED).map(name).collect();
        named
            .into_iter()
            .chain(Some(gaps.count()).filter(|more| *more > 0).map(|more| format!("and {more} more gaps")))
            .collect()
    }

    /// What may be missing before the oldest entry or after the newest.
    pub fn losses_at_the_ends(&self) -> Vec<String> {
        let stray = (self.stray_bytes > 0).then(|| format!("{} bytes of {} are damaged", self.stray_bytes, self.name));
        let unended = self.all::<Ending>().is_empty().then(|| {
            let end = clock_time(self.end);
            format!("{} breaks off at {end}: its recorder was killed, or the file was cut or copied early", self.name)
        });
        stray.into_iter().chain(unended).filter(|_| !self.is_being_written).collect()
    }
}

fn clock_time(ms: i64) -> String {
    local(ms).strftime("%T").to_string()
}
