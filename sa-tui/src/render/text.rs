//! Documents as text. Nothing is cut to fit: only pictures mind the width.

use std::io::{self, Write};

use super::columns::{Columns, field_spans};
use super::map::{self, Grid};
use super::panels;
use super::spans::{escape_but, safe};
use super::{charts, outline, palette};
use crate::doc::{Block, Doc, Flames, Line, Listing, Span, Table, Tone, units};

const WIDEST_PICTURE: usize = 100;
const PANEL_LINES: usize = 32;
const MAP_LINES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub colour: bool,
    pub columns: usize,
}

impl Style {
    /// For files and pipes.
    pub const PLAIN: Self = Self { colour: false, columns: WIDEST_PICTURE };
}

pub fn write(out: &mut dyn Write, doc: &Doc, style: Style) -> io::Result<()> {
    let mut writer = Writer { out, colour: style.colour, columns: style.columns.min(WIDEST_PICTURE) };
    for (index, block) in doc.blocks.iter().enumerate() {
        if doc.has_gap_before(index) {
            writer.line(&[])?;
        }
        writer.block(block)?;
    }
    Ok(())
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    colour: bool,
    columns: usize,
}

impl Writer<'_> {
    fn block(&mut self, block: &Block) -> io::Result<()> {
        match block {
            Block::Heading(text) => self.line(&[safe(Tone::Heading, text)]),
            Block::Note(note) => self.line(&[safe(note.tone, &note.text)]),
            Block::Fields(fields) => self.lines(field_spans(fields).map(Vec::from)),
            Block::Table(table) => self.table(table),
            Block::Listing(listing) => self.listing(listing),
            Block::Stream(stream) => {
                let mut written = Ok(());
                stream.for_each(|line| {
                    if written.is_ok() {
                        written = self.verbatim(line);
                    }
                });
                written
            }
            Block::SideBySide(sides) => {
                let widths = outline::side_widths(sides);
                let pairs = sides.pairs.iter().map(|pair| outline::side_pair(pair, widths));
                self.lines([outline::side_titles(sides, widths)].into_iter().chain(pairs))
            }
            Block::Map(cells) => {
                let (grid, colour) = (Grid::new(cells, self.columns, MAP_LINES), self.colour);
                self.lines((0..grid.lines()).map(|line| grid.line(cells, line, colour)))?;
                self.lines(map::legend(cells, self.columns, colour))
            }
            Block::Gauges(gauges) => self.lines(charts::gauges(gauges, self.columns, self.colour).concat()),
            Block::Series(series) => self.lines(charts::series(series, self.columns).concat()),
            Block::Panels(all) => self
                .lines(panels::lay_out(all, self.columns, PANEL_LINES, self.colour).into_iter().map(|line| line.spans)),
            Block::Flames(flames) => self.listing(&call_tree(flames)),
        }
    }

    fn table(&mut self, table: &Table) -> io::Result<()> {
        if table.is_empty() && table.hidden() == 0 {
            return self.line(&[safe(Tone::Dim, &table.when_empty)]);
        }
        let mut columns = Columns::new(table);
        table.iter().for_each(|row| columns.measure(&row));
        self.line(&columns.heading())?;
        let mut plain = String::new();
        for row in table.iter() {
            if self.colour {
                self.line(&columns.row(&row))?;
            } else {
                plain.clear();
                columns.write_row(&row, &mut plain);
                writeln!(self.out, "{}", plain.trim_end())?;
            }
        }
        if table.hidden() > 0 {
            let more = units::counted(table.hidden() as u64, "more row", "more rows");
            self.line(&[Span::dim(format!("… and {more} (--top sets how many are shown)"))])?;
        }
        Ok(())
    }

    fn listing(&mut self, listing: &Listing) -> io::Result<()> {
        let open = if listing.branches { outline::open_levels(&listing.lines) } else { Vec::new() };
        for (index, line) in listing.lines.iter().enumerate() {
            if let Some(&open) = open.get(index) {
                self.span(Tone::Dim, &outline::branches(line.depth, open).text)?;
            }
            self.verbatim(line)?;
        }
        Ok(())
    }

    fn verbatim(&mut self, line: &Line) -> io::Result<()> {
        line.spans.iter().try_for_each(|span| self.span(span.tone, &escape_but(&span.text, Some('\t'))))?;
        self.out.write_all(b"\n")
    }

    fn lines(&mut self, lines: impl IntoIterator<Item = Vec<Span>>) -> io::Result<()> {
        lines.into_iter().try_for_each(|line| self.line(&line))
    }

    /// Writes safe spans, less the padding at their end.
    fn line(&mut self, spans: &[Span]) -> io::Result<()> {
        if let Some(last) = spans.iter().rposition(|span| !span.text.trim_end().is_empty()) {
            spans[..last].iter().try_for_each(|span| self.span(span.tone, &span.text))?;
            self.span(spans[last].tone, spans[last].text.trim_end())?;
        }
        self.out.write_all(b"\n")
    }

    fn span(&mut self, tone: Tone, text: &str) -> io::Result<()> {
        if !self.colour || matches!(tone, Tone::Plain | Tone::Thread) || text.is_empty() {
            return self.out.write_all(text.as_bytes());
        }
        if palette::is_bold(tone) {
            write!(self.out, "\x1b[1m")?;
        }
        if let Some(colour) = palette::colour(tone) {
            write!(self.out, "\x1b[38;5;{colour}m")?;
        }
        write!(self.out, "{text}\x1b[0m")
    }
}

fn call_tree(flames: &Flames) -> Listing {
    let total = flames.samples();
    Listing::tree().lines(flames.frames.iter().map(|frame| {
        let share = units::percent(units::ratio(frame.samples, total));
        Line::new(frame.depth).plain(format!("{share} ")).span(frame.tone, &frame.name)
    }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::doc::{Cell, CellMap, Fields, Gauge, Row, Series, SideBySide};

    fn text(doc: &Doc) -> String {
        let mut out = Vec::new();
        write(&mut out, doc, Style { colour: false, columns: 40 }).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn numbers_align_right_and_text_left() {
        let rows =
            [(1500, "漢字"), (2, "b"), (3, "c")].map(|(count, name)| Row::new([name.into(), Cell::count(count)]));
        let mut doc = Doc::new().with(Table::new(["name", "n"]).rows(rows));
        doc.keep_top(2);
        assert_eq!(
            text(&doc),
            "NAME      N\n漢字  1,500\nb         2\n… and 1 more row (--top sets how many are shown)\n"
        );
    }

    #[test]
    fn a_verbatim_listing_keeps_its_tabs_and_spaces() {
        let lines = [Line::new(0).plain("\"main\" "), Line::new(1).plain("\tat A.b(A.java:1)"), Line::new(1)];
        assert_eq!(text(&Doc::new().with(Listing::verbatim().lines(lines))), "\"main\" \n\tat A.b(A.java:1)\n\n");
    }

    #[test]
    fn a_tree_joins_siblings() {
        let lines =
            [(0, "a"), (1, "b"), (2, "c"), (1, "d"), (2, "e")].map(|(depth, name)| Line::new(depth).plain(name));
        assert_eq!(text(&Doc::new().with(Listing::tree().lines(lines))), "a\n├─ b\n│  └─ c\n└─ d\n   └─ e\n");
    }

    #[test]
    fn a_gauge_fills_its_share_of_the_line() {
        let gauge = Gauge::new("heap", 1, 4).caption("1 in 4, 25%.");
        assert_eq!(text(&Doc::new().with(gauge)), "heap  █████···············  1 in 4, 25%.\n");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_block_lets_an_escape_through(name in "[a\u{1b}\u{9b}\r\u{7}]{1,6}") {
            let mut map = CellMap::new();
            let kind = map.kind(&name, 'x', Tone::Good);
            map.push(kind, 0.5, &name, None);
            let mut sides = SideBySide::new(&name, &name);
            sides.push(Some(Line::new(0).plain(&name)), None, true);
            let mut flames = Flames::new();
            flames.push(0, &name, 1, Tone::Plain, None);
            let mut doc = Doc::new()
                .with(Fields::new().field(&name, &name))
                .with(Table::new([&name]).rows([Row::new([Cell::text(&name)])]))
                .with(Table::new([&name]).when_empty(&name))
                .with(Gauge::ratio(&name).part(&name, 1, Tone::Good).caption(&name))
                .with(Series::new(&name, vec![1.0]).caption(&name))
                .with(map)
                .with(sides)
                .with(flames);
            doc.heading(&name).note(Tone::Plain, &name);
            prop_assert!(!text(&doc).contains(|c: char| c.is_control() && c != '\n'));
        }
    }
}
