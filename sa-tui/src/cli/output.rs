//! Printing an answer in the format that was asked for.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};

use serde_json::Value;

use crate::context::Page;
use crate::doc::{Block, Cell, Doc, Span, Table};
use crate::error::Result;
use crate::render::json::{self, Excerpt, Layout};
use crate::render::text::{self, Style};
use crate::render::{csv, palette};
use crate::request::{Format, Request, contain_panic};
use crate::view::Answer;
use crate::views::clock_time;

const BUFFER: usize = 1 << 16;

pub struct Output {
    out: BufWriter<Box<dyn Write>>,
    is_terminal: bool,
    style: Style,
    layout: Layout,
    /// What tells this answer from others in the same stream: keys in JSON, and leading columns in CSV.
    pub labels: Vec<(&'static str, Value)>,
    /// The same for text.
    pub heading: Option<String>,
    /// The last columns written as CSV, whose header a labelled stream does not repeat.
    csv_header: Option<Vec<String>>,
    has_text: bool,
}

impl Output {
    pub fn stdout() -> Self {
        let stdout = io::stdout();
        let colour = palette::wants_colour(&stdout);
        if !stdout.is_terminal() {
            return Self::new(Box::new(stdout));
        }
        let columns = crossterm::terminal::size().ok().map(|size| size.0.into()).filter(|&columns| columns > 0);
        let style = Style { colour, columns: columns.unwrap_or(Style::PLAIN.columns) };
        Self { is_terminal: true, style, layout: Layout::Indented, ..Self::new(Box::new(stdout)) }
    }

    pub fn file(file: File) -> Self {
        Self::new(Box::new(file))
    }

    fn new(out: Box<dyn Write>) -> Self {
        Self {
            out: BufWriter::with_capacity(BUFFER, out),
            is_terminal: false,
            style: Style::PLAIN,
            layout: Layout::OneLine,
            labels: Vec::new(),
            heading: None,
            csv_header: None,
            has_text: false,
        }
    }

    /// Makes the JSON a stream of lines, even on a terminal.
    pub fn one_line_each(&mut self) {
        self.layout = Layout::OneLine;
    }

    pub fn print(&mut self, request: &Request, answer: &dyn Answer, page: &mut Page) -> Result<()> {
        let options = &request.options;
        contain_panic(|| {
            match options.format() {
                Format::Text => {
                    let mut doc = answer.doc(page);
                    let on_terminal = request.job.terminal_rows().filter(|_| self.is_terminal);
                    doc.keep_top(options.top.or(on_terminal).unwrap_or(usize::MAX));
                    if let Some(time) = answer.recorded_at() {
                        doc.blocks.insert(0, Block::Note(Span::dim(format!("As recorded at {}", clock_time(time)))));
                    }
                    self.print_doc(doc)?;
                }
                Format::Jsonl => {
                    let mut table = answer.table();
                    table.keep_top(options.top.unwrap_or(usize::MAX));
                    json::write_rows(&mut self.out, &self.labels, &table)?;
                }
                Format::Csv => {
                    let mut table = answer.table();
                    table.keep_top(options.top.unwrap_or(usize::MAX));
                    self.print_table(&table)?;
                }
                Format::Json if options.top.is_none() && options.jq.is_none() && self.labels.is_empty() => {
                    answer.write_json(&mut self.out, self.layout)?;
                }
                Format::Json => {
                    let top = options.top.unwrap_or(usize::MAX);
                    let excerpt = Excerpt { report: answer, labels: &self.labels, top };
                    match &options.jq {
                        Some(jq) => jq.write(&mut self.out, &excerpt, self.layout)?,
                        None => json::write(&mut self.out, &excerpt, self.layout)?,
                    }
                }
            }
            Ok(self.out.flush()?)
        })
    }

    pub fn print_doc(&mut self, doc: Doc) -> io::Result<()> {
        let mut headed = Doc::new();
        if let Some(heading) = self.heading.take() {
            if std::mem::replace(&mut self.has_text, true) {
                writeln!(self.out)?;
            }
            headed.heading(heading);
        }
        headed.blocks.extend(doc.blocks);
        text::write(&mut self.out, &headed, self.style)?;
        self.out.flush()
    }

    fn print_table(&mut self, table: &Table) -> io::Result<()> {
        let names = self.labels.iter().map(|label| label.0.to_owned());
        let header: Vec<String> = names.chain(table.columns.iter().map(|column| column.name.clone())).collect();
        let is_new =
            self.csv_header.replace(header.clone()).is_none_or(|last| last != header) || self.labels.is_empty();
        let cell = |value: &Value| value.as_str().map_or_else(|| Cell::text(value), Cell::text);
        let leading: Vec<Cell> = self.labels.iter().map(|label| cell(&label.1)).collect();
        csv::write_part(&mut self.out, is_new.then_some(&header), &leading, table)
    }
}
