//! A map of cells as lines of text.

use std::ops::Range;

use super::spans::{blank, flow, safe};
use crate::doc::{CellMap, Span, Tone, units};

/// How a map's cells fall on the screen's.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// Map cells to a square.
    pub merged: usize,
    /// Squares to a line.
    pub across: usize,
    /// Columns to a square.
    pub square_width: usize,
    pub squares: usize,
}

impl Grid {
    pub fn new(map: &CellMap, columns: usize, most_lines: usize) -> Self {
        let (columns, most_lines) = (columns.max(2), most_lines.max(1));
        let square_width = if map.cells.len() * 2 <= columns * most_lines { 2 } else { 1 };
        let across = columns / square_width;
        let merged = map.cells.len().div_ceil(across * most_lines).max(1);
        Self { merged, across, square_width, squares: map.cells.len().div_ceil(merged) }
    }

    pub fn lines(&self) -> usize {
        self.squares.div_ceil(self.across)
    }

    pub fn cells(&self, map: &CellMap, square: usize) -> Range<usize> {
        square * self.merged..((square + 1) * self.merged).min(map.cells.len())
    }

    /// The cell that stands for a square: the fullest of the kind that fills most of it.
    pub fn leading_cell(&self, map: &CellMap, square: usize) -> Option<usize> {
        let mut fills = vec![0.0; map.legend.len() + 1];
        let slot = |index: usize| map.cells[index].kind.min(map.legend.len());
        self.cells(map, square).for_each(|index| fills[slot(index)] += map.cells[index].fill);
        let weight = |index: &usize| (fills[slot(*index)], map.cells[*index].fill);
        self.cells(map, square).rev().max_by(|a, b| weight(a).partial_cmp(&weight(b)).unwrap_or(a.cmp(b)))
    }

    /// One span to a square. With colour its height shows how full it is; without, its letter shows its kind.
    pub fn line(&self, map: &CellMap, line: usize, colour: bool) -> Vec<Span> {
        let square = |square: usize| {
            let cells = &map.cells[self.cells(map, square)];
            let fill = cells.iter().map(|cell| cell.fill).sum::<f64>() / cells.len() as f64;
            let legend = self.leading_cell(map, square).and_then(|index| map.legend.get(map.cells[index].kind));
            let (letter, tone) = legend.map_or(('?', Tone::Dim), |legend| (legend.letter, legend.tone));
            let mark = match (colour, fill > 0.0) {
                (false, _) => letter,
                (true, false) => '·',
                // Short of a full block, so that the lines stay apart.
                (true, true) => units::LEVELS[((fill * 7.0).ceil() as usize).clamp(1, 7)],
            };
            Span::new(tone, format!("{mark:<0$}", self.square_width))
        };
        (line * self.across..((line + 1) * self.across).min(self.squares)).map(square).collect()
    }
}

pub fn legend(map: &CellMap, columns: usize, colour: bool) -> Vec<Vec<Span>> {
    let entries = map.legend.iter().map(|entry| {
        let swatch = if colour { '●' } else { entry.letter };
        vec![Span::new(entry.tone, swatch), blank(1), safe(Tone::Plain, &entry.name)]
    });
    flow(entries, columns)
}
