//! The gzipped protocol buffer that `pprof` reads. Only the messages and fields that we fill are declared.

use std::io::{self, Write};

use prost::Message;
use rustc_hash::FxHashMap;

use crate::report::{SampledEvent, Samples};

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(uint64, tag = "10")]
    duration_nanos: u64,
    #[prost(message, optional, tag = "11")]
    period_type: Option<ValueType>,
    #[prost(uint64, tag = "12")]
    period: u64,
}

/// Text is given by its index in [`Profile::strings`], here and below.
#[derive(Clone, Copy, Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    name: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    values: Vec<u64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<Label>,
}

#[derive(Message)]
struct Label {
    #[prost(uint64, tag = "1")]
    key: u64,
    #[prost(uint64, tag = "2")]
    text: u64,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
}

impl Samples {
    /// Writes the profile for `pprof`, with each sample's thread as the label `thread`.
    pub fn write_pprof(&self, output: impl Write) -> io::Result<()> {
        let (mut strings, mut indexes) = (Vec::new(), FxHashMap::default());
        let mut intern = |text: &str| {
            *indexes.entry(text.to_owned()).or_insert_with(|| {
                strings.push(text.to_owned());
                strings.len() as u64 - 1
            })
        };
        intern("");
        let time = match self.event {
            SampledEvent::Wall => "wall",
            SampledEvent::Lock => "delay",
            _ => "cpu",
        };
        let (period, measure) = match self.bytes {
            Some(bytes) => (bytes / self.samples.max(1), ("alloc_space", "bytes")),
            None => (1_000_000_000 / u64::from(self.frequency.max(1)), (time, "nanoseconds")),
        };
        let sample_types = [("samples", "count"), measure];
        let sample_types = sample_types.map(|(name, unit)| ValueType { name: intern(name), unit: intern(unit) });
        // One function and one location for each name, both with the name's index as their id.
        let sample = |stack: &crate::report::StackSamples| Sample {
            locations: stack.frames.iter().rev().map(|frame| intern(&frame.method)).collect(),
            values: vec![stack.samples, stack.bytes.unwrap_or(stack.samples * period)],
            labels: vec![Label { key: intern("thread"), text: intern(&stack.thread) }],
        };
        let samples: Vec<_> = self.stacks.iter().map(sample).collect();
        let ids: std::collections::BTreeSet<_> = samples.iter().flat_map(|it| it.locations.iter().copied()).collect();
        let profile = Profile {
            period_type: Some(sample_types[1]),
            sample_types: sample_types.into(),
            samples,
            locations: ids.iter().map(|&id| Location { id, lines: vec![Line { function: id }] }).collect(),
            functions: ids.iter().map(|&id| Function { id, name: id }).collect(),
            strings,
            duration_nanos: (self.duration_seconds * 1e9) as u64,
            period,
        };
        let mut gzip = flate2::write::GzEncoder::new(output, flate2::Compression::default());
        gzip.write_all(&profile.encode_to_vec())?;
        gzip.finish().map(drop)
    }
}
