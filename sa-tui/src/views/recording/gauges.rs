//! A recording's gauges as cells and charts.

use sa_core::report::{GaugeKind, GaugeSample, GaugeUnit};

use crate::views::prelude::*;

/// A pause between samples of this many intervals is drawn as a gap.
const GAP_FROM: f64 = 3.0;
const MOST_EMPTY_SLOTS: usize = 10_000;

pub fn named(name: &str) -> Result<&'static GaugeKind, String> {
    let name = name.trim().to_lowercase().replace('-', "_");
    GaugeSample::KINDS.iter().find(|kind| kind.name == name).ok_or_else(|| {
        let names: Vec<_> = GaugeSample::KINDS.iter().map(|kind| kind.name).collect();
        format!("there is no gauge called {name}; there are {}", names.join(", "))
    })
}

pub fn cell(kind: &GaugeKind, value: f64) -> Cell {
    match kind.unit {
        GaugeUnit::Bytes => Cell::bytes(value as u64),
        GaugeUnit::Seconds => Cell::seconds(value),
        GaugeUnit::Share => Cell::share(value),
        _ => Cell::number(value),
    }
}

/// In this machine's time zone.
pub fn clock_time(rfc3339: &str) -> String {
    in_format(rfc3339.parse().ok(), "%T")
}

pub fn in_format(time: Option<jiff::Timestamp>, format: &str) -> String {
    time.map_or("?".to_owned(), |time| time.to_zoned(jiff::tz::TimeZone::system()).strftime(format).to_string())
}

/// Samples at even steps of time, with `None` where there is a gap.
pub struct Axis<'a> {
    slots: Vec<Option<&'a GaugeSample>>,
    pub step_seconds: f64,
}

impl<'a> Axis<'a> {
    pub fn new(samples: &'a [GaugeSample]) -> Self {
        let mut steps: Vec<_> = samples.array_windows().map(|[a, b]| b.unix_seconds - a.unix_seconds).collect();
        steps.sort_unstable_by(f64::total_cmp);
        let step = steps.get(steps.len() / 2).map_or(1.0, |step| step.max(0.01));
        let (mut slots, mut room) = (Vec::from_iter(samples.first().map(Some)), MOST_EMPTY_SLOTS);
        for [before, sample] in samples.array_windows() {
            let steps = (sample.unix_seconds - before.unix_seconds) / step;
            let missing = if steps < GAP_FROM { 0 } else { (steps as usize - 1).min(room) };
            room -= missing;
            slots.extend(std::iter::repeat_n(None, missing).chain([Some(sample)]));
        }
        Self { slots, step_seconds: step }
    }

    /// Of a total, its growth each second. What is unknown is not a number.
    pub fn values(&self, kind: &GaugeKind) -> Vec<f64> {
        let points = self.slots.iter().map(|slot| slot.and_then(|it| Some((it.unix_seconds, (kind.of)(it)?))));
        let mut last = None;
        let value = |point: Option<(f64, f64)>| match (point, kind.unit) {
            (Some((time, total)), GaugeUnit::Total) => {
                last.replace((time, total)).map_or(f64::NAN, |(then, before)| (total - before) / (time - then))
            }
            _ => point.map_or(f64::NAN, |(_, value)| value),
        };
        points.map(value).collect()
    }

    /// The slot of the last sample up to a time.
    pub fn slot_at(&self, unix_seconds: f64) -> usize {
        self.slots.iter().rposition(|slot| slot.is_some_and(|it| it.unix_seconds <= unix_seconds)).unwrap_or(0)
    }

    pub fn sample(&self, slot: usize) -> Option<&'a GaugeSample> {
        *self.slots.get(slot)?
    }

    pub fn slots(&self) -> usize {
        self.slots.len()
    }
}

/// A value of [`Axis::values`].
pub fn text(kind: &GaugeKind, value: f64) -> String {
    let per_second = if kind.unit == GaugeUnit::Total || kind.name.ends_with("_rate") { "/s" } else { "" };
    if value.is_nan() { "?".to_owned() } else { cell(kind, value).value.display() + per_second }
}

pub fn peak(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NAN, f64::max)
}
