//! What is compared for the views whose own rows would answer the wrong question.

use crate::doc::Table;
use crate::error::Result;
use crate::view::Answer;

pub fn table(_view: &str, answer: &dyn Answer) -> Result<Table> {
    Ok(answer.table())
}

pub fn stable_name(name: &str) -> String {
    name.to_owned()
}
