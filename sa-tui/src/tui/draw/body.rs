//! The page, or what stands in for it until there is one.

use std::time::Duration;

use ratatui::layout::Rect;

use super::canvas::{Canvas, columns};
use super::footer::activity;
use crate::doc::{Span, Tone, units};
use crate::render::spans::{escape, line_width, skip, width, wrap};
use crate::tui::app::App;
use crate::tui::page::{Filter, Look, Pane};

/// Quicker work shows nothing, rather than a flash.
const PATIENCE: Duration = Duration::from_millis(150);
const WIDEST_NOTICE: usize = 72;
const PROGRESS_WIDTH: usize = 40;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    match app.pane() {
        Some(pane) => page(canvas, area, pane),
        None => placeholder(canvas, area, app),
    }
}

fn page(canvas: &mut Canvas, area: Rect, pane: &Pane) {
    let left = pane.left();
    for (line, row) in area.rows().enumerate() {
        let Some(slot) = pane.slot_on(line) else { break };
        let look = pane.sheet.drawn(slot).map_or(Look::Text, |drawn| drawn.look);
        let spans = skip(pane.sheet.spans(&pane.content, slot), left);
        let matches =
            if look == Look::Text && pane.sheet.is_selectable(slot) { find(pane.filter(), &spans) } else { Vec::new() };
        canvas.styled_line(row, spans, if look == Look::Boxes { Canvas::ground } else { Canvas::style });
        if pane.slot() == Some(slot) {
            let spot = pane.spot().filter(|spot| look != Look::Text || spot.columns.len() < row.width.into());
            let selected = spot.map(|spot| {
                columns(row, spot.columns.start.saturating_sub(left)..spot.columns.end.saturating_sub(left))
            });
            match selected {
                Some(square) if look == Look::Squares => canvas.restyle(square, canvas.highlight().reversed()),
                Some(spot) => canvas.select(spot),
                None => canvas.select(Rect { x: row.x - 1, width: row.width + 1, ..row }),
            }
        }
        for range in matches {
            canvas.restyle(columns(row, range), canvas.highlight());
        }
    }
    scrollbar(canvas, Rect { x: area.right(), width: 1, ..area }, pane);
}

/// The columns where the filter's words stand.
fn find(filter: &Filter, spans: &[Span]) -> Vec<std::ops::Range<usize>> {
    let text: String = spans.iter().map(|span| span.text.to_lowercase()).collect();
    let places = filter.wanted().iter().flat_map(|word| text.match_indices(word.as_str()));
    places.map(|(at, word)| width(&text[..at])..width(&text[..at + word.len()])).collect()
}

fn scrollbar(canvas: &mut Canvas, area: Rect, pane: &Pane) {
    let (lines, total) = (usize::from(area.height), pane.sheet.slots.len());
    if total > lines {
        let length = (lines * lines / total).max(1);
        let start = (pane.top * (lines - length)).div_ceil(total - lines);
        for row in area.rows().skip(start).take(length) {
            canvas.line(row, vec![Span::dim("▐")]);
        }
    }
}

fn placeholder(canvas: &mut Canvas, area: Rect, app: &App) {
    let Some(visit) = app.visit() else { return };
    let room = usize::from(area.width).min(WIDEST_NOTICE);
    let paragraph = |tone: Tone, text: &str| -> Vec<Vec<Span>> {
        let lines = text.lines().flat_map(|line| wrap(&escape(line), room));
        lines.map(|line| vec![Span::new(tone, line)]).chain([Vec::new()]).collect()
    };
    let back = if app.tabs.open().stack.len() > 1 { " · Esc goes back" } else { "" };
    let lines = match (&app.running, &visit.problem, visit.unaccepted_cost()) {
        (Some(running), ..) if app.now - running.since < PATIENCE => Vec::new(),
        (Some(running), ..) => {
            let progress = running.budget.progress().filter(|progress| progress.total > 0);
            let bar = progress.map(|progress| {
                let done = (units::ratio(progress.done, progress.total).min(1.0) * PROGRESS_WIDTH as f64) as usize;
                vec![Span::new(Tone::Kind(0), "━".repeat(done)), Span::dim("─".repeat(PROGRESS_WIDTH - done))]
            });
            let notice = running.notice.as_ref().map(|notice| paragraph(Tone::Warn, notice));
            let work = vec![activity(app, running), bar.unwrap_or_default(), Vec::new()];
            [work, notice.unwrap_or_default(), paragraph(Tone::Dim, "Ctrl-C cancels")].concat()
        }
        (None, Some(problem), _) => {
            [paragraph(Tone::Warn, problem), paragraph(Tone::Dim, &format!("r tries again{back}"))].concat()
        }
        (None, None, Some(cost)) => {
            let (title, go) = (visit.command.to_string(), format!("Enter runs it{back}"));
            [paragraph(Tone::Heading, &title), paragraph(Tone::Plain, cost), paragraph(Tone::Strong, &go)].concat()
        }
        (None, None, None) => Vec::new(),
    };
    let above = usize::from(area.height).saturating_sub(lines.len()) / 2;
    for (row, line) in area.rows().skip(above).zip(lines) {
        let indent = usize::from(row.width).saturating_sub(line_width(&line)) / 2;
        canvas.line(columns(row, indent..row.width.into()), line);
    }
}
