//! The views that put many entries together: the timeline, collections and the profile.

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::Recording;
use super::file::Scratch;
use crate::analysis::pauses;
use crate::base::account::Account;
use crate::base::time::rfc3339;
use crate::model::recording::{Entry, Sampled, Tick};
use crate::profiler::{Code, Named, SampleCounts};
use crate::report::{
    Diagnosis, Ending, GaugeSample, Gc, HeapSample, Info, JavaThread, SampledEvent, Samples, ThreadAllocation,
    ThreadDump, TimedFinding, TimedNote, Timeline,
};
use crate::{Addr, Budget, Error, Reading, Result, SampleOptions};

/// No entry of samples covers more than this.
const LONGEST_WINDOW_MS: i64 = 60_000;

impl Recording {
    /// A moment only marks a place in it, so that gives the whole.
    pub fn timeline(&self, budget: &Budget) -> Result<Reading<Timeline>> {
        let (account, entries) = (Account::default(), &self.entries);
        let times = self.from.map_or(entries.start..=entries.end, |from| from..=self.at);
        let timeline = Timeline {
            samples: self.each(&times, &account, budget, sample)?,
            findings: self.findings(&times, &account, budget)?,
            notes: self.each(&times, &account, budget, |it: Entry<TimedNote>| it.report)?,
            ending: self.each(&times, &account, budget, |it: Entry<Ending>| it.report)?.pop(),
        };
        let mut reading = self.over(&times, &account, timeline);
        reading.warnings.extend(entries.losses_at_the_ends().into_iter().filter(|_| *times.end() == entries.end));
        Ok(reading)
    }

    /// A finding lasts while one of its kind leads to the same command. Its figures change meanwhile.
    fn findings(&self, times: &RangeInclusive<i64>, account: &Account, budget: &Budget) -> Result<Vec<TimedFinding>> {
        let (mut ended, mut open) = (Vec::new(), Vec::<TimedFinding>::new());
        for (time, now) in self.each(times, account, budget, |it: Entry<Diagnosis>| (it.time, it.report.findings))? {
            let over = open.extract_if(.., |old| !now.iter().any(|it| it.is_like(&old.finding)));
            ended.extend(over.map(|it| TimedFinding { until: Some(rfc3339(time)), ..it }));
            let new: Vec<_> = now.into_iter().filter(|it| !open.iter().any(|old| it.is_like(&old.finding))).collect();
            open.extend(new.into_iter().map(|finding| TimedFinding { time: rfc3339(time), until: None, finding }));
        }
        ended.append(&mut open);
        ended.sort_by(|a, b| a.time.cmp(&b.time));
        Ok(ended)
    }

    pub fn gc(&self, budget: &Budget) -> Result<Reading<Gc>> {
        let (account, times) = (Account::default(), self.range());
        let ticks = self.each(&times, &account, budget, |it: Entry<Tick>| it)?;
        let too_fast = ticks.iter().any(|it| it.report.too_fast);
        let collections: Vec<_> = ticks.iter().flat_map(|it| it.report.collections.clone()).collect();
        let samples: Vec<_> = ticks.into_iter().map(sample).collect();
        let mean = |of: fn(&GaugeSample) -> Option<f64>| {
            let count = samples.iter().filter_map(of).count();
            (count > 0).then(|| samples.iter().filter_map(of).sum::<f64>() / count as f64)
        };
        let start = *times.start() as f64 / 1e3;
        let heap = |it: &GaugeSample| {
            let pause_ms = it.longest_pause.unwrap_or(0.0) * 1e3;
            Some(HeapSample { time: it.unix_seconds - start, used: it.heap_used?, pause_ms })
        };
        let threads = self.threads_over(&times).into_iter().filter_map(|it| {
            let allocated = it.allocated.filter(|bytes| *bytes > 0)?;
            Some(ThreadAllocation { name: it.name, id: it.id, allocation_rate: it.allocation_rate, allocated })
        });
        let mut threads: Vec<_> = threads.collect();
        threads.sort_by_key(|it| Reverse((it.allocation_rate.map(|rate| rate as u64), it.allocated)));
        if too_fast {
            account.warn("collections", pauses::TOO_FAST);
        }
        let gc = Gc {
            collector: self.latest::<Info>().map_or("unknown".to_owned(), |info| info.report.vm.gc),
            duration_seconds: (times.end() - times.start()) as f64 / 1e3,
            uptime_seconds: samples.last().and_then(|it| it.uptime),
            too_fast,
            paused_share: mean(|it| it.paused),
            pauses: pauses::percentiles(collections.iter().filter_map(|it| it.pause_ms).collect()),
            allocation_rate: mean(|it| it.allocation_rate.map(|rate| rate as f64)),
            live_bytes: pauses::live_bytes(&collections),
            live_trend: pauses::trend(&collections),
            samples: samples.iter().filter_map(heap).collect(),
            collections,
            threads,
            ..Gc::default()
        };
        Ok(self.over(&times, &account, gc))
    }

    /// With their rates from the first dump of a range to its last.
    fn threads_over(&self, times: &RangeInclusive<i64>) -> Vec<JavaThread> {
        let read = |place: Option<_>| self.entries.read::<ThreadDump>(place?, &mut Scratch::default()).ok()?;
        let places = self.entries.within::<ThreadDump>(times);
        let Some(mut last) = read(places.last()) else { return Vec::new() };
        if let Some(first) = read(places.first()).filter(|first| first.time < last.time) {
            last.report.compare_with(&first.report, Duration::from_millis(last.time.abs_diff(first.time)));
        }
        last.report.threads
    }

    pub fn profile(&self, options: &SampleOptions, budget: &Budget) -> Result<Reading<Samples>> {
        if options.event != SampledEvent::Cpu {
            return Err(Error::Unsupported("a recording has samples of CPU time only".to_owned()));
        }
        let (account, times, threads) = (Account::default(), self.range(), options.threads());
        let Sampled { frequency, sampler, omits_kernel_time, .. } = self.latest()?.report;
        let (mut counts, last) = (SampleCounts::default(), times.end() + LONGEST_WINDOW_MS);
        // A day's samples are counted piece by piece, so that they need not fit in memory.
        for from in (*times.start()..=last).step_by(10 * LONGEST_WINDOW_MS as usize).take(1 << 20) {
            let piece = from..=last.min(from + 10 * LONGEST_WINDOW_MS - 1);
            let samples = self.each(&piece, &account, budget, |it: Entry<Sampled>| it.report.samples)?;
            for it in samples.into_iter().flatten().filter(|it| times.contains(&it.time) && threads.matches(&it.thread))
            {
                let (code, places) = (Code::native(it.module, None), Vec::new());
                let named = Named { thread: it.thread, code, frames: it.frames, is_complete: it.is_complete, places };
                counts.add(named, Addr::NULL, it.weight.into());
            }
        }
        let (duration_seconds, frequency) = ((times.end() - times.start()) as f64 / 1e3, frequency.max(1));
        let samples = Samples {
            duration_seconds,
            frequency,
            sampler,
            omits_kernel_time,
            instructions: Vec::new(),
            ..counts.finish()
        };
        Ok(self.over(&times, &account, samples))
    }
}

/// The label's time is the one that was checked.
fn sample(entry: Entry<Tick>) -> GaugeSample {
    GaugeSample { unix_seconds: entry.time as f64 / 1e3, ..entry.report.gauges }
}
