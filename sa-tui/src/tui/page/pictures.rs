//! The blocks that are drawn whole when a page is laid out: everything but tables and listings.

use std::ops::Range;

use super::filter::Filter;
use crate::doc::{CellMap, Fields, Flames, Gauge, Link, Panel, Series, Span, Tone, units};
use crate::render::charts;
use crate::render::columns::field_spans;
use crate::render::map::{self, Grid};
use crate::render::panels::{GridLine, lay_out};
use crate::render::spans::{blank, elide, line_width, safe, width, wrap};

/// A line that is ready to paint.
#[derive(Clone, Debug, Default)]
pub struct Drawn {
    pub spans: Vec<Span>,
    /// What can be selected on it, from left to right.
    pub spots: Vec<Spot>,
    /// Names the line across refreshes.
    pub key: String,
    pub look: Look,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Look {
    #[default]
    Text,
    /// Text that the cursor does not start on.
    Navigation,
    /// Squares of a map.
    Squares,
    /// Tones colour the background.
    Boxes,
}

#[derive(Clone, Debug, Default)]
pub struct Spot {
    pub columns: Range<usize>,
    /// Shown in the status line.
    pub label: String,
    pub links: Vec<Link>,
    /// The flame graph's frame.
    pub frame: Option<usize>,
}

impl From<Vec<Span>> for Drawn {
    fn from(spans: Vec<Span>) -> Self {
        Self { spans, ..Self::default() }
    }
}

impl Drawn {
    fn selectable(spans: Vec<Span>, key: &str, columns: usize, links: &[Link]) -> Self {
        let spot = Spot { columns: 0..columns, links: links.to_vec(), ..Spot::default() };
        Self { spans, spots: vec![spot], key: key.to_owned(), look: Look::Text }
    }

    /// The spot at column `x`, or the nearest one.
    pub fn spot_at(&self, x: usize) -> Option<usize> {
        let distance = |spot: &Spot| spot.columns.start.saturating_sub(x).max((x + 1).saturating_sub(spot.columns.end));
        (0..self.spots.len()).min_by_key(|&index| distance(&self.spots[index]))
    }
}

pub fn heading(text: &str, columns: usize) -> Drawn {
    let title = safe(Tone::Heading, text);
    let rule = "─".repeat(columns.saturating_sub(width(&title.text) + 1));
    vec![title, blank(1), Span::dim(rule)].into()
}

pub fn note(note: &Span, columns: usize) -> Vec<Drawn> {
    let lines = wrap(&safe(note.tone, &note.text).text, columns);
    lines.into_iter().map(|line| vec![Span::new(note.tone, line)].into()).collect()
}

pub fn related(links: &[Link], columns: usize) -> Vec<Drawn> {
    let mut lines: Vec<Drawn> = Vec::new();
    for link in links {
        let button = [Span::dim("→ "), safe(Tone::Kind(0), &link.label), blank(2)];
        if lines.last().is_none_or(|line| line_width(&line.spans) + line_width(&button[..2]) > columns) {
            lines.push(Drawn { key: link.label.clone(), look: Look::Navigation, ..Drawn::default() });
        }
        let Some(line) = lines.last_mut() else { continue };
        let start = line_width(&line.spans);
        let columns = start..start + line_width(&button[..2]);
        line.spots.push(Spot { columns, links: vec![link.clone()], ..Spot::default() });
        line.spans.extend(button);
    }
    lines
}

pub fn fields(fields: &Fields, filter: &Filter, columns: usize) -> Vec<Drawn> {
    let mut lines = Vec::new();
    for (row, [name, value]) in fields.rows.iter().zip(field_spans(fields)).filter(|(row, _)| filter.keeps_row(row)) {
        let name = elide(name, columns / 2);
        let indent = width(&name.text);
        let mut pieces = wrap(&value.text, columns - indent).into_iter().map(|text| Span::new(value.tone, text));
        let first = [name].into_iter().chain(pieces.next()).collect();
        lines.push(Drawn::selectable(first, &row.identity(), columns, &row.links));
        lines.extend(pieces.map(|piece| Drawn::from(vec![blank(indent), piece])));
    }
    lines
}

/// Only a gauge's label is highlighted, so that its bar keeps its colours.
pub fn gauges(gauges: &[Gauge], columns: usize, colour: bool) -> Vec<Drawn> {
    let mut lines = Vec::new();
    for (gauge, drawn) in gauges.iter().zip(charts::gauges(gauges, columns, colour)) {
        let label = width(&gauge.label).clamp(1, (columns / 2).max(1));
        lines.extend(drawn.into_iter().enumerate().map(|(index, spans)| match index {
            0 if !gauge.links.is_empty() => Drawn::selectable(spans, &gauge.label, label, &gauge.links),
            _ => spans.into(),
        }));
    }
    lines
}

pub fn series(all: &[Series], columns: usize) -> Vec<Drawn> {
    let mut lines = Vec::new();
    for (series, mut drawn) in all.iter().zip(charts::series(all, columns)) {
        let links = Vec::from_iter(series.link.clone().map(Link::from));
        let labelled = drawn.pop_if(|_| !links.is_empty());
        lines.extend(drawn.into_iter().map(Drawn::from));
        lines
            .extend(labelled.map(|spans| Drawn::selectable(spans, &series.label, width(&series.label).max(1), &links)));
    }
    lines
}

pub fn panels(panels: &[Panel], columns: usize, lines: usize, colour: bool) -> Vec<Drawn> {
    let drawn = |(index, line): (usize, GridLine)| Drawn {
        spans: line.spans,
        spots: line.links.into_iter().map(|(columns, links)| Spot { columns, links, ..Spot::default() }).collect(),
        key: format!("panel line {index}"),
        look: Look::Navigation,
    };
    lay_out(panels, columns, lines, colour).into_iter().enumerate().map(drawn).collect()
}

pub fn map(cells: &CellMap, columns: usize, most_lines: usize, colour: bool) -> Vec<Drawn> {
    let grid = Grid::new(cells, columns, most_lines);
    let spot = |square: usize| {
        let cell = &cells.cells[grid.leading_cell(cells, square)?];
        let label = match grid.cells(cells, square).len() - 1 {
            0 => cell.label.clone(),
            others => format!("{} (and {others} more)", cell.label),
        };
        let start = square % grid.across * grid.square_width;
        let links = cell.link.iter().cloned().map(Link::from).collect();
        Some(Spot { columns: start..start + 1, label, links, frame: None })
    };
    let lines = (0..grid.lines()).map(|line| Drawn {
        spans: grid.line(cells, line, colour),
        spots: (line * grid.across..grid.squares.min((line + 1) * grid.across)).filter_map(spot).collect(),
        key: format!("map line {line}"),
        look: Look::Squares,
    });
    lines.chain(map::legend(cells, columns, colour).into_iter().map(Drawn::from)).collect()
}

/// The names from a root down to `frame`.
pub fn flame_path(flames: &Flames, frame: usize) -> Vec<String> {
    let mut path = Vec::new();
    let mut depth = usize::MAX;
    for frame in flames.frames.iter().take(frame + 1).rev() {
        if frame.depth < depth {
            depth = frame.depth;
            path.push(frame.name.clone());
        }
    }
    path.reverse();
    path
}

/// A line to a depth, the roots at the top. The frame at the end of `zoom`, and its callers, span the whole width.
pub fn flames(flames: &Flames, zoom: &[String], filter: &Filter, columns: usize) -> Vec<Drawn> {
    let frames = &flames.frames;
    let mut shown = 0..frames.len();
    let mut zoomed = Vec::new();
    for (depth, name) in zoom.iter().enumerate() {
        let Some(index) = shown.clone().find(|&index| frames[index].depth == depth && frames[index].name == *name)
        else {
            break;
        };
        shown = index + 1..(index + 1..shown.end).find(|&next| frames[next].depth <= depth).unwrap_or(shown.end);
        zoomed.push(index);
    }
    let total = flames.samples();
    let scale = zoomed.last().map_or(total, |&index| frames[index].samples);
    let column = |samples: u64| ((units::ratio(samples, scale) * columns as f64).round() as usize).min(columns);

    let mut lines: Vec<Drawn> = Vec::new();
    let mut place = |index: usize, depth: usize, columns: Range<usize>| {
        let frame = &frames[index];
        while lines.len() <= depth {
            lines.push(Drawn { key: format!("flame level {}", lines.len()), look: Look::Boxes, ..Drawn::default() });
        }
        let line = &mut lines[depth];
        let taken = line.spots.last().map_or(0, |spot| spot.columns.end);
        let columns = columns.start.max(taken)..columns.end;
        let Some(room) = columns.len().checked_sub(1) else { return };
        let name = if room < 3 { String::new() } else { elide(safe(Tone::Method, &frame.name), room).text };
        let tone = match frame.tone {
            _ if !filter.keeps(&frame.name) => Tone::Dim,
            Tone::Plain | Tone::Strong => Tone::Kind(2),
            tone => tone,
        };
        let padding = " ".repeat(room - width(&name).min(room));
        line.spans.extend([blank(columns.start - taken), Span::new(tone, format!("▏{name}{padding}"))]);
        let (share, samples) = (units::percent(units::ratio(frame.samples, total)), frame.samples);
        let label = format!("{share} · {} · {}", units::counted(samples, "sample", "samples"), frame.name);
        let links = frame.link.iter().cloned().map(Link::from).collect();
        line.spots.push(Spot { columns, label, links, frame: Some(index) });
    };
    zoomed.iter().enumerate().for_each(|(depth, &index)| place(index, depth, 0..columns));
    // Where the next frame of each level starts, in samples.
    let mut starts = vec![0u64];
    for index in shown {
        let level = frames[index].depth.saturating_sub(zoomed.len()).min(starts.len() - 1);
        starts.truncate(level + 1);
        let (start, end) = (starts[level], starts[level].saturating_add(frames[index].samples));
        starts[level] = end;
        starts.push(start);
        if column(end) > column(start) {
            place(index, zoomed.len() + level, column(start)..column(end));
        }
    }
    lines
}
