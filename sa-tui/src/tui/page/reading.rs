//! Text taken back out of a page: the selection in full, and names to complete.

use super::Pane;
use crate::doc::{Block, Line, Span, Tone};
use crate::render::columns::cell_span;
use crate::render::spans::{safe, safe_line};

impl Pane {
    /// The selection in full, for what the screen had to cut: names and values.
    pub fn details(&self) -> Vec<(String, Span)> {
        let whole = |line: &Line| {
            Span::plain(safe_line(&line.spans).iter().map(|span| span.text.as_str()).collect::<String>().trim())
        };
        match self.slot().and_then(|slot| Some((slot.origin()?.1, self.content.doc.blocks.get(slot.block())?))) {
            Some((index, Block::Table(table))) => {
                let names = table.columns.iter().map(|column| safe(Tone::Plain, &column.name).text);
                names
                    .zip(table.row(index).cells.iter().map(cell_span))
                    .filter(|(_, value)| !value.text.is_empty())
                    .collect()
            }
            Some((index, Block::Listing(listing))) => vec![(String::new(), whole(&listing.lines[index]))],
            Some((index, Block::SideBySide(sides))) => {
                let lines = ["left", "right"].into_iter().zip(&sides.pairs[index].sides);
                lines.filter_map(|(name, line)| Some((name.to_owned(), whole(line.as_ref()?)))).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The classes and methods named on the page, for completion.
    pub fn names(&self) -> Vec<String> {
        const MOST_LINES: usize = 30_000;
        let mut names = Vec::new();
        let is_name = |tone| matches!(tone, Tone::Class | Tone::Method);
        for (block, index) in self.sheet.slots.iter().filter_map(|slot| slot.origin()).take(MOST_LINES) {
            match &self.content.doc.blocks[block] {
                Block::Table(table) => {
                    names.extend(
                        table.row(index).cells.iter().filter(|cell| is_name(cell.tone)).map(|cell| cell.value.raw()),
                    );
                }
                Block::Listing(listing) => {
                    let spans = listing.lines[index].spans.iter().filter(|span| is_name(span.tone));
                    names.extend(spans.map(|span| span.text.trim().to_owned()));
                }
                _ => {}
            }
        }
        names
    }
}
