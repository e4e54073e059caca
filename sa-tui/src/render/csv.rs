//! Tables as CSV, with plain numbers and no cell that a spreadsheet would run.

use std::io::{self, Write};

use super::spans::escape;
use crate::doc::{Cell, Table, Value};

pub fn write(out: &mut dyn Write, table: &Table) -> io::Result<()> {
    write_part(out, Some(&table.columns.iter().map(|column| column.name.clone()).collect()), &[], table)
}

/// Writes a table as one of several in a stream: each of its rows starts with the cells of `leading`.
pub fn write_part(
    out: &mut dyn Write,
    header: Option<&Vec<String>>,
    leading: &[Cell],
    table: &Table,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    if let Some(header) = header {
        writer.write_record(header.iter().map(|name| inert(name))).map_err(io_error)?;
    }
    let field = |cell: Option<&Cell>| match cell.map(|cell| &cell.value) {
        Some(Value::Text(text)) => inert(text),
        other => other.map(Value::raw).unwrap_or_default(),
    };
    for row in table.iter() {
        let cells = leading.iter().map(Some).chain((0..table.columns.len()).map(|index| row.cells.get(index)));
        writer.write_record(cells.map(field)).map_err(io_error)?;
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
    use crate::doc::Row;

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
