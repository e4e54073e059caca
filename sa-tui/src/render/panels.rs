//! Panels in a grid that fills a given size.

use std::ops::Range;

use super::charts;
use super::columns::Columns;
use super::spans::{blank, elide, fit, line_width, safe, skip, width};
use crate::doc::{Link, Panel, Span, Table, Tone};

const NARROWEST_PAIR: usize = 70;
const LOWEST: usize = 3;
/// A lower panel has only a rule, since a box takes a line more.
const BOXED_FROM: usize = 6;

#[derive(Default)]
pub struct GridLine {
    pub spans: Vec<Span>,
    /// Where it leads from which columns.
    pub links: Vec<(Range<usize>, Vec<Link>)>,
}

pub fn lay_out(panels: &[Panel], columns: usize, lines: usize, colour: bool) -> Vec<GridLine> {
    let across = if columns < NARROWEST_PAIR { 1 } else { 2 };
    let (rows, mut grid) = (panels.len().div_ceil(across), Vec::new());
    for (row, neighbours) in panels.chunks(across).enumerate() {
        let (first, height) = (grid.len(), ((lines + rows - 1 - row) / rows).max(LOWEST));
        grid.resize_with(first + height, GridLine::default);
        let is_boxed = lines / rows >= BOXED_FROM;
        let gap = if is_boxed { 1 } else { 3 };
        for (index, panel) in neighbours.iter().enumerate() {
            let (start, end) = (index * (columns + gap) / across, (index + 1) * (columns + gap) / across - gap);
            for (line, part) in grid[first..].iter_mut().zip(framed(panel, end - start, height, is_boxed, colour)) {
                line.spans.push(blank(start.saturating_sub(line_width(&line.spans))));
                line.spans.extend(part.spans);
                line.links.extend(part.links.into_iter().map(|(at, links)| (start + at.start..start + at.end, links)));
            }
        }
    }
    grid
}

fn framed(panel: &Panel, columns: usize, lines: usize, is_boxed: bool, colour: bool) -> Vec<GridLine> {
    let edge = |text: &str| Span::dim(if is_boxed { text } else { "" });
    let (margin, name) = (if is_boxed { 2 } else { 0 }, safe(Tone::Heading, &panel.title));
    let inner = columns.saturating_sub(2 * margin);
    let caption = elide(safe(Tone::Plain, &panel.caption), inner.saturating_sub(width(&name.text) + 3));
    let rule =
        Span::dim(format!(" {} ", "─".repeat(inner.saturating_sub(width(&name.text) + width(&caption.text) + 2))));
    let title = GridLine {
        links: vec![(margin..margin + width(&name.text), vec![panel.link.clone().into()])],
        spans: [vec![edge("╭ ")], fit(vec![name, rule, caption], inner), vec![edge(" ╮")]].concat(),
    };
    let room = lines - 1 - usize::from(is_boxed);
    let content = content(panel, inner, room, colour).into_iter().chain(std::iter::repeat_with(Default::default));
    let body = content.take(room).map(|(spans, links)| GridLine {
        spans: [vec![edge("│ ")], fit(spans, inner), vec![edge(" │")]].concat(),
        links: Vec::from_iter((!links.is_empty()).then_some((margin..margin + inner, links))),
    });
    let bottom = is_boxed
        .then(|| GridLine { spans: vec![edge(&format!("╰{}╯", "─".repeat(inner + 2)))], links: Vec::new() });
    [title].into_iter().chain(body).chain(bottom).collect()
}

/// Each chart has a line before a gauge has a legend, and rows take up to half.
fn content(panel: &Panel, columns: usize, lines: usize, colour: bool) -> Vec<(Vec<Span>, Vec<Link>)> {
    let gauges = charts::gauges(&panel.gauges, columns, colour);
    let charts = &panel.charts[..panel.charts.len().min(lines.saturating_sub(gauges.len()))];
    let mut spare = lines.saturating_sub(gauges.len() + charts.len());
    let mut below = Vec::new();
    for mut gauge in gauges {
        gauge.truncate(1 + spare);
        spare -= gauge.len() - 1;
        below.extend(gauge.into_iter().map(|spans| (spans, Vec::new())));
    }
    let rows =
        &panel.rows[..panel.rows.len().min(if charts.is_empty() { spare } else { spare.min(lines.div_ceil(2)) })];
    let mut widths = Columns::new(&Table::new(vec![""; rows.first().map_or(0, |row| row.cells.len())]));
    rows.iter().for_each(|row| widths.measure(row));
    let widths = widths.fit(columns);
    below.extend(rows.iter().map(|row| (widths.row(row), row.links.clone())));

    let (room, mut above) = (lines.saturating_sub(below.len()), Vec::new());
    for (index, series) in charts.iter().enumerate() {
        let mut plot = charts::plot(series, columns, (room + charts.len() - 1 - index) / charts.len());
        // The label covers the corner of the oldest and highest values.
        let label =
            [safe(Tone::Dim, &format!("{} ", series.label)), safe(Tone::Plain, &format!("{} ", series.caption))];
        if let Some(top) = plot.first_mut().filter(|_| !series.label.is_empty()) {
            *top = [label.to_vec(), skip(std::mem::take(top), line_width(&label))].concat();
        }
        above.extend(plot.into_iter().map(|spans| (spans, Vec::new())));
    }
    above.into_iter().chain(below).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::doc::{Cell, Gauge, Row, Series};

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn eight_panels_fill_any_screen_exactly(columns in 70..260usize, lines in 12..70usize, text in "[a漢\u{1b}]{0,90}") {
            let mut panel = Panel::new("Title", text.clone(), "info");
            panel.charts = vec![Series::new(&text, vec![1.0, f64::NAN, 3.0]); 2];
            panel.gauges.push(Gauge::ratio(&text).part(&text, 1, Tone::Good));
            panel.rows = vec![Row::new([Cell::share(0.5), Cell::thread(&text)]); 9];
            let grid = lay_out(&vec![panel; 8], columns, lines, true);
            prop_assert_eq!(Vec::from_iter(grid.iter().map(|line| line_width(&line.spans))), vec![columns; lines]);
        }
    }

    #[test]
    fn the_time_before_the_first_value_is_blank() {
        assert_eq!(charts::plot(&Series::new("", vec![0.0, 1.0]), 5, 1)[0][0].text, "   ▁▆");
    }
}
