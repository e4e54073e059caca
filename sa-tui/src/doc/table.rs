//! Tables and lists of named values.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Cell, Command, Link, Linked, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: String,
    /// Dropped first where the screen is too narrow.
    pub optional: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub cells: Vec<Cell>,
    pub links: Vec<Link>,
    /// What it stands for and does not show. A filter finds it by that too.
    pub unshown: String,
    key: Option<String>,
}

impl Row {
    pub fn new(cells: impl IntoIterator<Item = Cell>) -> Self {
        Self { cells: cells.into_iter().collect(), ..Self::default() }
    }

    /// Names the row in a way that holds across refreshes and across JVMs. The selection follows it, and diffs join
    /// on it. By default it is the row's first text cell.
    pub fn key(self, key: impl ToString) -> Self {
        Self { key: Some(key.to_string()), ..self }
    }

    pub(crate) fn identity(&self) -> String {
        let is_text = |cell: &&Cell| matches!(cell.value, Value::Text(_));
        let naming = || self.cells.iter().find(is_text).or(self.cells.first()).map(|cell| cell.value.raw());
        self.key.clone().or_else(naming).unwrap_or_default()
    }
}

impl Linked for Row {
    fn links_mut(&mut self) -> &mut Vec<Link> {
        &mut self.links
    }
}

#[derive(Clone)]
enum Rows {
    Stored(Vec<Row>),
    OnDemand { len: usize, make: Arc<dyn Fn(usize) -> Row + Send + Sync> },
}

#[derive(Clone)]
pub struct Table {
    pub columns: Vec<Column>,
    /// Shown in place of a table with no rows.
    pub when_empty: String,
    rows: Rows,
    limit: usize,
}

impl Table {
    /// Column names are lower case, and head the CSV as they are.
    pub fn new(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            columns: columns.into_iter().map(|name| Column { name: name.into(), optional: false }).collect(),
            when_empty: "None.".to_owned(),
            rows: Rows::Stored(Vec::new()),
            limit: usize::MAX,
        }
    }

    pub fn rows(self, rows: impl IntoIterator<Item = Row>) -> Self {
        Self { rows: Rows::Stored(rows.into_iter().collect()), ..self }
    }

    /// Makes rows only when they are needed, for tables that may pass 100,000 of them.
    pub fn lazy_rows(self, len: usize, make: impl Fn(usize) -> Row + Send + Sync + 'static) -> Self {
        Self { rows: Rows::OnDemand { len, make: Arc::new(make) }, ..self }
    }

    /// Lets the TUI drop these columns, the rightmost first, where the screen is too narrow.
    pub fn optional<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        for name in names {
            self.columns.iter_mut().filter(|column| column.name == name).for_each(|column| column.optional = true);
        }
        self
    }

    pub fn when_empty(self, text: impl Into<String>) -> Self {
        Self { when_empty: text.into(), ..self }
    }

    pub fn len(&self) -> usize {
        self.full_len().min(self.limit)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn row(&self, index: usize) -> Cow<'_, Row> {
        match &self.rows {
            Rows::Stored(rows) => Cow::Borrowed(&rows[index]),
            Rows::OnDemand { make, .. } => Cow::Owned(make(index)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Cow<'_, Row>> {
        (0..self.len()).map(|index| self.row(index))
    }

    pub(crate) fn keep_top(&mut self, top: usize) {
        self.limit = top;
    }

    /// How many rows `keep_top` hides.
    pub(crate) fn hidden(&self) -> usize {
        self.full_len() - self.len()
    }

    /// Appends the rows of `next` if its columns are the same.
    pub(crate) fn followed_by(self, next: Self) -> Self {
        if self.columns != next.columns {
            return self;
        }
        let rows: Vec<Row> = self.iter().chain(next.iter()).map(Cow::into_owned).collect();
        self.rows(rows)
    }

    fn full_len(&self) -> usize {
        match &self.rows {
            Rows::Stored(rows) => rows.len(),
            Rows::OnDemand { len, .. } => *len,
        }
    }
}

/// Named values, one to a line. A field whose value is empty is left out.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    /// Two cells each: the name and the value.
    pub rows: Vec<Row>,
}

impl Fields {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn field(self, name: impl ToString, value: impl Into<Cell>) -> Self {
        self.linked(name, value, None)
    }

    pub fn linked(mut self, name: impl ToString, value: impl Into<Cell>, link: impl Into<Option<Command>>) -> Self {
        let value = value.into();
        if value.value != Value::Empty {
            self.rows.push(link.into().into_iter().fold(Row::new([Cell::dim(name), value]), Row::link));
        }
        self
    }
}
