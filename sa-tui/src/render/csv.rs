//! Tables as CSV, with plain numbers and no cell that a spreadsheet would run.

use std::io::{self, Write};

use super::spans::escape;
use crate::doc::{Table, Value};

pub fn write(out: &mut dyn Write, table: &Table) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(table.columns.iter().map(|column| inert(&column.name))).map_err(io_error)?;
    for row in table.iter() {
        let field = |index: usize| match row.cells.get(index).map(|cell| &cell.value) {
            Some(Value::Text(text)) => inert(text),
            other => other.map(Value::raw).unwrap_or_default(),
        };
        writer.write_record((0..table.columns.len()).map(field)).map_err(io_error)?;
    }
    writer.flush()
}

/// An apostrophe makes a spreadsheet take what looks like a formula as text.
fn inert(text: &str) -> String {
    let text = escape(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}") } else { text.into_owned() }
}

/// Keeps the kind of an I/O error, by which a closed pipe is known.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::doc::{Cell, Row};

    fn read_back(cells: Vec<Cell>) -> Vec<String> {
        let mut out = Vec::new();
        write(&mut out, &Table::new(vec!["column"; cells.len()]).rows([Row::new(cells)])).unwrap();
        csv::Reader::from_reader(&out[..]).deserialize().next().unwrap().unwrap()
    }

    #[test]
    fn numbers_are_plain_and_formulas_are_text() {
        let cells = vec![Cell::bytes(2048), Cell::count_change(-1500), Cell::bar(0.25), "-1".into(), "=1+1".into()];
        assert_eq!(read_back(cells), ["2048", "-1500", "0.25", "-1", "'=1+1"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_reads_back_as_a_formula(text in "[=+@ \t\r\n\",a(-]{0,8}") {
            let fields = read_back(vec![text.into(), "next".into()]);
            prop_assert!(!fields[0].trim_start().starts_with(['=', '+', '-', '@']));
            prop_assert_eq!(&fields[1], "next");
        }
    }
}
