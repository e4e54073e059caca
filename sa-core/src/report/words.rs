//! Reads back the few fixed words that reports hold as `&'static str`.

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde::{Deserialize, Deserializer};

use crate::base::budget::lock;

/// A word is never freed, so a damaged file must not make them without end.
const MOST_WORDS: usize = 1000;
const LONGEST_WORD: usize = 100;

/// Under its own name, serde would try to borrow it from the input.
pub type Word = &'static str;

fn kept(word: String) -> Word {
    static WORDS: Mutex<BTreeSet<Word>> = Mutex::new(BTreeSet::new());
    let mut words = lock(&WORDS);
    if !words.contains(&*word) && words.len() < MOST_WORDS && word.len() <= LONGEST_WORD {
        words.insert(word.clone().leak());
    }
    words.get(&*word).copied().unwrap_or("unknown")
}

pub fn one<'de, D: Deserializer<'de>>(input: D) -> Result<Word, D::Error> {
    String::deserialize(input).map(kept)
}

pub fn maybe<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Word>, D::Error> {
    Ok(Option::deserialize(input)?.map(kept))
}

pub fn many<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Word>, D::Error> {
    Ok(Vec::deserialize(input)?.into_iter().map(kept).collect())
}
