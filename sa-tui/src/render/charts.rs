//! Gauges and series as lines of text.

use super::spans::{blank, fit, flow, safe, width};
use crate::doc::{Gauge, Series, Span, Tone, units};

const NARROWEST_CHART: usize = 8;
/// Tell stacked parts apart where there is no colour.
const PATTERNS: [&str; 4] = ["█", "▒", "▓", "░"];

/// The room for the labels, the charts and the captions of a block.
struct Frame {
    label: usize,
    chart: usize,
}

impl Frame {
    fn new<'a>(texts: impl Iterator<Item = (&'a String, &'a String)>, columns: usize) -> Self {
        let padded = |text: &str| if text.is_empty() { 0 } else { width(&safe(Tone::Plain, text).text) + 2 };
        let (label, caption) =
            texts.fold((0, 0), |widest, (label, caption)| (padded(label).max(widest.0), padded(caption).max(widest.1)));
        let label = label.min(columns / 2);
        Self { label, chart: columns.saturating_sub(label + caption).max(NARROWEST_CHART) }
    }

    fn line(&self, label: &str, chart: Vec<Span>, caption: &str) -> Vec<Span> {
        let label = fit(vec![safe(Tone::Plain, label)], self.label.saturating_sub(2));
        [label, vec![blank(self.label.min(2))], chart, vec![blank(2), safe(Tone::Plain, caption)]].concat()
    }
}

/// The lines of each gauge: its bar, then its legend if it has one.
pub fn gauges(gauges: &[Gauge], columns: usize, colour: bool) -> Vec<Vec<Vec<Span>>> {
    let frame = Frame::new(gauges.iter().map(|gauge| (&gauge.label, &gauge.caption)), columns);
    let pattern = |index: usize| if colour { "━" } else { PATTERNS[index % PATTERNS.len()] };
    let lines = |gauge: &Gauge| {
        let total = gauge.parts.iter().fold(0u64, |sum, part| sum.saturating_add(part.amount)).max(gauge.total);
        let (mut bar, mut legend) = (Vec::new(), Vec::new());
        let (mut amount, mut drawn) = (0u64, 0);
        for (index, part) in gauge.parts.iter().enumerate().filter(|(_, part)| part.amount > 0) {
            amount = amount.saturating_add(part.amount);
            let end = ((units::ratio(amount, total) * frame.chart as f64).round() as usize).max(drawn + 1);
            bar.push(Span::new(part.tone, pattern(index).repeat(end.min(frame.chart) - drawn)));
            drawn = end.min(frame.chart);
            if !part.name.is_empty() {
                let swatch = Span::new(part.tone, if colour { "●" } else { pattern(index) });
                let share = Span::dim(format!(" {}", units::percent(units::ratio(part.amount, total))));
                legend.push(vec![swatch, blank(1), safe(Tone::Plain, &part.name), share]);
            }
        }
        bar.push(Span::dim(if colour { "─" } else { "·" }.repeat(frame.chart - drawn)));
        let legend = flow(legend, columns.saturating_sub(frame.label));
        let indented = legend.into_iter().map(|line| [vec![blank(frame.label)], line].concat());
        [frame.line(&gauge.label, bar, &gauge.caption)].into_iter().chain(indented).collect()
    };
    gauges.iter().map(lines).collect()
}

/// Where values share a column, it shows the greatest.
fn shown_values(series: &Series, width: usize) -> Vec<f64> {
    let (values, count) = (&series.values, series.values.len());
    if !series.is_whole || values.is_empty() {
        return values[count.saturating_sub(width)..].to_vec();
    }
    let column = |column: usize| {
        let first = column * count / width;
        values[first..((column + 1) * count / width).max(first + 1)].iter().copied().fold(0.0, f64::max)
    };
    (0..width).map(column).collect()
}

pub fn series(all: &[Series], columns: usize) -> Vec<Vec<Span>> {
    let frame = Frame::new(all.iter().map(|series| (&series.label, &series.caption)), columns);
    let mut lines = Vec::new();
    for series in all {
        let shown = shown_values(series, frame.chart);
        let peak = shown.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        for level in (0..series.height).rev() {
            let mark = |value: &f64| {
                // Short of the top, so that charts stay apart.
                let eighths = ((value / peak * (series.height * 8 - 2) as f64).ceil() as usize).max(1);
                units::LEVELS[eighths.saturating_sub(level * 8).min(8)]
            };
            let (before, label, caption) =
                if level == 0 { ("▁", series.label.as_str(), series.caption.as_str()) } else { (" ", "", "") };
            let chart = vec![
                Span::dim(before.repeat(frame.chart - shown.len())),
                Span::new(series.tone, shown.iter().map(mark).collect::<String>()),
            ];
            lines.push(frame.line(label, chart, caption));
        }
    }
    lines
}
