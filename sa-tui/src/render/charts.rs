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
        [
            label,
            vec![blank(self.label.min(2))],
            chart,
            vec![blank(if caption.is_empty() { 0 } else { 2 }), safe(Tone::Plain, caption)],
        ]
        .concat()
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

/// The values of each column, and the column of the cursor. Where values share one, it shows the greatest.
fn shown_values(series: &Series, width: usize) -> (Vec<f64>, Option<usize>) {
    let (values, count) = (&series.values, series.values.len());
    if !series.is_whole || values.is_empty() {
        let before = std::iter::repeat_n(f64::NAN, width.saturating_sub(count));
        let cursor = series.cursor.and_then(|cursor| (cursor + width).checked_sub(count));
        return (before.chain(values[count.saturating_sub(width)..].iter().copied()).collect(), cursor);
    }
    let column = |column: usize| {
        let first = column * count / width;
        values[first..((column + 1) * count / width).max(first + 1)].iter().copied().fold(f64::NAN, f64::max)
    };
    ((0..width).map(column).collect(), series.cursor.map(|cursor| (((cursor + 1) * width).saturating_sub(1)) / count))
}

/// The chart alone, from its top line down.
pub fn plot(series: &Series, width: usize, height: usize) -> Vec<Vec<Span>> {
    let (shown, cursor) = shown_values(series, width);
    let peak = shown.iter().copied().chain(series.top).fold(f64::MIN_POSITIVE, f64::max);
    let line = |level: usize| {
        let mark = |value: &f64| {
            // Short of the top, so that charts stay apart.
            let eighths = ((value / peak * (height * 8 - 2) as f64).ceil() as usize).max(1);
            if value.is_nan() { ' ' } else { units::LEVELS[eighths.saturating_sub(level * 8).min(8)] }
        };
        let run = |values: &[f64]| Span::new(series.tone, values.iter().map(mark).collect::<String>());
        match cursor.filter(|cursor| *cursor < shown.len()) {
            Some(cursor) => vec![run(&shown[..cursor]), Span::new(Tone::Strong, "┃"), run(&shown[cursor + 1..])],
            None => vec![run(&shown)],
        }
    };
    (0..height).rev().map(line).collect()
}

/// The lines of each series. Its last has its label.
pub fn series(all: &[Series], columns: usize) -> Vec<Vec<Vec<Span>>> {
    let frame = Frame::new(all.iter().map(|series| (&series.label, &series.caption)), columns);
    let lines = |series: &Series| {
        let line = |(chart, below)| match below {
            0 => frame.line(&series.label, chart, &series.caption),
            _ => frame.line("", chart, ""),
        };
        plot(series, frame.chart, series.height).into_iter().zip((0..series.height).rev()).map(line).collect()
    };
    all.iter().map(lines).collect()
}
