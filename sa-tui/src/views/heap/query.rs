//! `query`: SQL over objects.

use sa_core::report::{FieldValue, QueryResult};

use super::{ScopeArgs, WALK_COST, note_limit, object_links};
use crate::views::prelude::*;

pub struct Query;

#[derive(clap::Args)]
#[command(after_help = TABLES)]
pub struct Args {
    /// One SELECT, in SQLite's dialect
    sql: String,
    #[command(flatten)]
    scope: ScopeArgs,
}

const TABLES: &str = "A class's name in double quotes or in brackets is a table of its instances, with those of its subtypes.
Its columns are the fields, and _address, _class, _shallow, _retained and _value.
field(object, 'a.b') follows references, size(object) counts a collection, and entries(object) is a table of key and value.

  select user, count(*), sum(_retained) from \"shop.Session\" group by 1 order by 3 desc";

impl View for Query {
    const NAME: &str = "query";
    const ABOUT: &str = "Answer a question about objects in SQL";
    const TERMINAL_ROWS: Option<usize> = Some(100);
    type Args = Args;
    type Report = QueryResult;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<QueryResult>> {
        Ok(cx.jvm()?.query(&args.sql, &args.scope.options(cx.page), cx.budget)?)
    }

    fn cost(_: &Args) -> Option<&'static str> {
        Some(WALK_COST)
    }

    fn table(report: &Arc<QueryResult>, _: &Args) -> Option<Table> {
        Some(table(report, false))
    }

    fn present(report: &Arc<QueryResult>, _: &Args, page: &mut Page) -> Doc {
        let mut doc = Doc::new();
        note_limit(&mut doc, page, report.rows.len());
        doc.with(table(report, true))
    }
}

/// With `names_objects`, an address is shown in the form that other commands check.
fn table(report: &Arc<QueryResult>, names_objects: bool) -> Table {
    let (table, report) = (Table::new(&report.columns).when_empty("No rows."), Arc::clone(report));
    table.lazy_rows(report.rows.len(), move |index| {
        let object =
            |value: &FieldValue| if let FieldValue::Text(text) = value { report.objects.get(text) } else { None };
        let cell = |value: &FieldValue| match (value, object(value).filter(|_| names_objects)) {
            (_, Some(name)) => Cell::class(name),
            (FieldValue::Text(text), _) => Cell::text(text),
            (FieldValue::Integer(number @ 0..), _) => Cell::count(*number),
            (FieldValue::Integer(number), _) => Cell::id(*number),
            (FieldValue::Float(number), _) => Cell::number(*number),
            _ => Cell::empty(),
        };
        let values = &report.rows[index];
        let mut objects =
            report.columns.iter().zip(values).filter_map(|(column, value)| Some((column, object(value)?)));
        let first = objects.next().into_iter().flat_map(|(_, name)| object_links(name, false));
        let row = first.fold(Row::new(values.iter().map(cell)), Row::link);
        objects.fold(row, |row, (column, name)| {
            row.link_as(format!("inspect {column}"), Command::new("inspect").arg(name))
        })
    })
}
