//! The line at the bottom where a command, a filter or a file name is typed.

use crossterm::event::{Event, KeyEvent};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::tabs::wrapped;
use crate::completion::{Candidate, Completer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Command,
    Filter,
    Save,
}

pub struct Prompt {
    pub purpose: Purpose,
    pub input: Input,
    pub candidates: Vec<Candidate>,
    pub chosen: Option<usize>,
    completer: Option<Completer>,
    /// What stands before the word being completed.
    stem: String,
    /// How many commands back the line was recalled from.
    recalled: usize,
}

impl Prompt {
    pub fn new(purpose: Purpose, text: &str, completer: Option<Completer>) -> Self {
        let (input, candidates, stem) = (Input::new(text.to_owned()), Vec::new(), String::new());
        let mut prompt = Self { purpose, input, candidates, chosen: None, completer, stem, recalled: 0 };
        prompt.find_candidates();
        prompt
    }

    pub fn edit(&mut self, key: KeyEvent) {
        if self.input.handle_event(&Event::Key(key)).is_some_and(|changed| changed.value) {
            self.find_candidates();
        }
    }

    /// Puts the next candidate in the line. The only one is accepted, and completion moves on to the next word.
    pub fn choose(&mut self, by: isize) {
        let first = if by > 0 { 0 } else { self.candidates.len().saturating_sub(1) };
        let next = self.chosen.map_or(first, |chosen| wrapped(chosen, by, self.candidates.len()));
        let Some(candidate) = self.candidates.get(next) else { return };
        self.input = Input::new(format!("{}{} ", self.stem, candidate.word));
        self.chosen = Some(next);
        if self.candidates.len() == 1 {
            self.find_candidates();
        }
    }

    /// Shows an older command, or with a negative step a newer one.
    pub fn recall(&mut self, history: &[String], by: isize) {
        self.recalled = self.recalled.saturating_add_signed(by).min(history.len());
        self.input = Input::new(history.get(history.len() - self.recalled).cloned().unwrap_or_default());
        (self.candidates, self.chosen) = (Vec::new(), None);
    }

    pub fn is_recalling(&self) -> bool {
        self.recalled > 0
    }

    fn find_candidates(&mut self) {
        let Some(completer) = &self.completer else { return };
        let (start, candidates) = completer.complete(self.input.value(), self.input.value().len());
        self.stem = self.input.value()[..start].to_owned();
        (self.candidates, self.chosen, self.recalled) = (candidates, None, 0);
    }
}
