//! What `/` keeps.

use crate::doc::{Line, Row, Value};

/// Words that must all occur, in any letter case. A word that starts with `!` must not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    text: String,
    wanted: Vec<String>,
    unwanted: Vec<String>,
}

impl Filter {
    pub fn new(text: &str) -> Self {
        let mut filter = Self { text: text.to_owned(), ..Self::default() };
        for word in text.to_lowercase().split_whitespace() {
            match word.strip_prefix('!') {
                Some("") => {}
                Some(word) => filter.unwanted.push(word.to_owned()),
                None => filter.wanted.push(word.to_owned()),
            }
        }
        filter
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn wanted(&self) -> &[String] {
        &self.wanted
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty() && self.unwanted.is_empty()
    }

    pub fn keeps(&self, text: &str) -> bool {
        if self.is_empty() {
            return true;
        }
        let text = text.to_lowercase();
        self.wanted.iter().all(|word| text.contains(word)) && !self.unwanted.iter().any(|word| text.contains(word))
    }

    /// Looks at names, ids and addresses, but not at amounts: those are for sorting.
    pub fn keeps_row(&self, row: &Row) -> bool {
        let mut text = row.unshown.clone();
        for cell in &row.cells {
            match &cell.value {
                Value::Text(name) => text += name,
                value @ (Value::Id(_) | Value::Address(_)) => text += &value.display(),
                _ => continue,
            }
            text.push(' ');
        }
        self.keeps(&text)
    }

    /// For each line: whether it matches, and whether a line below it does.
    pub fn marks(&self, lines: &[Line]) -> Vec<Mark> {
        let mut marks = vec![Mark::default(); lines.len()];
        let mut ancestors: Vec<usize> = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            ancestors.truncate(ancestors.partition_point(|&ancestor| lines[ancestor].depth < line.depth));
            marks[index].matches = self.keeps(&line.text());
            if marks[index].matches {
                for &ancestor in ancestors.iter().rev() {
                    if std::mem::replace(&mut marks[ancestor].leads_to_match, true) {
                        break;
                    }
                }
            }
            ancestors.push(index);
        }
        marks
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    pub matches: bool,
    pub leads_to_match: bool,
}
