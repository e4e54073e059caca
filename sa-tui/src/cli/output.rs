//! Printing an answer in the format that was asked for.

use std::io::{self, BufWriter, IsTerminal, Write};

use crate::context::Page;
use crate::error::Result;
use crate::render::json::{self, Layout};
use crate::render::text::{self, Style};
use crate::render::{csv, palette};
use crate::request::{Format, Request, contain_panic};
use crate::view::Answer;

const BUFFER: usize = 1 << 16;

pub struct Output {
    out: BufWriter<Box<dyn Write>>,
    is_terminal: bool,
    style: Style,
    layout: Layout,
}

impl Output {
    pub fn stdout() -> Self {
        let stdout = io::stdout();
        let (is_terminal, colour) = (stdout.is_terminal(), palette::wants_colour(&stdout));
        let size = is_terminal.then(crossterm::terminal::size).and_then(io::Result::ok).filter(|size| size.0 > 0);
        Self {
            out: BufWriter::with_capacity(BUFFER, Box::new(stdout)),
            is_terminal,
            style: size.map_or(Style::PLAIN, |(columns, _)| Style { colour, columns: columns.into() }),
            layout: if is_terminal { Layout::Indented } else { Layout::OneLine },
        }
    }

    /// Makes the JSON a stream of lines, even on a terminal.
    pub fn one_line_each(&mut self) {
        self.layout = Layout::OneLine;
    }

    pub fn print(&mut self, request: &Request, answer: &dyn Answer, page: &mut Page) -> Result<()> {
        let top = request.options.top;
        contain_panic(|| {
            match (request.options.format.unwrap_or(Format::Text), top) {
                (Format::Text, _) => {
                    let mut doc = answer.doc(page);
                    doc.keep_top(
                        top.or(request.job.terminal_rows().filter(|_| self.is_terminal)).unwrap_or(usize::MAX),
                    );
                    text::write(&mut self.out, &doc, self.style)?;
                }
                (Format::Csv, _) => {
                    let mut table = answer.table();
                    table.keep_top(top.unwrap_or(usize::MAX));
                    csv::write(&mut self.out, &table)?;
                }
                (Format::Json, None) => answer.write_json(&mut self.out, self.layout)?,
                (Format::Json, Some(top)) => {
                    let mut report = answer.to_json().map_err(io::Error::from)?;
                    json::keep_top(&mut report, top);
                    json::write(&mut self.out, &report, self.layout)?;
                }
            }
            Ok(self.out.flush()?)
        })
    }
}
