//! The document model: what a view shows, with no word on how.
//!
//! A [`Doc`] is a list of blocks. Text, CSV and the TUI are written once per kind of block. Any string may come from
//! the target: renderers escape it, so views never do.

mod cell;
mod chart;
mod listing;
mod span;
mod table;
pub mod units;

pub use cell::{Cell, Value};
pub use chart::{CellMap, Flame, Flames, Gauge, Legend, MapCell, Panel, Part, Series};
pub use listing::{Line, LineSink, Listing, Pair, SideBySide, Stream};
pub use span::{Span, Tone};
pub use table::{Column, Fields, Row, Table};

pub use crate::command::Command;

/// A named way to another page.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub label: String,
    pub command: Command,
}

impl Link {
    pub fn new(label: impl Into<String>, command: Command) -> Self {
        Self { label: label.into(), command }
    }
}

impl From<Command> for Link {
    fn from(command: Command) -> Self {
        Self { label: command.view().to_owned(), command }
    }
}

/// A row or a line, which can lead to other pages. Enter follows its first link, and a menu offers all.
pub trait Linked: Sized {
    fn links_mut(&mut self) -> &mut Vec<Link>;

    fn link(mut self, command: Command) -> Self {
        self.links_mut().push(command.into());
        self
    }

    fn link_as(mut self, label: impl Into<String>, command: Command) -> Self {
        self.links_mut().push(Link::new(label, command));
        self
    }
}

#[derive(Clone)]
pub enum Block {
    Heading(String),
    /// A sentence, wrapped to the screen.
    Note(Span),
    Fields(Fields),
    Table(Table),
    Listing(Listing),
    Stream(Stream),
    SideBySide(SideBySide),
    Map(CellMap),
    Gauges(Vec<Gauge>),
    Series(Vec<Series>),
    Flames(Flames),
    Panels(Vec<Panel>),
}

/// Blocks from top to bottom. Renderers put a blank line between them, except after a heading.
#[derive(Clone, Default)]
pub struct Doc {
    pub blocks: Vec<Block>,
    /// Pages about the same subject. The TUI offers them above the document.
    pub related: Vec<Link>,
}

impl Doc {
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a block. Consecutive gauges join one block, so that they line up, and so do series.
    pub fn push(&mut self, block: impl Into<Block>) -> &mut Self {
        match (self.blocks.last_mut(), block.into()) {
            (Some(Block::Gauges(gauges)), Block::Gauges(more)) => gauges.extend(more),
            (Some(Block::Series(series)), Block::Series(more)) => series.extend(more),
            (_, block) => self.blocks.push(block),
        }
        self
    }

    pub fn with(mut self, block: impl Into<Block>) -> Self {
        self.push(block);
        self
    }

    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Heading(text.into()))
    }

    pub fn note(&mut self, tone: Tone, text: impl Into<String>) -> &mut Self {
        self.push(Block::Note(Span::new(tone, text)))
    }

    pub fn relate(&mut self, label: impl Into<String>, command: Command) -> &mut Self {
        self.related.push(Link::new(label, command));
        self
    }

    /// Whether a blank line goes above the block at `index`.
    pub(crate) fn has_gap_before(&self, index: usize) -> bool {
        index > 0 && !matches!(self.blocks[index - 1], Block::Heading(_))
    }

    /// Keeps the first `top` rows of every table.
    pub(crate) fn keep_top(&mut self, top: usize) {
        for block in &mut self.blocks {
            if let Block::Table(table) = block {
                table.keep_top(top);
            }
        }
    }

    /// The rows that stand for the document in CSV and in diffs: those of its first table and of any other with the
    /// same columns; failing that its fields; failing that its lines.
    pub(crate) fn into_table(self) -> Table {
        let (mut tables, mut fields, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        for block in self.blocks {
            match block {
                Block::Table(table) => tables.push(table),
                Block::Fields(more) => fields.extend(more.rows),
                Block::Listing(listing) => lines.extend(listing.lines),
                Block::Stream(stream) => lines.extend(stream.to_listing().lines),
                _ => {}
            }
        }
        match tables.into_iter().reduce(Table::followed_by) {
            Some(table) => table,
            None if lines.is_empty() => Table::new(["name", "value"]).rows(fields),
            None => Table::new(["depth", "text"])
                .rows(lines.iter().map(|line| Row::new([Cell::id(line.depth), Cell::text(line.text().trim())]))),
        }
    }
}

macro_rules! into_block {
    ($($kind:ident($block:ident) => $made:expr;)*) => {$(
        impl From<$kind> for Block {
            fn from($block: $kind) -> Self {
                $made
            }
        }
    )*};
}

into_block! {
    Fields(fields) => Block::Fields(fields);
    Table(table) => Block::Table(table);
    Listing(listing) => Block::Listing(listing);
    Stream(stream) => Block::Stream(stream);
    SideBySide(sides) => Block::SideBySide(sides);
    CellMap(map) => Block::Map(map);
    Gauge(gauge) => Block::Gauges(vec![gauge]);
    Series(series) => Block::Series(vec![series]);
    Flames(flames) => Block::Flames(flames);
}
