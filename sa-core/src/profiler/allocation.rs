//! Turns samples of allocation into bytes by class, line and stack.
//!
//! A thread is sampled when it has filled its buffer, and when it allocates an object outside one. The first kind of
//! sample stands for the next buffer, which has the usual size plus room for that object; the second, for the object
//! alone. Each thread's samples are then scaled to the bytes that the VM has counted for it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::counts::{SampleCounts, ranked};
use crate::Addr;
use crate::process::Tid;
use crate::report::{
    LineSamples, MethodSamples, NamedSamples, SampledEvent, SampledFrame, SampledKind, Sampler, Samples, StackSamples,
};

/// The VM gives up a buffer rather than allocate outside it, once less than this part of it is left.
const WASTED_FRACTION: u64 = 64;
const SMALLEST_OBJECT: u64 = 16;
const NOT_SAMPLED: &str = "[not sampled]";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Site {
    /// Outermost first.
    pub frames: Vec<SampledFrame>,
    pub is_complete: bool,
    pub class: Arc<str>,
    pub line: Option<u32>,
    pub caller: Option<Arc<str>>,
}

pub struct Hit {
    pub tid: Tid,
    pub site: Arc<Site>,
    /// Where in the VM it was counted, and whether that is known to be for a buffer.
    pub pc: Addr,
    pub is_for_a_buffer: bool,
    /// Where the size is unknown: whether it is no array.
    pub is_instance: bool,
    pub object_bytes: Option<u64>,
    pub buffer_bytes: u64,
    /// How many hits it stands for, since watchpoints are armed only part of the time.
    pub scale: f64,
}

/// Samples and bytes.
type Sum = (u64, u64);

fn add<K: Ord>(sums: &mut BTreeMap<K, Sum>, key: K, (samples, bytes): Sum) {
    let sum = sums.entry(key).or_default();
    *sum = (sum.0 + samples, sum.1.saturating_add(bytes));
}

/// The bytes that each of one thread's hits stands for. They add up to `total`.
fn weigh(hits: &[&Hit], for_buffers: &FxHashSet<Addr>, total: u64) -> Vec<f64> {
    let own = |hit: &Hit| match for_buffers.contains(&hit.pc) {
        true => Some(hit.buffer_bytes.saturating_add(hit.object_bytes.unwrap_or(1))),
        false => hit.object_bytes.or(hit.is_instance.then_some(SMALLEST_OBJECT)),
    };
    let known: f64 = hits.iter().filter_map(|hit| Some(own(hit)? as f64 * hit.scale)).sum();
    let unsized_hits: f64 = hits.iter().filter(|hit| own(hit).is_none()).map(|hit| hit.scale).sum();
    // Objects of unknown size share what the others do not explain.
    let usual = ((total as f64 - known) / unsized_hits).max(1.0);
    let weights: Vec<_> = hits.iter().map(|hit| own(hit).map_or(usual, |bytes| bytes as f64) * hit.scale).collect();
    let sum = weights.iter().sum::<f64>();
    weights.into_iter().map(|weight| weight * total as f64 / sum).collect()
}

/// `threads` has each one's name, and what it has allocated.
pub fn report<'a>(hits: &[Hit], threads: impl Iterator<Item = (Tid, &'a str, u64)>) -> Samples {
    // A small object goes outside a buffer only just after a collection, so most of them mark where buffers are counted.
    let is_small = |hit: &&Hit| {
        hit.object_bytes.is_some_and(|bytes| bytes.saturating_mul(WASTED_FRACTION) < hit.buffer_bytes.min(1 << 14))
    };
    let mut small = FxHashMap::<Addr, usize>::default();
    hits.iter().filter(|hit| hit.is_instance || is_small(hit)).for_each(|hit| *small.entry(hit.pc).or_default() += 1);
    let commonest = small.into_iter().max_by_key(|(pc, count)| (*count, *pc)).map(|(pc, _)| pc);
    let for_buffers = hits.iter().filter(|hit| hit.is_for_a_buffer).map(|hit| hit.pc).chain(commonest).collect();
    let mut by_thread = FxHashMap::<Tid, Vec<&Hit>>::default();
    hits.iter().for_each(|hit| by_thread.entry(hit.tid).or_default().push(hit));
    let unsampled = Site { frames: Vec::new(), is_complete: true, class: NOT_SAMPLED.into(), line: None, caller: None };
    let mut sums = FxHashMap::<(&str, &Site), (u64, f64)>::default();
    for (tid, name, total) in threads.filter(|(.., total)| *total > 0) {
        let Some(own) = by_thread.remove(&tid) else {
            sums.entry((name, &unsampled)).or_default().1 += total as f64;
            continue;
        };
        for (hit, bytes) in own.iter().zip(weigh(&own, &for_buffers, total)) {
            let sum = sums.entry((name, &hit.site)).or_default();
            *sum = (sum.0 + 1, sum.1 + bytes);
        }
    }
    rank(
        sums.into_iter()
            .map(|((thread, site), (samples, bytes))| (thread.into(), site, (samples, bytes.round() as u64))),
    )
}

fn rank<'a>(sites: impl Iterator<Item = (Arc<str>, &'a Site, Sum)>) -> Samples {
    let (mut threads, mut classes, mut stacks) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    let (mut own, mut with_callees, mut incomplete_stacks) = (BTreeMap::new(), BTreeMap::new(), 0);
    let mut lines = BTreeMap::<_, BTreeMap<_, Sum>>::new();
    for (thread, site, sum) in sites {
        add(&mut threads, thread.clone(), sum);
        add(&mut classes, site.class.clone(), sum);
        if let Some(top) = site.frames.last() {
            add(&mut own, top.key(), sum);
            add(lines.entry((top.key(), site.line, site.class.clone())).or_default(), site.caller.clone(), sum);
        }
        BTreeSet::from_iter(site.frames.iter().map(SampledFrame::key))
            .into_iter()
            .for_each(|key| add(&mut with_callees, key, sum));
        incomplete_stacks += if site.is_complete { 0 } else { sum.0 };
        let unknown = (!site.is_complete).then(SampledFrame::unknown_callers);
        let made = SampledFrame::other(site.class.clone(), SampledKind::Allocated);
        add(&mut stacks, (thread, unknown.into_iter().chain(site.frames.iter().cloned()).chain([made]).collect()), sum);
    }
    let named = |sums: BTreeMap<Arc<str>, Sum>| {
        ranked(
            sums.into_iter().map(|(name, (samples, bytes))| NamedSamples { name, samples, bytes: Some(bytes) }),
            |it| it.bytes,
        )
    };
    let methods = with_callees.into_iter().map(|(key, (total_samples, total_bytes))| {
        let (samples, bytes) = own.get(&key).copied().unwrap_or_default();
        MethodSamples {
            method: key.0,
            descriptor: key.1,
            module: None,
            osr_samples: None,
            samples,
            total_samples,
            bytes: Some(bytes),
            total_bytes: Some(total_bytes),
        }
    });
    let lines = lines.into_iter().map(|(((method, descriptor), line, class), callers)| {
        let (samples, bytes) = callers.values().fold((0, 0u64), |all, it| (all.0 + it.0, all.1.saturating_add(it.1)));
        let caller = callers.into_iter().max_by_key(|(_, (_, bytes))| *bytes).and_then(|(caller, _)| caller);
        LineSamples { method, descriptor, line, class, caller, samples, bytes }
    });
    let stacks = stacks.into_iter().map(|((thread, frames), (samples, bytes))| StackSamples {
        thread,
        frames,
        samples,
        bytes: Some(bytes),
    });
    Samples {
        event: SampledEvent::Alloc,
        sampler: Sampler::Watchpoint,
        samples: threads.values().map(|sum| sum.0).sum(),
        bytes: Some(threads.values().map(|sum| sum.1).fold(0, u64::saturating_add)),
        incomplete_stacks,
        threads: named(threads),
        classes: Some(named(classes)),
        lines: Some(ranked(lines, |it| it.bytes)),
        methods: ranked(methods, |it| (it.bytes, it.total_bytes)),
        stacks: ranked(stacks, |it| it.bytes),
        ..SampleCounts::default().finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hit(class: &str, pc: u64, object_bytes: Option<u64>) -> Hit {
        let site = Site { frames: Vec::new(), is_complete: true, class: class.into(), line: None, caller: None };
        Hit {
            tid: 1,
            site: site.into(),
            pc: Addr(pc),
            is_for_a_buffer: false,
            is_instance: false,
            object_bytes,
            buffer_bytes: 9_984,
            scale: 2.0,
        }
    }

    #[test]
    fn a_small_object_stands_for_its_buffer_and_a_large_one_for_itself() {
        for size in [Some(60_000), None] {
            let hits = [hit("small", 1, Some(16)), hit("small", 1, Some(16)), hit("large", 2, size)];
            let classes = report(&hits, [(1, "busy", 160_000), (2, "quiet", 7)].into_iter()).classes.unwrap();
            let classes = Vec::from_iter(classes.iter().map(|it| (&*it.name, it.bytes.unwrap())));
            assert_eq!(classes, [("large", 120_000), ("small", 40_000), (NOT_SAMPLED, 7)]);
        }
    }
}
