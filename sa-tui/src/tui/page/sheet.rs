//! A document laid out as screen lines, under the user's filter, sort and folds.
//!
//! A row of a table or a line of a listing is only an index here, and is formatted when it is painted.

use std::borrow::Cow;
use std::collections::HashMap;

use super::content::{Content, Place, hash};
use super::filter::Filter;
use super::pictures::{self, Drawn};
use crate::doc::{Block, Line, Link, Listing, Span, Table, Value, units};
use crate::render::columns::Columns;
use crate::render::outline;
use crate::render::spans::safe_line;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sort {
    pub column: usize,
    pub descending: bool,
}

/// What the user has done to a page. It outlasts refreshes.
#[derive(Debug, Default)]
pub struct Arrangement {
    pub filter: Filter,
    /// By [`table_key`].
    pub sorts: HashMap<u64, Sort>,
    /// By [`Place::path`].
    pub folds: HashMap<u64, bool>,
    pub fold_all: Option<bool>,
    /// The names from a flame graph's root to the frame that fills the screen.
    pub zoom: Vec<String>,
    /// How far the page is scrolled sideways. Nothing is cut to fit while it is.
    pub left: usize,
}

pub fn table_key(table: &Table) -> u64 {
    hash(table.columns.iter().map(|column| &column.name).collect::<Vec<_>>())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Viewport {
    pub columns: usize,
    pub lines: usize,
    pub colour: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Leaf,
    Open,
    Closed,
}

/// One line of the sheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Drawn { block: usize, index: usize },
    Heading { block: usize },
    Row { block: usize, index: usize },
    Line { block: usize, index: usize, fold: Fold },
    Pair { block: usize, index: usize },
}

#[derive(Default)]
pub struct Sheet {
    pub slots: Vec<Slot>,
    drawn: Vec<Drawn>,
    columns: HashMap<usize, Columns>,
    /// The listings that have something to fold, and so a margin for its marks.
    foldable: Vec<usize>,
    /// The width to cut to.
    room: Option<usize>,
}

impl Sheet {
    pub fn new(content: &Content, arrangement: &Arrangement, viewport: Viewport) -> Self {
        let Viewport { columns, lines, colour } = viewport;
        let (doc, filter) = (&content.doc, &arrangement.filter);
        let mut sheet = Self { room: (arrangement.left == 0).then_some(columns), ..Self::default() };
        sheet.draw(0, pictures::related(&doc.related, columns));
        let mut is_under_heading = false;
        for (block, kind) in doc.blocks.iter().enumerate() {
            if !filter.is_empty()
                && matches!(kind, Block::Map(_) | Block::Gauges(_) | Block::Series(_) | Block::Panels(_))
            {
                continue;
            }
            if !is_under_heading && !sheet.slots.is_empty() && !matches!(kind, Block::Panels(_)) {
                sheet.draw(block, [Drawn::default()]);
            }
            is_under_heading = matches!(kind, Block::Heading(_));
            match kind {
                Block::Heading(text) => sheet.draw(block, [pictures::heading(text, columns)]),
                Block::Note(note) => sheet.draw(block, pictures::note(note, columns)),
                Block::Fields(fields) => sheet.draw(block, pictures::fields(fields, filter, columns)),
                Block::Gauges(gauges) => sheet.draw(block, pictures::gauges(gauges, columns, colour)),
                Block::Series(series) => sheet.draw(block, pictures::series(series, columns)),
                Block::Panels(panels) => sheet
                    .draw(block, pictures::panels(panels, columns, lines.saturating_sub(sheet.slots.len()), colour)),
                Block::Map(map) => sheet.draw(block, pictures::map(map, columns, lines / 3, colour)),
                Block::Flames(flames) => {
                    sheet.draw(block, pictures::flames(flames, &arrangement.zoom, filter, columns))
                }
                Block::Table(_) => sheet.add_table(content, block, arrangement, columns),
                Block::Listing(_) | Block::Stream(_) => sheet.add_listing(content, block, arrangement),
                Block::SideBySide(sides) => {
                    let text =
                        |index: usize| sides.pairs[index].sides.iter().flatten().map(Line::text).collect::<String>();
                    let kept = (0..sides.pairs.len()).filter(|&index| filter.is_empty() || filter.keeps(&text(index)));
                    sheet.slots.push(Slot::Heading { block });
                    sheet.slots.extend(kept.map(|index| Slot::Pair { block, index }));
                }
            }
        }
        sheet
    }

    fn draw(&mut self, block: usize, lines: impl IntoIterator<Item = Drawn>) {
        for line in lines {
            self.slots.push(Slot::Drawn { block, index: self.drawn.len() });
            self.drawn.push(line);
        }
    }

    fn add_table(&mut self, content: &Content, block: usize, arrangement: &Arrangement, room: usize) {
        let Some((table, measured)) = content.table(block) else { return };
        let filter = &arrangement.filter;
        let mut rows: Vec<usize> =
            (0..table.len()).filter(|&index| filter.is_empty() || filter.keeps_row(&table.row(index))).collect();
        if rows.is_empty() {
            let why = if table.is_empty() { &table.when_empty } else { "Nothing matches the filter." };
            return self.draw(block, pictures::note(&Span::dim(why), room));
        }
        let mut columns = measured.clone();
        if let Some(&Sort { column, descending }) = arrangement.sorts.get(&table_key(table)) {
            let value = |index| table.row(index).cells.get(column).map(|cell| cell.value.clone()).unwrap_or_default();
            let mut keyed: Vec<(Value, usize)> = rows.iter().map(|&index| (value(index), index)).collect();
            keyed.sort_by(|(a, _), (b, _)| if descending { b.order(a) } else { a.order(b) });
            rows = keyed.into_iter().map(|(_, index)| index).collect();
            columns.mark(column, if descending { '▼' } else { '▲' });
        }
        self.columns.insert(block, self.room.into_iter().fold(columns, Columns::fit));
        self.slots.push(Slot::Heading { block });
        self.slots.extend(rows.into_iter().map(|index| Slot::Row { block, index }));
        if table.hidden() > 0 {
            let more = units::counted(table.hidden() as u64, "more row", "more rows");
            self.draw(block, pictures::note(&Span::dim(format!("… and {more}")), room));
        }
    }

    /// A filter keeps the lines that match, those that lead to them and those under them.
    fn add_listing(&mut self, content: &Content, block: usize, arrangement: &Arrangement) {
        let Some((Listing { lines, .. }, places)) = content.listing(block) else { return };
        if lines.iter().zip(places).any(|(line, place)| place.descendants > 0 || line.children.is_some()) {
            self.foldable.push(block);
        }
        let marks = if arrangement.filter.is_empty() { Vec::new() } else { arrangement.filter.marks(lines) };
        let (mut index, mut under_match_until) = (0, 0);
        while let (Some(line), Some(place)) = (lines.get(index), places.get(index)) {
            let mark = marks.get(index);
            let next_sibling = index + 1 + place.descendants;
            if mark.is_some_and(|mark| mark.matches) {
                under_match_until = under_match_until.max(next_sibling);
            } else if mark.is_some_and(|mark| !mark.leads_to_match) && index >= under_match_until {
                index = next_sibling;
                continue;
            }
            let chosen = arrangement.folds.get(&place.path).copied();
            let by_filter = mark.filter(|mark| mark.leads_to_match).map(|_| false);
            let fold = match (place.descendants, chosen.or(by_filter).or(arrangement.fold_all).unwrap_or(line.folded)) {
                (0, _) if line.children.is_some() => Fold::Closed,
                (0, _) => Fold::Leaf,
                (_, true) => Fold::Closed,
                (_, false) => Fold::Open,
            };
            self.slots.push(Slot::Line { block, index, fold });
            index = if fold == Fold::Closed { next_sibling } else { index + 1 };
        }
    }

    pub fn drawn(&self, slot: Slot) -> Option<&Drawn> {
        if let Slot::Drawn { index, .. } = slot { self.drawn.get(index) } else { None }
    }

    pub fn columns(&self, block: usize) -> Option<&Columns> {
        self.columns.get(&block)
    }

    pub fn is_selectable(&self, slot: Slot) -> bool {
        !matches!(slot, Slot::Heading { .. }) && self.drawn(slot).is_none_or(|drawn| !drawn.spots.is_empty())
    }

    pub fn spans(&self, content: &Content, slot: Slot) -> Vec<Span> {
        let spans = || match (slot, content.doc.blocks.get(slot.block())) {
            (Slot::Drawn { .. }, _) => Some(self.drawn(slot)?.spans.clone()),
            (Slot::Heading { block }, Some(Block::SideBySide(sides))) => {
                Some(outline::side_titles(sides, content.side_widths(block, self.room)))
            }
            (Slot::Pair { block, index }, Some(Block::SideBySide(sides))) => {
                Some(outline::side_pair(&sides.pairs[index], content.side_widths(block, self.room)))
            }
            (Slot::Heading { block }, _) => Some(self.columns(block)?.heading()),
            (Slot::Row { block, index }, Some(Block::Table(table))) => {
                Some(self.columns(block)?.row(&table.row(index)))
            }
            (Slot::Line { block, index, fold }, _) => {
                let (listing, places) = content.listing(block)?;
                Some(listing_line(listing, index, places[index], self.foldable.contains(&block).then_some(fold)))
            }
            _ => None,
        };
        spans().unwrap_or_default()
    }

    /// The links of a line, or of its spot nearest to column `x`.
    pub fn links<'a>(&'a self, content: &'a Content, slot: Slot, x: usize) -> Cow<'a, [Link]> {
        match (slot, content.doc.blocks.get(slot.block())) {
            (Slot::Row { index, .. }, Some(Block::Table(table))) => table.row(index).links.clone().into(),
            (Slot::Line { index, .. }, Some(Block::Listing(listing))) => (&listing.lines[index].links).into(),
            (Slot::Pair { index, .. }, Some(Block::SideBySide(sides))) => {
                sides.pairs[index].sides.iter().flatten().flat_map(|line| line.links.clone()).collect()
            }
            _ => {
                let spot = self.drawn(slot).and_then(|drawn| drawn.spots.get(drawn.spot_at(x)?));
                spot.map_or(&[][..], |spot| &spot.links).into()
            }
        }
    }

    /// What stays the same about a selectable line when the document is read again.
    pub fn identity(&self, content: &Content, slot: Slot) -> Option<u64> {
        match slot {
            Slot::Heading { .. } => None,
            Slot::Drawn { .. } => {
                self.drawn(slot).filter(|drawn| !drawn.spots.is_empty()).map(|drawn| hash((0, &drawn.key)))
            }
            Slot::Row { block, index } => Some(hash((1, content.table(block)?.0.row(index).identity()))),
            Slot::Line { block, index, .. } => Some(content.listing(block)?.1[index].path),
            Slot::Pair { index, .. } => Some(hash((2, index))),
        }
    }
}

impl Slot {
    pub fn block(self) -> usize {
        match self {
            Self::Drawn { block, .. }
            | Self::Heading { block }
            | Self::Row { block, .. }
            | Self::Line { block, .. }
            | Self::Pair { block, .. } => block,
        }
    }

    /// The place in the document of a row or line, which no arrangement changes.
    pub fn origin(self) -> Option<(usize, usize)> {
        match self {
            Self::Row { block, index } | Self::Line { block, index, .. } | Self::Pair { block, index } => {
                Some((block, index))
            }
            Self::Drawn { .. } | Self::Heading { .. } => None,
        }
    }
}

fn listing_line(listing: &Listing, index: usize, place: Place, fold: Option<Fold>) -> Vec<Span> {
    let line = &listing.lines[index];
    let branches = listing.branches.then(|| outline::branches(line.depth, place.open_levels));
    let mark = fold.map(|fold| match fold {
        Fold::Leaf if listing.branches && line.depth > 0 => Span::plain(""),
        Fold::Leaf => Span::plain("  "),
        Fold::Open => Span::dim("▾ "),
        Fold::Closed => Span::new(crate::doc::Tone::Kind(0), "▸ "),
    });
    let hidden = (fold == Some(Fold::Closed) && place.descendants > 0)
        .then(|| Span::dim(format!("  +{}", units::count(place.descendants as u64))));
    branches.into_iter().chain(mark).chain(safe_line(&line.spans)).chain(hidden).collect()
}
