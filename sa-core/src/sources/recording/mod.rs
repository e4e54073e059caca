//! A recording, at one moment of it or over a range.

mod file;
pub mod label;
mod source;
mod timeline;
mod when;

use std::ops::RangeInclusive;
use std::sync::Arc;

use self::file::{Entries, Scratch};
pub use self::when::When;
use crate::base::account::Account;
use crate::base::time::rfc3339;
use crate::base::workers;
use crate::model::recording::{Entry, Stored};
use crate::process::input::Input;
use crate::report::Period;
use crate::{Budget, Error, Reading, Result};

/// The start of a file may be damaged, so a label is looked for this far.
const SEARCHED: usize = 256 << 10;
/// What measures over time takes in this much before a moment.
const BEFORE_A_MOMENT_MS: i64 = 60_000;
const ENTRIES_PER_JOB: usize = 256;

#[derive(Clone)]
pub struct Recording {
    entries: Arc<Entries>,
    /// Of a range.
    from: Option<i64>,
    at: i64,
}

fn has_a_label(bytes: &[u8]) -> bool {
    !bytes.starts_with(b"\x7fELF") && label::find(bytes.get(..SEARCHED).unwrap_or(bytes)).is_some()
}

impl Recording {
    pub fn recognises(input: &Input) -> bool {
        has_a_label(&input.bytes) || has_a_label(input.opening())
    }

    pub fn open(input: Input, budget: &Budget) -> Result<Self> {
        let entries = Arc::new(Entries::open(input, budget)?);
        Ok(Self { from: Some(entries.start), at: entries.end, entries })
    }

    pub fn at(&self, when: When) -> Result<Self> {
        let (from, at) = when.within(self.entries.start, self.entries.end)?;
        Ok(Self { from, at, ..self.clone() })
    }

    pub fn period(&self) -> Period {
        let [start, end, at] = [self.entries.start, self.entries.end, self.at].map(|ms| ms as f64 / 1e3);
        Period { start, end, at }
    }

    fn range(&self) -> RangeInclusive<i64> {
        self.from.unwrap_or((self.at - BEFORE_A_MOMENT_MS).max(self.entries.start))..=self.at
    }

    /// The last of its kind up to the moment, else the first after it.
    pub fn latest<T: Stored>(&self) -> Result<Reading<T>> {
        let all = self.entries.all::<T>();
        let (before, after) = all.split_at(all.partition_point(|(_, label)| label.time <= self.at));
        let (account, mut scratch) = (Account::default(), Scratch::default());
        for place in before.iter().rev().chain(after) {
            match self.entries.read::<T>(place, &mut scratch) {
                Ok(Some(Entry { time, warnings, report })) => {
                    let warnings = [warnings, account.take_warnings(), self.entries.gaps(&(time..=self.at))].concat();
                    return Ok(Reading { recorded_at: Some(rfc3339(time)), ..Reading::new(report, warnings, None) });
                }
                Ok(None) => {}
                Err(damage) => account.warn("entry", damage),
            }
        }
        let why = if all.is_empty() { "" } else { " that can still be read" };
        Err(Error::Unsupported(format!("{} has no entry of `{}`{why}", self.entries.name, T::KIND)))
    }

    /// What `keep` makes of each entry of a kind between two times. What is damaged goes to `account`.
    fn each<T: Stored, K: Send>(
        &self,
        times: &RangeInclusive<i64>,
        account: &Account,
        budget: &Budget,
        keep: impl Fn(Entry<T>) -> K + Sync,
    ) -> Result<Vec<K>> {
        let read = |places: &[file::Place]| {
            let mut scratch = Scratch::default();
            let entries = places.iter().map(|place| self.entries.read(place, &mut scratch));
            entries.map(|entry| budget.check().map(|()| entry.map(|it| it.map(&keep)))).collect::<Result<Vec<_>>>()
        };
        let jobs = workers::map(self.entries.within::<T>(times).chunks(ENTRIES_PER_JOB), read)?;
        let whole = |entry: Result<_, String>| entry.inspect_err(|damage| account.warn("entry", damage)).ok()?;
        Ok(jobs.into_iter().flatten().filter_map(whole).collect())
    }

    fn over<T>(&self, times: &RangeInclusive<i64>, account: &Account, report: T) -> Reading<T> {
        Reading::new(report, [self.entries.gaps(times), account.take_warnings()].concat(), None)
    }
}
