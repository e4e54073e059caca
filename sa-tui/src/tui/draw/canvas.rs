//! Painting toned spans, and noting what can be clicked.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};

use crate::doc::{Span, Tone};
use crate::render::palette;
use crate::render::spans::{fit, line_width};
use crate::tui::app::Hit;

/// Text on a coloured ground is given its colour, so it too is the same on dark and light terminals.
const WHITE: Color = Color::Indexed(231);
const BLACK: Color = Color::Indexed(16);
const SELECTION: Color = Color::Indexed(25);
const SELECTED_BAR: Color = Color::Indexed(75);
const HIGHLIGHT: Color = Color::Indexed(221);

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    colour: bool,
    hits: Vec<(Rect, Hit)>,
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, colour: bool) -> Self {
        Self { buffer, colour, hits: Vec::new() }
    }

    pub fn hit(&mut self, area: Rect, hit: Hit) {
        self.hits.push((area, hit));
    }

    pub fn into_hits(self) -> Vec<(Rect, Hit)> {
        self.hits
    }

    pub fn style(&self, tone: Tone) -> Style {
        let style = if palette::is_bold(tone) { Style::new().bold() } else { Style::new() };
        palette::colour(tone).filter(|_| self.colour).map_or(style, |colour| style.fg(Color::Indexed(colour)))
    }

    /// A tone as the ground under dark text.
    pub fn ground(&self, tone: Tone) -> Style {
        let colour = palette::colour(tone).filter(|_| self.colour);
        colour.map_or(Style::new(), |colour| Style::new().fg(BLACK).bg(Color::Indexed(colour)))
    }

    pub fn selection(&self) -> Style {
        if self.colour { Style::new().fg(WHITE).bg(SELECTION) } else { Style::new().add_modifier(Modifier::REVERSED) }
    }

    pub fn highlight(&self) -> Style {
        if self.colour { Style::new().fg(BLACK).bg(HIGHLIGHT) } else { Style::new().underlined() }
    }

    /// Paints safe spans from the left of `area`, cut to it, and gives the part of it that they cover.
    pub fn line(&mut self, area: Rect, spans: Vec<Span>) -> Rect {
        self.styled_line(area, spans, Self::style)
    }

    pub fn styled_line(&mut self, area: Rect, spans: Vec<Span>, style: fn(&Self, Tone) -> Style) -> Rect {
        let covered = columns(area, 0..line_width(&spans));
        if covered.is_empty() {
            return covered;
        }
        let mut x = area.x;
        for span in fit(spans, covered.width.into()) {
            let style = style(self, span.tone);
            x = self.buffer.set_stringn(x, area.y, &span.text, usize::from(area.right() - x), style).0;
        }
        covered
    }

    /// Paints from the left of `rest`, and takes what was covered from it.
    pub fn put(&mut self, rest: &mut Rect, spans: Vec<Span>) -> Rect {
        let covered = self.line(*rest, spans);
        (rest.x, rest.width) = (rest.x + covered.width, rest.width - covered.width);
        covered
    }

    /// Paints against the right of `rest`, and takes what was covered from it.
    pub fn put_right(&mut self, rest: &mut Rect, spans: Vec<Span>) -> Rect {
        let width = usize::from(rest.width);
        let covered = self.line(columns(*rest, width.saturating_sub(line_width(&spans))..width), spans);
        rest.width -= covered.width;
        covered
    }

    pub fn rule(&mut self, area: Rect) {
        self.line(area, vec![Span::dim("─".repeat(area.width.into()))]);
    }

    pub fn restyle(&mut self, area: Rect, style: Style) {
        self.buffer.set_style(area, style);
    }

    pub fn select(&mut self, area: Rect) {
        self.restyle(area, self.selection());
        // A white bar would look like a hole in the selection on a light terminal.
        for position in area.positions() {
            let Some(cell) = self.buffer.cell_mut(position) else { continue };
            if self.colour && cell.symbol().starts_with(|c: char| ('▁'..='▏').contains(&c)) {
                cell.set_fg(SELECTED_BAR);
            }
        }
    }
}

/// Some columns of the first line of `area`.
pub fn columns(area: Rect, range: Range<usize>) -> Rect {
    let clamp = |column: usize| column.min(area.width.into()) as u16;
    let (start, end) = (clamp(range.start), clamp(range.end));
    Rect::new(area.x + start, area.y, end.saturating_sub(start), area.height.min(1))
}
