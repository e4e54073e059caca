//! Joining two tables by row key.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::doc::{Cell, Link, Table, Value};
use crate::error::Result;
use crate::memory;

/// How a row of the second side stands to that of the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Changed,
    /// Only the second side has it.
    Added,
    /// Only the first side has it.
    Removed,
    Same,
}

pub struct Joined {
    /// The heading of the keys.
    pub key: String,
    pub columns: Vec<JoinedColumn>,
    pub rows: Vec<JoinedRow>,
}

pub struct JoinedColumn {
    pub name: String,
    pub is_amount: bool,
}

pub struct JoinedRow {
    pub key: Cell,
    pub change: Change,
    /// One value to a column, on each side that has the row.
    pub sides: [Option<Vec<Value>>; 2],
    pub links: Vec<Link>,
}

impl JoinedRow {
    pub fn value(&self, side: usize, column: usize) -> &Value {
        self.sides[side].as_ref().map_or(&Value::Empty, |values| &values[column])
    }

    /// The second amount less the first. An absent row counts as zero.
    pub fn delta(&self, column: usize) -> Value {
        let whole = |value: &Value| match value {
            Value::Count(whole) | Value::Bytes(whole) => Some(i128::from(*whole)),
            Value::Empty => Some(0),
            _ => None,
        };
        let (a, b) = (self.value(0, column), self.value(1, column));
        let exact = whole(a).zip(whole(b)).and_then(|(a, b)| i64::try_from(b - a).ok());
        match (a, b, exact) {
            (Value::Empty, Value::Empty, _) => Value::Empty,
            (Value::Bytes(_), _, Some(change)) | (_, Value::Bytes(_), Some(change)) => Value::BytesChange(change),
            (_, _, Some(change)) => Value::CountChange(change),
            _ if [a, b].iter().all(|value| is_amount(value) || **value == Value::Empty) => {
                let change = b.magnitude().unwrap_or(0.0) - a.magnitude().unwrap_or(0.0);
                let is_time = matches!((a, b), (Value::Seconds(_), _) | (_, Value::Seconds(_)));
                if is_time { Value::Seconds(change) } else { Value::Number(change) }
            }
            _ => Value::Empty,
        }
    }
}

fn is_amount(value: &Value) -> bool {
    matches!(value, Value::Count(_) | Value::Bytes(_) | Value::Number(_) | Value::Seconds(_))
}

/// Shares follow from amounts, addresses always differ, and changes are differences already.
fn is_compared(value: &Value) -> bool {
    is_amount(value) || matches!(value, Value::Text(_) | Value::Id(_))
}

/// Rows that share a key, once `normalise` has had it, count as one: amounts add up, and other values are listed.
/// A difference in an `incidental` column alone leaves a row the same.
pub fn join(tables: [&Table; 2], normalise: fn(&str) -> String, incidental: &[&str]) -> Result<Joined> {
    let sample = tables.iter().find(|table| !table.is_empty()).unwrap_or(&tables[0]);
    let position = |table: &Table, name: &str| table.columns.iter().position(|column| column.name == name);
    let any_cell = |name: &str, test: fn(&Value) -> bool| {
        let has_one = |table: &&Table| {
            position(table, name)
                .is_some_and(|at| table.iter().any(|row| row.cells.get(at).is_some_and(|cell| test(&cell.value))))
        };
        tables.iter().any(has_one)
    };
    let names_rows =
        |at: &usize| sample.iter().all(|row| row.cells.get(*at).is_some_and(|cell| cell.value.raw() == row.identity()));
    let key_column = (0..sample.columns.len()).find(names_rows);
    let compared = sample
        .columns
        .iter()
        .enumerate()
        .filter(|(at, column)| Some(*at) != key_column && any_cell(&column.name, is_compared));
    let columns: Vec<JoinedColumn> = compared
        .map(|(_, column)| JoinedColumn { name: column.name.clone(), is_amount: any_cell(&column.name, is_amount) })
        .collect();

    let mut rows: Vec<JoinedRow> = Vec::new();
    let mut by_key: HashMap<String, usize> = HashMap::new();
    for (side, table) in tables.into_iter().enumerate() {
        let positions: Vec<Option<usize>> = columns.iter().map(|column| position(table, &column.name)).collect();
        for row in table.iter() {
            memory::require_room("this comparison", "compare fewer rows, or their totals with `diff histo`")?;
            let index = *by_key.entry(normalise(&row.identity())).or_insert_with_key(|key| {
                let tone = key_column.and_then(|at| row.cells.get(at)).map(|cell| cell.tone).unwrap_or_default();
                // Links lead into the first target.
                let links = if side == 0 { row.links.clone() } else { Vec::new() };
                rows.push(JoinedRow {
                    key: Cell::text(key).tone(tone),
                    change: Change::Same,
                    sides: [None, None],
                    links,
                });
                rows.len() - 1
            });
            let values = rows[index].sides[side].get_or_insert_with(|| vec![Value::Empty; columns.len()]);
            for (value, at) in values.iter_mut().zip(&positions) {
                at.and_then(|at| row.cells.get(at)).into_iter().for_each(|cell| merge(value, &cell.value));
            }
        }
    }
    let decisive: Vec<usize> =
        (0..columns.len()).filter(|&at| !incidental.contains(&columns[at].name.as_str())).collect();
    for row in &mut rows {
        row.change = match &row.sides {
            [Some(a), Some(b)] if decisive.iter().all(|&at| a[at] == b[at]) => Change::Same,
            [Some(_), Some(_)] => Change::Changed,
            [Some(_), None] => Change::Removed,
            [None, _] => Change::Added,
        };
    }
    Ok(Joined { key: key_column.map_or("key".to_owned(), |at| sample.columns[at].name.clone()), columns, rows })
}

fn merge(known: &mut Value, more: &Value) {
    const LONGEST_LIST: usize = 200;
    match (&mut *known, more) {
        (Value::Empty, _) => known.clone_from(more),
        (Value::Count(sum), Value::Count(more)) | (Value::Bytes(sum), Value::Bytes(more)) => {
            *sum = sum.saturating_add(*more)
        }
        (Value::Number(sum), Value::Number(more)) | (Value::Seconds(sum), Value::Seconds(more)) => *sum += more,
        _ => {
            let (listed, more) = (known.raw(), more.raw());
            if !more.is_empty() && listed.len() < LONGEST_LIST && listed.split(", ").all(|item| item != more) {
                let mut items: Vec<&str> = listed.split(", ").chain([more.as_str()]).collect();
                items.sort_unstable();
                *known = Value::Text(items.join(", "));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::doc::Row;

    fn histogram(rows: &[(String, u32)]) -> Table {
        let row = |(name, bytes): &(String, u32)| Row::new([Cell::bytes(*bytes), Cell::share(0.5), Cell::class(name)]);
        Table::new(["bytes", "share", "class"]).rows(rows.iter().map(row))
    }

    #[test]
    fn rows_are_matched_by_key_and_duplicates_add_up() {
        let table =
            |rows: &[(&str, u32)]| histogram(&rows.iter().map(|&(name, n)| (name.to_owned(), n)).collect::<Vec<_>>());
        let (a, b) = (table(&[("A", 8), ("B", 5), ("C", 1)]), table(&[("D", 2), ("B", 5), ("A", 16), ("A", 8)]));
        let joined = join([&a, &b], str::to_owned, &[]).unwrap();
        assert_eq!((joined.key.as_str(), joined.columns.len()), ("class", 1));
        let rows: Vec<_> =
            joined.rows.iter().map(|row| (row.key.value.raw(), row.change, row.delta(0).raw())).collect();
        let expected = [
            ("A", Change::Changed, "16"),
            ("B", Change::Same, "0"),
            ("C", Change::Removed, "-1"),
            ("D", Change::Added, "2"),
        ];
        assert_eq!(rows, expected.map(|(key, change, delta)| (key.to_owned(), change, delta.to_owned())));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_deltas_add_up_to_the_difference_of_the_totals(
            a in prop::collection::vec(("[a-e]", any::<u32>()), 1..12),
            b in prop::collection::vec(("[a-e]", any::<u32>()), 0..12),
        ) {
            let total = |rows: &[(String, u32)]| rows.iter().map(|row| f64::from(row.1)).sum::<f64>();
            let joined = join([&histogram(&a), &histogram(&b)], str::to_owned, &[]).unwrap();
            prop_assert_eq!(joined.rows.iter().filter_map(|row| row.delta(0).magnitude()).sum::<f64>(), total(&b) - total(&a));
        }
    }
}
