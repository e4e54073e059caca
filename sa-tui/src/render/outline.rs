//! The layout of trees and of listings set side by side.

use super::spans::{fit, line_width, safe, safe_line};
use crate::doc::{Line, Pair, SideBySide, Span, Tone};

/// Deeper levels are not indented further, but numbered: a linked list would otherwise leave the screen.
const DEEPEST_BRANCH: usize = 32;
/// The columns between two sides.
pub const MARGIN: usize = 3;

/// For each line, a bit per level at which a later sibling is still to come.
pub fn open_levels(lines: &[Line]) -> Vec<u64> {
    let mut levels = vec![0; lines.len()];
    let mut open = 0u64;
    for (line, level) in lines.iter().zip(&mut levels).rev() {
        let bit = 1 << line.depth.min(DEEPEST_BRANCH + 1);
        open &= bit | (bit - 1);
        *level = open;
        open |= bit;
    }
    levels
}

/// The branches that lead to a line at `depth`.
pub fn branches(depth: usize, open: u64) -> Span {
    let drawn = depth.min(DEEPEST_BRANCH);
    let branch = |level: usize| match (level == depth, open >> level & 1 == 1) {
        (true, true) => "├─ ",
        (true, false) => "└─ ",
        (false, true) => "│  ",
        (false, false) => "   ",
    };
    let mut text: String = (1..=drawn).map(branch).collect();
    if depth > drawn {
        text += &format!("[{depth}] ");
    }
    Span::dim(text)
}

/// The width that each side needs to be shown whole.
pub fn side_widths(sides: &SideBySide) -> [usize; 2] {
    [0, 1].map(|side| {
        let lines = sides.pairs.iter().filter_map(|pair| pair.sides[side].as_ref());
        let title = line_width(&[safe(Tone::Plain, &sides.titles[side])]);
        lines.map(|line| line_width(&safe_line(&line.spans))).fold(title, usize::max)
    })
}

pub fn side_titles(sides: &SideBySide, widths: [usize; 2]) -> Vec<Span> {
    join(sides.titles.each_ref().map(|title| vec![safe(Tone::Strong, title)]), Span::dim(" │ "), widths)
}

pub fn side_pair(pair: &Pair, widths: [usize; 2]) -> Vec<Span> {
    let margin = match (&pair.sides, pair.differs) {
        (_, false) => Span::dim(" │ "),
        ([Some(_), None], _) => Span::new(Tone::Bad, " < "),
        ([None, Some(_)], _) => Span::new(Tone::Good, " > "),
        _ => Span::new(Tone::Warn, " ≠ "),
    };
    let spans = |side: &Option<Line>| side.as_ref().map(|line| safe_line(&line.spans)).unwrap_or_default();
    join(pair.sides.each_ref().map(spans), margin, widths)
}

fn join([left, right]: [Vec<Span>; 2], margin: Span, widths: [usize; 2]) -> Vec<Span> {
    [fit(left, widths[0]), vec![margin], fit(right, widths[1])].concat()
}
