//! A comparison as JSON, as a table and as a document.

use std::io::{self, Write};
use std::sync::Arc;

use sa_core::Reading;
use schemars::{JsonSchema, Schema};
use serde::{Serialize, Serializer};
use serde_json::{Map, json};

use super::join::{Change, Joined, JoinedRow};
use super::recipes::Recipe;
use crate::context::Page;
use crate::doc::{Cell, Doc, Fields, Row, Table, Tone, Value, units};
use crate::render::json::{self, Layout};
use crate::render::members::{self, Members, Visit};
use crate::view::{Answer, schema_of};

/// One view of two targets, or of one at two moments.
#[derive(Serialize, JsonSchema)]
struct Diff {
    /// The view that is compared.
    view: String,
    /// What the first side is.
    a: String,
    /// What the second side is.
    b: String,
    /// How many rows there are of each kind, listed or not.
    counts: Counts,
    /// The change of each amount, over all rows.
    totals: Values,
    /// The rows that differ, the greatest growth first; for `threads`, all, with those that have not moved first.
    #[schemars(with = "Vec<DiffRow>")]
    rows: DiffRows,
}

/// Each is made as it is written.
struct DiffRows(Arc<Joined>);

impl Serialize for DiffRows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let columns = || self.0.columns.iter().enumerate();
        serializer.collect_seq(self.0.rows.iter().map(|row| {
            let side = |side: usize| {
                let values = columns().map(|(at, column)| (column.name.clone(), to_json(row.value(side, at))));
                row.sides[side].is_some().then(|| values.collect())
            };
            let amounts = columns().filter(|(_, column)| column.is_amount);
            let delta = amounts.map(|(at, column)| (column.name.clone(), to_json(&row.delta(at)))).collect();
            DiffRow { key: row.key.value.raw(), change: row.change, a: side(0), b: side(1), delta }
        }))
    }
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Counts {
    changed: usize,
    added: usize,
    removed: usize,
    same: usize,
}

#[derive(Serialize, JsonSchema)]
struct DiffRow {
    /// What the row is about: a class, a method, a flag, a thread.
    key: String,
    change: Change,
    /// Its values on the first side, by column; null if it is not there.
    a: Option<Values>,
    /// The same for the second side.
    b: Option<Values>,
    /// Each amount of the second side less that of the first.
    delta: Values,
}

type Values = Map<String, serde_json::Value>;

pub fn schema() -> Schema {
    schema_of::<Diff>()
}

pub struct Comparison {
    view: &'static str,
    labels: [String; 2],
    counts: Counts,
    totals: Vec<(String, Value)>,
    joined: Arc<Joined>,
}

impl Comparison {
    pub fn new(view: &'static str, labels: [String; 2], mut joined: Joined, lists_same: bool) -> Self {
        let count = |change| joined.rows.iter().filter(|row| row.change == change).count();
        let [changed, added, removed, same] =
            [Change::Changed, Change::Added, Change::Removed, Change::Same].map(count);
        let amounts: Vec<usize> = (0..joined.columns.len()).filter(|&at| joined.columns[at].is_amount).collect();
        let has_sum =
            |at: &&usize| !Recipe::of(view).nests || joined.key != "holder" || joined.columns[**at].name != "retained";
        let totals = amounts
            .iter()
            .filter(has_sum)
            .filter_map(|&at| Some((joined.columns[at].name.clone(), total(&joined, at)?)))
            .collect();
        let is_bytes = |at: &&usize| joined.rows.iter().any(|row| matches!(row.delta(**at), Value::BytesChange(_)));
        let leading = amounts.iter().find(is_bytes).or(amounts.first()).copied();
        let growth = |row: &JoinedRow| leading.and_then(|at| row.delta(at).magnitude()).unwrap_or(0.0);
        if Recipe::of(view).seeks_stillness {
            joined.rows.sort_by_key(|row| (row.change != Change::Same, row.change));
        } else {
            joined.rows.retain(|row| lists_same || row.change != Change::Same);
            joined.rows.sort_by(|a, b| growth(b).total_cmp(&growth(a)).then_with(|| a.change.cmp(&b.change)));
        }
        Self { view, labels, counts: Counts { changed, added, removed, same }, totals, joined: joined.into() }
    }

    /// For people, a column that no row has differently is shown once.
    fn table(&self, is_for_people: bool) -> Table {
        let Joined { key, columns, rows } = &*self.joined;
        let mut headings = vec!["diff".to_owned(), key.clone()];
        let is_every_column_needed = Recipe::of(self.view).seeks_stillness;
        let mut optional = Vec::new();
        let mut parts: Vec<(usize, Part)> = Vec::new();
        for (at, column) in columns.iter().enumerate() {
            let differs = rows.iter().any(|row| row.change == Change::Changed && row.value(0, at) != row.value(1, at));
            let shown: &[Part] = match (column.is_amount, differs || !is_for_people) {
                (true, _) => &[Part::Side(0), Part::Side(1), Part::Delta],
                (false, true) => &[Part::Side(0), Part::Side(1)],
                (false, false) => &[Part::Either],
            };
            let is_hidden =
                |part: &Part| is_for_people && Recipe::of(self.view).hidden.contains(&&*part.heading(&column.name));
            for &part in shown.iter().filter(|part| !is_hidden(part)) {
                headings.push(part.heading(&column.name));
                if (column.is_amount && part != Part::Delta)
                    || (at > 0 && !column.is_amount && !differs && !is_every_column_needed)
                {
                    optional.extend(headings.last().cloned());
                }
                parts.push((at, part));
            }
        }
        let (view, joined) = (self.view, Arc::clone(&self.joined));
        let row = move |index: usize| {
            let row = &joined.rows[index];
            let cells = parts.iter().map(|&(at, part)| part.cell(row, at));
            let mut made =
                Row::new([word(view, row.change), row.key.clone()].into_iter().chain(cells)).key(row.key.value.raw());
            made.links.clone_from(&row.links);
            made
        };
        Table::new(headings)
            .optional(optional.iter().map(String::as_str))
            .when_empty("No differences.")
            .lazy_rows(rows.len(), row)
    }

    fn doc(&self) -> Doc {
        let Counts { changed, added, removed, same } = self.counts;
        let counts =
            [(changed, Change::Changed), (removed, Change::Removed), (added, Change::Added), (same, Change::Same)];
        let counts = counts
            .map(|(count, change)| format!("{} {}", units::count(count as u64), word(self.view, change).value.raw()));
        let totals: Vec<String> =
            self.totals.iter().map(|(name, total)| format!("{name} {}", total.display())).collect();
        let fields = Fields::new()
            .field("a", &self.labels[0])
            .field("b", &self.labels[1])
            .field("rows", counts.join(", "))
            .field("in all", (!totals.is_empty()).then(|| totals.join(", ")));
        Doc::new().with(fields).with(self.table(true))
    }

    fn report(&self) -> Diff {
        let [a, b] = self.labels.clone();
        let totals = self.totals.iter().map(|(name, total)| (name.clone(), to_json(total))).collect();
        Diff { view: self.view.to_owned(), a, b, counts: self.counts, totals, rows: DiffRows(Arc::clone(&self.joined)) }
    }
}

fn word(view: &str, change: Change) -> Cell {
    let (word, tone) = match (change, Recipe::of(view).seeks_stillness) {
        (Change::Same, true) => ("not moved", Tone::Warn),
        (Change::Changed, true) => ("moved", Tone::Dim),
        (Change::Same, _) => ("same", Tone::Dim),
        (Change::Changed, _) => ("changed", Tone::Warn),
        (Change::Added, _) => ("only b", Tone::Good),
        (Change::Removed, _) => ("only a", Tone::Keyword),
    };
    Cell::text(word).tone(tone)
}

/// What a column of the comparison shows of a column of the view.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Side(usize),
    Either,
    Delta,
}

impl Part {
    fn heading(self, name: &str) -> String {
        match self {
            Self::Side(side) => format!("{name} {}", ["a", "b"][side]),
            Self::Either => name.to_owned(),
            Self::Delta => format!("{name} +/-"),
        }
    }

    fn cell(self, row: &JoinedRow, at: usize) -> Cell {
        match (self, row.delta(at)) {
            (Self::Side(side), _) if row.value(0, at) == row.value(1, at) => {
                Cell::from(row.value(side, at).clone()).tone(Tone::Dim)
            }
            (Self::Side(side), _) => row.value(side, at).clone().into(),
            (Self::Either, _) => row.value(usize::from(row.sides[0].is_none()), at).clone().into(),
            (Self::Delta, Value::BytesChange(change)) => Cell::bytes_change(change),
            (Self::Delta, Value::CountChange(change)) => Cell::count_change(change),
            (Self::Delta, other) => other.into(),
        }
    }
}

/// The sum of a column's changes, if they are all of one unit.
fn total(Joined { rows, columns, .. }: &Joined, column: usize) -> Option<Value> {
    // Each row of such a column measures something else.
    if columns[column].name == "value" {
        return None;
    }
    rows.iter().map(|row| row.delta(column)).try_fold(Value::Empty, |sum, delta| match (sum, delta) {
        (Value::BytesChange(sum), Value::BytesChange(more)) => sum.checked_add(more).map(Value::BytesChange),
        (Value::CountChange(sum), Value::CountChange(more)) => sum.checked_add(more).map(Value::CountChange),
        (Value::Seconds(sum), Value::Seconds(more)) => Some(Value::Seconds(sum + more)),
        (Value::Number(sum), Value::Number(more)) => Some(Value::Number(sum + more)),
        (Value::Empty, only) | (only, Value::Empty) => Some(only),
        _ => None,
    })
}

fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Empty | Value::Unknown => serde_json::Value::Null,
        Value::Count(whole) | Value::Bytes(whole) => json!(whole),
        Value::Id(whole) | Value::CountChange(whole) | Value::BytesChange(whole) => json!(whole),
        other => other.magnitude().map_or_else(|| json!(other.raw()), |number| json!(number)),
    }
}

fn reading(comparison: &Reading<Comparison>) -> Reading<Diff> {
    Reading::new(comparison.report.report(), comparison.warnings.clone(), comparison.pause_ms)
}

impl Answer for Reading<Comparison> {
    fn report(&self) -> &dyn std::any::Any {
        &self.report
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn pause_ms(&self) -> Option<f64> {
        self.pause_ms
    }

    fn doc(&self, _: &mut Page) -> Doc {
        self.report.doc()
    }

    fn table(&self) -> Table {
        self.report.table(false)
    }

    fn write_json(&self, out: &mut dyn Write, layout: Layout) -> io::Result<()> {
        json::write(out, &reading(self), layout)
    }
}

impl Members for Reading<Comparison> {
    fn visit(&self, visit: Visit<'_>) {
        members::split(&reading(self), visit);
    }
}
