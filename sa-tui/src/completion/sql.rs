//! Completion inside a query: classes as tables, and their fields as columns.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use sa_core::{Budget, Inspector};

use crate::render::spans::escape;

pub trait Schema {
    fn tables(&self) -> &[String];
    fn columns(&self, table: &str) -> Vec<String>;
}

/// Each is read when it is first needed, with no stop.
#[derive(Default)]
pub struct Tables {
    target: Option<Arc<Inspector>>,
    names: OnceLock<Vec<String>>,
    columns: Mutex<HashMap<String, Vec<String>>>,
}

impl Tables {
    pub fn of(target: Option<Arc<Inspector>>) -> Self {
        Self { target, ..Self::default() }
    }
}

impl Schema for Tables {
    fn tables(&self) -> &[String] {
        self.names.get_or_init(|| {
            let classes = self.target.iter().flat_map(|jvm| jvm.classes("*", None, &Budget::default()));
            let mut names: Vec<_> =
                classes.flat_map(|it| it.report.classes).map(|it| escape(&it.name).into_owned()).collect();
            names.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
            names.dedup();
            names
        })
    }

    fn columns(&self, table: &str) -> Vec<String> {
        let read = || {
            let columns = self.target.iter().flat_map(|jvm| jvm.columns(table, &Budget::default()));
            columns.flat_map(|it| it.report).map(|name| escape(&name).into_owned()).collect()
        };
        self.columns.lock().unwrap_or_else(PoisonError::into_inner).entry(table.to_owned()).or_insert_with(read).clone()
    }
}

/// `None` unless the cursor is in a query in single quotes.
pub fn complete(schema: &dyn Schema, line: &str, cursor: usize) -> Option<(usize, Vec<String>)> {
    let (command, _) = line[..cursor].split_once('\'')?;
    command.split_whitespace().find(|word| *word != "diff").filter(|view| *view == "query")?;
    let before = &line[..cursor];
    let is_quoted = before.matches('"').count() % 2 == 1;
    let stem = before.trim_end_matches(|c: char| c.is_alphanumeric() || "_$.".contains(c));
    let follows_from =
        stem.split_whitespace().next_back().is_some_and(|word| ["from", "join"].contains(&&*word.to_lowercase()));
    if is_quoted || follows_from {
        let start = if is_quoted { before.rfind('"')? } else { stem.len() };
        let typed = before[start..].trim_start_matches('"').to_lowercase();
        let tables = schema.tables().iter().filter(|name| name.to_lowercase().contains(&typed));
        return Some((start, tables.map(|name| format!("\"{name}\"")).collect()));
    }
    let start = before.rfind('.').map_or(0, |dot| dot + 1).max(stem.len());
    let (typed, named) = (before[start..].to_lowercase(), line.split('"').skip(1).step_by(2));
    Some((
        start,
        named.flat_map(|table| schema.columns(table)).filter(|name| name.to_lowercase().starts_with(&typed)).collect(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Schema for Vec<String> {
        fn tables(&self) -> &[String] {
            self
        }

        fn columns(&self, table: &str) -> Vec<String> {
            ["user", "cart"].into_iter().filter(|_| table == "shop.Session").map(str::to_owned).collect()
        }
    }

    /// The line once the first candidate has taken the place of the word before `|`.
    fn completed(line: &str) -> Option<String> {
        let (before, after) = line.split_once('|')?;
        let schema = vec!["shop.Cart".to_owned(), "shop.Session".to_owned()];
        let (start, words) = complete(&schema, &[before, after].concat(), before.len())?;
        Some(format!("{}{}{after}", &before[..start], words.first()?))
    }

    #[test]
    fn tables_and_columns_are_completed() {
        for typed in [
            r#"query 'select s.user from sess|"#,
            r#"query 'select s.user from "shop.Se|"#,
            r#"query 'select s.U| from "shop.Session""#,
        ] {
            assert_eq!(completed(typed).unwrap(), r#"query 'select s.user from "shop.Session""#);
        }
        assert_eq!([completed("query --li|"), completed("strings 'from |")], [None, None]);
    }
}
