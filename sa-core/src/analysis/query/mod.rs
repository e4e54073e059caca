//! SQL over objects. SQLite runs it in memory, on tables that are made when a query names their class.

mod session;
mod tables;

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode};

use self::session::{OWN_COLUMNS, Session, fields_of, object_of};
use super::heap::kept::Graphs;
use crate::base::allowance::{memory_allowance, require_memory};
use crate::base::pattern::Pattern;
use crate::model::{ObjectReader, Scope, last_result};
use crate::report::{FieldValue, QueryResult};
use crate::{Budget, Error, Result};

/// SQLite joins no more.
const MOST_TABLES: usize = 64;
const INSTRUCTIONS_BETWEEN_CHECKS: i32 = 10_000;
/// Only so many rows have their addresses looked up for links.
const LINKED_ROWS: usize = 100_000;
const BYTES_PER_CELL: u64 = 100;

pub fn run(graphs: Graphs<'_>, sql: &str, scope: Scope, top: Option<usize>) -> Result<QueryResult> {
    let (heap, graphs) = (graphs.heap, Graphs { reuse: false, ..graphs });
    heap.require_heap()?;
    let sql = sql.trim_start_matches('\u{feff}').trim().trim_end_matches(';');
    // A query that cannot run is not worth a pause.
    heap.account().tentatively(|| prepared(&Session::new(graphs, scope), sql, |_| Ok(None::<()>)))?;
    let answer = || {
        let session = Session::new(graphs, scope);
        let result = prepared(&session, sql, |connection| rows(&session, connection, sql, top))?;
        session.finish().map(|()| result)
    };
    last_result(answer, |answer| heap.at_one_instant(sql.to_lowercase().contains("_retained"), answer))
}

/// The columns of the table that `class` names.
pub fn columns(reader: &dyn ObjectReader, class: &str) -> Result<Vec<String>> {
    Ok(fields_of(reader, class)?.0.into_iter().chain(OWN_COLUMNS.map(str::to_owned)).collect())
}

/// Makes the tables that `sql` names, and gives `work` a connection on which nothing but reading them is allowed.
fn prepared<T>(session: &Session<'_>, sql: &str, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
    let explained = |error| explain(session, error);
    tables::with_session(session, || {
        let mut connection = open(session.reader().budget()).map_err(explained)?;
        for _ in 0..MOST_TABLES {
            connection.authorizer(Some(only_reading)).map_err(explained)?;
            let error =
                match connection.prepare(sql).map(|statement| statement.readonly() && statement.column_count() > 0) {
                    Ok(true) => return work(&connection),
                    Ok(false) => return Err(not_a_select()),
                    Err(error) => error,
                };
            let Some(name) = message(&error).strip_prefix("no such table: ").map(str::to_owned) else {
                return Err(explained(error));
            };
            let number = session.add_table(&name)?;
            connection.authorizer(None::<fn(AuthContext<'_>) -> Authorization>).map_err(explained)?;
            let create =
                format!("create virtual table temp.{} using objects_of_class({number})", tables::quoted(&name));
            // `a.B` without quotes is the table `B` of a database `a`, which no table of that whole name mends.
            let unquoted =
                |_| Error::NoMatch(format!("put the name of the class in double quotes: {}", tables::quoted(&name)));
            connection.execute_batch(&create).map_err(|error| {
                if message(&error).ends_with("already exists") { unquoted(()) } else { explained(error) }
            })?;
        }
        Err(Error::Unsupported(format!("a query can name at most {MOST_TABLES} tables")))
    })
}

fn open(budget: &Budget) -> rusqlite::Result<Connection> {
    // SQLite sorts far faster, and in less room, through temporary files. Under `memdb` they lie in its own memory.
    let (mut connection, budget) = (Connection::open("file:query?vfs=memdb")?, budget.clone());
    // Else a misspelled "column" would be a string.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.execute_batch(&format!("pragma temp_store = file; pragma hard_heap_limit = {};", allowance()))?;
    connection.progress_handler(INSTRUCTIONS_BETWEEN_CHECKS, Some(move || budget.check().is_err()))?;
    tables::register(&connection)?;
    Ok(connection)
}

/// What SQLite may take, and the rows of the result beside it.
fn allowance() -> u64 {
    (memory_allowance() / 2).clamp(8 << 20, i64::MAX as u64)
}

fn only_reading(context: AuthContext<'_>) -> Authorization {
    match context.action {
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Function { .. } | AuthAction::Recursive => {
            Authorization::Allow
        }
        // SQLite asks this of itself when it first meets `entries`.
        AuthAction::Update { table_name: "sqlite_master", .. } => Authorization::Ignore,
        _ => Authorization::Deny,
    }
}

fn rows(session: &Session<'_>, connection: &Connection, sql: &str, top: Option<usize>) -> Result<QueryResult> {
    let (reader, explained, allowance) = (session.reader(), |error| explain(session, error), allowance());
    let (mut statement, moment, mut bytes) = (connection.prepare(sql).map_err(explained)?, reader.moment()?, 0);
    let columns: Vec<_> = statement.column_names().map(str::to_owned).collect();
    let (mut result, mut found) = (QueryResult { columns, ..QueryResult::default() }, statement.raw_query());
    while result.rows.len() < top.unwrap_or(usize::MAX)
        && let Some(row) = found.next().map_err(explained)?
    {
        let cells: Vec<_> =
            (0..result.columns.len()).map(|index| row.get_ref(index).map_or(FieldValue::Null, plain)).collect();
        for cell in &cells {
            let text = if let FieldValue::Text(text) = cell { text.as_str() } else { "" };
            bytes += BYTES_PER_CELL + text.len() as u64;
            let object = object_of(text).filter(|_| result.rows.len() < LINKED_ROWS);
            if let Some((object, Ok(class))) = object.map(|object| (object, object.class_name(reader))) {
                let name = moment.handle(&class, object.0).unwrap_or_else(|| format!("{class}@{}", object.0));
                result.objects.insert(text.to_owned(), name);
            }
        }
        require_memory("the query's result, which LIMIT or --top would shorten,", bytes, allowance)?;
        result.rows.push(cells);
    }
    Ok(result)
}

fn plain(value: ValueRef<'_>) -> FieldValue {
    match value {
        ValueRef::Null => FieldValue::Null,
        ValueRef::Integer(value) => FieldValue::Integer(value),
        ValueRef::Real(value) if value.is_finite() => FieldValue::Float(value),
        ValueRef::Real(value) => FieldValue::Text(value.to_string()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => FieldValue::Text(String::from_utf8_lossy(bytes).into_owned()),
    }
}

fn message(error: &rusqlite::Error) -> String {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        error => error.to_string(),
    }
}

fn not_a_select() -> Error {
    Error::Unsupported("a query is one SELECT: it can change nothing, and touch no file".to_owned())
}

fn explain(session: &Session<'_>, error: rusqlite::Error) -> Error {
    if let Some(failure) = session.failure.take() {
        return failure;
    }
    let text = message(&error);
    if let Some(name) = text.strip_prefix("no such column: ") {
        let name = name.split(" - should this be").next().unwrap_or(name).trim_matches('"');
        let tables = session.tables.borrow();
        let known = tables.iter().flat_map(|table| table.fields.iter().map(String::as_str)).chain(OWN_COLUMNS);
        return Pattern::new(name.rsplit('.').next().unwrap_or(name)).no_match("column", known);
    }
    match error.sqlite_error_code() {
        Some(ErrorCode::OperationInterrupted) => Error::Cancelled,
        Some(ErrorCode::AuthorizationForStatementDenied) => not_a_select(),
        Some(ErrorCode::OutOfMemory | ErrorCode::DiskFull) => Error::Unsupported(
            "the query needs more memory than can be spared here; filter its rows before it sorts or groups them"
                .into(),
        ),
        _ if matches!(error, rusqlite::Error::MultipleStatement) => not_a_select(),
        _ => Error::NoMatch(format!("the query cannot run: {text}")),
    }
}
