//! Counts named samples, and ranks them in every way that the report does.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Code, Named, Place};
use crate::Addr;
use crate::report::{
    BytecodeSamples, HotRegion, InstructionSamples, MethodSamples, NamedSamples, SampledEvent, SampledFrame,
    SampledKind, Sampler, Samples, StackSamples,
};

/// Sampled instructions farther apart than this are in different regions.
const WIDEST_GAP: u64 = 96;
const MOST_REGIONS: usize = 5;
/// A region has at least one sample in this many.
const LEAST_REGION_SHARE: u64 = 50;

type MethodKey = (Arc<str>, Option<Arc<str>>);

#[derive(Default)]
pub struct SampleCounts {
    samples: u64,
    incomplete_stacks: u64,
    stacks: BTreeMap<(Arc<str>, Vec<SampledFrame>), u64>,
    instructions: BTreeMap<(Code, Addr), u64>,
    bytecodes: BTreeMap<(Place, Code), u64>,
    /// Each method's own samples, by module.
    methods: BTreeMap<MethodKey, BTreeMap<Arc<str>, u64>>,
    in_osr: BTreeMap<MethodKey, u64>,
}

/// A parameter may have parentheses of its own.
fn without_parameters(symbol: &str) -> &str {
    let mut depth = 0;
    let list = symbol.rmatch_indices(['(', ')']).find(|(_, bracket)| {
        depth += if *bracket == ")" { 1 } else { -1 };
        depth <= 0
    });
    list.and_then(|(at, _)| symbol.get(..at)).unwrap_or(symbol)
}

impl Code {
    pub fn native(module: Arc<str>, symbol: Option<String>) -> Self {
        // Parameter lists would make most C++ names longer than a screen.
        let bare = |symbol: String| without_parameters(&symbol).into();
        Self {
            name: symbol.map_or_else(|| format!("[{module}]").into(), bare),
            module,
            compile_id: None,
            is_generated: false,
            is_osr: false,
        }
    }
}

impl SampledFrame {
    pub(crate) fn other(name: Arc<str>, kind: SampledKind) -> Self {
        Self { method: name, descriptor: None, kind }
    }

    /// The outermost frame of a stack that could not be walked to its end.
    pub(super) fn unknown_callers() -> Self {
        Self::other("[unknown callers]".into(), SampledKind::Unknown)
    }

    pub(super) fn key(&self) -> MethodKey {
        (self.method.clone(), self.descriptor.clone())
    }
}

impl SampleCounts {
    pub fn add(&mut self, Named { thread, code, mut frames, is_complete, places }: Named, pc: Addr, weight: u64) {
        self.samples += weight;
        if let Some(top) = frames.first() {
            *self.methods.entry(top.key()).or_default().entry(code.module.clone()).or_default() += weight;
            if code.is_osr {
                *self.in_osr.entry(top.key()).or_default() += weight;
            }
        }
        // A method that is inlined into itself counts once, at its outermost call.
        let distinct: BTreeMap<_, _> = places.iter().map(|place| ((&place.method, &place.descriptor), place)).collect();
        for place in distinct.into_values() {
            *self.bytecodes.entry((place.clone(), code.clone())).or_default() += weight;
        }
        if !is_complete {
            self.incomplete_stacks += weight;
            frames.push(SampledFrame::unknown_callers());
        }
        frames.reverse();
        *self.stacks.entry((thread, frames)).or_default() += weight;
        *self.instructions.entry((code, pc)).or_default() += weight;
    }

    pub fn finish(self) -> Samples {
        let instruction = |((code, address), samples): (&(Code, Addr), &u64)| InstructionSamples {
            address: *address,
            code: code.name.clone(),
            compile_id: code.compile_id,
            samples: *samples,
        };
        let bytecode = |((place, code), samples): (&(Place, Code), &u64)| BytecodeSamples {
            method: place.method.clone(),
            descriptor: place.descriptor.clone(),
            bci: place.bci,
            code: if code.compile_id.is_some() { code.name.clone() } else { code.module.clone() },
            compile_id: code.compile_id,
            samples: *samples,
        };
        Samples {
            event: SampledEvent::Cpu,
            bytes: None,
            classes: None,
            lines: None,
            states: None,
            phases: None,
            holders: None,
            holder_stacks: None,
            samples: self.samples,
            duration_seconds: 0.0,
            frequency: 0,
            sampler: Sampler::Perf,
            perf_refusal: None,
            omits_kernel_time: false,
            incomplete_stacks: self.incomplete_stacks,
            threads: by_name(self.stacks.iter().map(|((thread, _), samples)| (thread, *samples))),
            modules: by_name(self.instructions.iter().map(|((code, _), samples)| (&code.module, *samples))),
            methods: self.methods(),
            instructions: ranked(self.instructions.iter().map(instruction), |it| it.samples),
            bytecodes: ranked(self.bytecodes.iter().map(bytecode), |it| it.samples),
            regions: self.regions(),
            stacks: ranked(
                self.stacks.into_iter().map(|((thread, frames), samples)| StackSamples {
                    thread,
                    frames,
                    samples,
                    bytes: None,
                }),
                |it| it.samples,
            ),
        }
    }

    fn methods(&self) -> Vec<MethodSamples> {
        let mut totals = BTreeMap::<MethodKey, u64>::new();
        for ((_, frames), samples) in &self.stacks {
            // A recursive method counts once in a stack.
            let distinct: BTreeSet<_> =
                frames.iter().filter(|it| it.kind != SampledKind::Unknown).map(SampledFrame::key).collect();
            distinct.into_iter().for_each(|key| *totals.entry(key).or_default() += samples);
        }
        let describe = |(key, total_samples): (MethodKey, u64)| {
            let own = || self.methods.get(&key).into_iter().flatten();
            let module = own().max_by_key(|(_, samples)| **samples).map(|(module, _)| module.clone());
            let samples = own().map(|(_, samples)| samples).sum();
            MethodSamples {
                osr_samples: self.in_osr.get(&key).copied(),
                method: key.0,
                descriptor: key.1,
                module,
                samples,
                total_samples,
                bytes: None,
                total_bytes: None,
            }
        };
        ranked(totals.into_iter().map(describe), |it| (it.samples, it.total_samples))
    }

    fn regions(&self) -> Vec<HotRegion> {
        let mut regions: Vec<(&Code, HotRegion)> = Vec::new();
        for ((code, pc), samples) in self.instructions.iter().filter(|((code, _), _)| code.is_generated) {
            match regions.last_mut().filter(|(last, region)| *last == code && pc.since(region.end) <= WIDEST_GAP) {
                Some((_, region)) => (region.end, region.samples) = (*pc, region.samples + samples),
                None => {
                    let Code { name, module, compile_id, .. } = code.clone();
                    regions.push((
                        code,
                        HotRegion {
                            osr: code.is_osr,
                            code: name,
                            compile_id,
                            module,
                            start: *pc,
                            end: *pc,
                            listing: None,
                            samples: *samples,
                        },
                    ));
                }
            }
        }
        let is_hot = |region: &HotRegion| region.samples * LEAST_REGION_SHARE >= self.samples;
        let mut regions = ranked(regions.into_iter().map(|(_, region)| region).filter(is_hot), |it| it.samples);
        regions.truncate(MOST_REGIONS);
        regions
    }
}

pub(super) fn ranked<T, K: Ord>(items: impl Iterator<Item = T>, rank: impl Fn(&T) -> K) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_by_key(|item| Reverse(rank(item)));
    items
}

pub(super) fn by_name<'a>(counts: impl Iterator<Item = (&'a Arc<str>, u64)>) -> Vec<NamedSamples> {
    let mut sums = BTreeMap::<_, u64>::new();
    counts.for_each(|(name, samples)| *sums.entry(name).or_default() += samples);
    ranked(sums.into_iter().map(|(name, samples)| NamedSamples { name: name.clone(), samples, bytes: None }), |it| {
        it.samples
    })
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Samples of one thread, each as its frames from the innermost, compile id, pc and weight.
    pub fn tallied(samples: &[(&[&str], u32, u64, u64)]) -> Samples {
        let mut tally = SampleCounts::default();
        for (frames, id, pc, weight) in samples {
            let code = Code {
                name: frames[0].into(),
                module: "code".into(),
                compile_id: Some(*id),
                is_generated: true,
                is_osr: false,
            };
            let frames = frames.iter().map(|name| SampledFrame::other((*name).into(), SampledKind::Compiled)).collect();
            tally.add(
                Named { thread: "main".into(), code, frames, is_complete: true, places: Vec::new() },
                Addr(*pc),
                *weight,
            );
        }
        Samples { frequency: 100, ..tally.finish() }
    }

    #[test]
    fn recursion_counts_once() {
        let report = tallied(&[(&["leaf", "walk", "walk"], 1, 0, 3), (&["walk"], 2, 0, 1)]);
        let methods: Vec<_> = report.methods.iter().map(|it| (&*it.method, it.samples, it.total_samples)).collect();
        assert_eq!(methods, [("leaf", 3, 3), ("walk", 1, 4)]);
    }

    #[test]
    fn a_gap_or_another_compilation_at_the_same_address_starts_a_region() {
        let report = tallied(&[(&["a"], 1, 0, 4), (&["a"], 1, 90, 4), (&["a"], 1, 500, 2), (&["a"], 2, 0, 1)]);
        let regions: Vec<_> =
            report.regions.iter().map(|it| (it.compile_id.unwrap(), it.start.0, it.end.0, it.samples)).collect();
        assert_eq!(regions, [(1, 0, 90, 8), (1, 500, 500, 2), (2, 0, 0, 1)]);
    }

    #[test]
    fn a_native_name_loses_its_whole_parameter_list() {
        let names = ["f(void (*)(int), char)", "(anonymous namespace)::g(int) const", "memcpy"].map(without_parameters);
        assert_eq!(names, ["f", "(anonymous namespace)::g", "memcpy"]);
    }
}
