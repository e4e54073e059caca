//! Boxes over the page: the keys, a menu of links, a text, and completions.

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use super::canvas::Canvas;
use crate::doc::{Link, Span, Tone};
use crate::render::spans::{blank, escape, fit, line_width, safe, width, wrap};
use crate::tui::app::{App, Hit, Overlay};
use crate::tui::keys::BINDINGS;

const WIDEST_TEXT: usize = 110;
const MOST_CANDIDATES: usize = 10;
/// The columns that a box's border and padding take.
const FRAME: usize = 4;

/// Gives how far the overlay is scrolled, within its bounds.
pub fn draw(canvas: &mut Canvas, screen: Rect, app: &App) -> usize {
    let room = usize::from(screen.width).saturating_sub(FRAME + 2).min(WIDEST_TEXT);
    let (title, lines, chosen) = match &app.overlay {
        None => return 0,
        Some(Overlay::Help) => ("Keys", help(app, room), None),
        Some(Overlay::Links { links, chosen }) => ("Go to", menu(links), Some(*chosen)),
        Some(Overlay::Text { title, entries }) => (title.as_str(), text(entries, room), None),
    };
    let widest = lines.iter().map(|line| line_width(line)).fold(width(title) + 2, usize::max).min(room);
    let shown = lines.len().min(usize::from(screen.height) - 4);
    let (columns, rows) = ((widest + FRAME) as u16, shown as u16 + 2);
    let area = Rect::new((screen.width - columns) / 2, (screen.height - rows) / 2, columns, rows);
    let top = chosen.map_or(app.overlay_top, |chosen| (chosen + 1).saturating_sub(shown)).min(lines.len() - shown);
    canvas.restyle(screen, Style::reset().patch(canvas.style(Tone::Dim)));
    let more = if top + shown < lines.len() { "↓ more" } else { "" };
    for (index, row) in framed(canvas, area, [title, more], lines, top, chosen) {
        canvas.hit(row, Hit::Link(index));
    }
    top
}

/// The completions of the command being typed, at the foot of the page.
pub fn candidates(canvas: &mut Canvas, body: Rect, app: &App) {
    let Some(prompt) = app.prompt.as_ref().filter(|prompt| !prompt.candidates.is_empty()) else { return };
    let widest = prompt.candidates.iter().map(|candidate| width(&escape(&candidate.word))).max().unwrap_or(0);
    let lines: Vec<Vec<Span>> = (prompt.candidates.iter())
        .map(|candidate| {
            [fit(vec![safe(Tone::Strong, &candidate.word)], widest + 2), vec![safe(Tone::Dim, &candidate.help)]]
                .concat()
        })
        .collect();
    let shown = lines.len().min(MOST_CANDIDATES).min(usize::from(body.height).saturating_sub(1));
    let columns = lines.iter().map(|line| line_width(line) + FRAME).max().unwrap_or(0).min(body.width.into());
    let area = Rect::new(body.x, body.bottom() - shown as u16 - 1, columns as u16, shown as u16 + 2);
    let top = prompt.chosen.map_or(0, |chosen| (chosen + 1).saturating_sub(shown));
    let more = if top + shown < lines.len() { format!("{} more", lines.len() - top - shown) } else { String::new() };
    framed(canvas, area, ["", &more], lines, top, prompt.chosen);
}

/// Draws a box with a title above and a note below, and gives where each of its lines in sight is.
fn framed(
    canvas: &mut Canvas,
    area: Rect,
    [title, note]: [&str; 2],
    lines: Vec<Vec<Span>>,
    top: usize,
    chosen: Option<usize>,
) -> Vec<(usize, Rect)> {
    Clear.render(area, canvas.buffer);
    let border = Block::bordered().border_type(BorderType::Rounded).border_style(canvas.style(Tone::Kind(0)));
    border.render(area, canvas.buffer);
    let edges = area.inner(Margin::new(1, 0));
    let label = |tone, text: &str| if text.is_empty() { Vec::new() } else { vec![safe(tone, &format!(" {text} "))] };
    canvas.line(edges, label(Tone::Heading, title));
    canvas.put_right(&mut Rect { y: edges.bottom().saturating_sub(1), height: 1, ..edges }, label(Tone::Dim, note));
    let mut places = Vec::new();
    for (row, (index, line)) in area.inner(Margin::new(1, 1)).rows().zip(lines.into_iter().enumerate().skip(top)) {
        canvas.line(row.inner(Margin::new(1, 0)), line);
        if chosen == Some(index) {
            canvas.select(row);
        }
        places.push((index, row));
    }
    places
}

fn help(app: &App, room: usize) -> Vec<Vec<Span>> {
    const KEYS: usize = 11;
    const ENTRY: usize = 37;
    let entry = |index: usize| match BINDINGS.get(index) {
        Some(binding) => {
            let keys = fit(vec![Span::new(Tone::Heading, binding.shown)], KEYS);
            fit([keys, vec![Span::plain(binding.help)]].concat(), ENTRY)
        }
        None => Vec::new(),
    };
    let columns = (room / ENTRY).clamp(1, 2);
    let rows = BINDINGS.len().div_ceil(columns);
    let mut lines: Vec<Vec<Span>> =
        (0..rows).map(|row| (0..columns).flat_map(|column| entry(column * rows + row)).collect()).collect();
    let mouse = "Click to select, again to open; a heading sorts. Shift-drag selects text.";
    let mut notes = vec![(String::new(), Span::plain("")), (String::new(), Span::dim(mouse))];
    if let Some(visit) = app.visit() {
        let pid = app.targets.first().and_then(|target| target.pid()).map(|pid| pid.to_string());
        let target =
            app.identity.as_ref().and_then(|info| info.file.clone()).or(pid).filter(|_| visit.request.needs_target);
        notes.push(("This page is".to_owned(), Span::new(Tone::Strong, visit.command.in_a_shell(target.as_deref()))));
    }
    lines.extend(notes.chunks(1).flat_map(|note| text(note, (columns * ENTRY).min(room))));
    lines
}

fn menu(links: &[Link]) -> Vec<Vec<Span>> {
    let widest = links.iter().map(|link| width(&escape(&link.label))).max().unwrap_or(0);
    let line = |(index, link): (usize, &Link)| {
        let key = Span::new(Tone::Heading, if index < 9 { format!("{} ", index + 1) } else { "  ".to_owned() });
        [
            vec![key],
            fit(vec![safe(Tone::Plain, &link.label)], widest + 2),
            vec![safe(Tone::Dim, &link.command.to_string())],
        ]
        .concat()
    };
    links.iter().enumerate().map(line).collect()
}

/// Values wrapped beside their names.
fn text(entries: &[(String, Span)], room: usize) -> Vec<Vec<Span>> {
    let indent =
        entries.iter().filter(|(name, _)| !name.is_empty()).map(|(name, _)| width(name) + 2).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (name, value) in entries {
        for (index, piece) in wrap(&escape(&value.text), room.saturating_sub(indent)).into_iter().enumerate() {
            let name = if index == 0 { fit(vec![Span::dim(name)], indent) } else { vec![blank(indent)] };
            lines.push([name, vec![Span::new(value.tone, piece)]].concat());
        }
    }
    lines
}
