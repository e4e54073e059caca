//! `diff timeline`: two recordings, or two ranges, each from its own start.

use sa_core::report::{GaugeKind, GaugeSample, GaugeUnit};
use schemars::JsonSchema;
use serde::Serialize;

use super::gauges::{self, Axis};
use super::timeline::Args;
use crate::views::prelude::*;

const USUAL: [&str; 7] = ["cpu", "compile_queue", "compilations", "classes", "allocation_rate", "paused", "resident"];

pub struct DiffTimeline;

/// Two timelines. Each pair is of the first and the second.
#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    /// From the first sample to the last.
    duration_seconds: [f64; 2],
    gauges: Vec<GaugeCompared>,
    #[serde(skip)]
    samples: [Vec<GaugeSample>; 2],
}

/// One gauge. The peak and the mean of a total are of its growth each second.
#[derive(Serialize, JsonSchema)]
struct GaugeCompared {
    name: &'static str,
    peak: [Option<f64>; 2],
    mean: [Option<f64>; 2],
    last: [Option<f64>; 2],
}

impl View for DiffTimeline {
    const NAME: &str = "diff timeline";
    const ABOUT: &str = "The gauges of two recordings, each from its start, as of two start-ups";
    type Args = Args;
    type Report = Comparison;

    fn collect(cx: &mut Context, _: &Args) -> Result<Reading<Comparison>> {
        let (a, b) = cx.jvms()?;
        let sides = [a.timeline(cx.budget)?, b.timeline(cx.budget)?];
        let named = ["a", "b"].into_iter().zip(&sides);
        let warnings =
            named.flat_map(|(side, it)| it.warnings.iter().map(move |text| format!("{side}: {text}"))).collect();
        let samples = sides.map(|reading| reading.report.samples);
        let axes = samples.each_ref().map(|samples| Axis::new(samples));
        let compare = |kind: &GaugeKind| {
            let known =
                axes.each_ref().map(|axis| Vec::from_iter(axis.values(kind).into_iter().filter(|it| it.is_finite())));
            GaugeCompared {
                name: kind.name,
                peak: known.each_ref().map(|values| values.iter().copied().reduce(f64::max)),
                mean: known
                    .each_ref()
                    .map(|it| it.iter().copied().reduce(|a, b| a + b).map(|sum| sum / it.len() as f64)),
                last: samples.each_ref().map(|samples| samples.iter().rev().find_map(kind.of)),
            }
        };
        let gauges = GaugeSample::KINDS.iter().map(compare).collect();
        let length =
            |it: &Vec<GaugeSample>| it.first().zip(it.last()).map_or(0.0, |(a, b)| b.unix_seconds - a.unix_seconds);
        Ok(Reading::new(
            Comparison { duration_seconds: samples.each_ref().map(length), gauges, samples },
            warnings,
            None,
        ))
    }

    fn present(report: &Arc<Comparison>, args: &Args, _: &mut Page) -> Doc {
        let (mut doc, [a, b]) = (Doc::new(), report.duration_seconds);
        doc.note(Tone::Plain, format!("a lasts {} and b {}, on one scale.", units::seconds(a), units::seconds(b)));
        let axes = report.samples.each_ref().map(|samples| Axis::new(samples));
        for kind in args.chosen(&USUAL) {
            let values = axes.each_ref().map(|axis| axis.values(kind));
            let top = gauges::peak(&values.concat());
            for (((side, tone), mut values), axis) in [("a", 0), ("b", 2)].into_iter().zip(values).zip(&axes) {
                let caption = format!("peak {}", gauges::text(kind, gauges::peak(&values)));
                // The shorter ends early.
                values.resize(
                    ((a.max(b) / axis.step_seconds) as usize + 1).clamp(values.len(), 100 * values.len()),
                    f64::NAN,
                );
                let series = Series::new(format!("{} {side}", kind.name), values).whole().caption(caption);
                doc.push(series.tone(Tone::Kind(tone)).up_to(Some(top)));
            }
        }
        doc.with(table(report, &args.chosen(&USUAL)))
    }

    fn table(report: &Arc<Comparison>, _: &Args) -> Option<Table> {
        Some(table(report, &Vec::from_iter(GaugeSample::KINDS)))
    }
}

fn table(report: &Comparison, kinds: &[&GaugeKind]) -> Table {
    let row = |kind: &&GaugeKind| {
        let it = report.gauges.iter().find(|it| it.name == kind.name)?;
        let name =
            if kind.unit == GaugeUnit::Total { format!("{} (a second; last in all)", it.name) } else { it.name.into() };
        let figures = [it.peak, it.mean, it.last].into_iter().flatten();
        Some(Row::new(
            [name.into()].into_iter().chain(figures.map(|it| it.map(|value| gauges::cell(kind, value)).into())),
        ))
    };
    Table::new(["gauge", "peak a", "peak b", "mean a", "mean b", "last a", "last b"]).rows(kinds.iter().filter_map(row))
}
