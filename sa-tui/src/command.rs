//! A view and its arguments, as typed. Scripts, the prompt, the TUI's `:` line and links all hold one.

use std::fmt;

use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Command {
    words: Vec<String>,
}

impl Command {
    /// `view` may be several words, such as `diff disasm` or `threads --group`.
    pub fn new(view: &str) -> Self {
        Self { words: view.split_whitespace().map(str::to_owned).collect() }
    }

    /// Appends one word, whatever it holds.
    pub fn arg(mut self, word: impl ToString) -> Self {
        self.words.push(word.to_string());
        self
    }

    /// Appends `--name=value`.
    pub fn option(self, name: &str, value: impl fmt::Display) -> Self {
        self.arg(format!("--{name}={value}"))
    }

    /// Splits a line as a shell would, with no expansion. A blank line or a comment gives `None`.
    pub fn parse(line: &str) -> Result<Option<Self>> {
        let words = shlex::split(line).ok_or_else(|| Error::Usage("a quote is not closed".to_owned()))?;
        Ok((!words.is_empty()).then_some(Self { words }))
    }

    pub fn view(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// The command line that prints the same for `target`.
    pub(crate) fn in_a_shell(&self, target: Option<&str>) -> String {
        let (name, repeats) = if self.view() == "diff" { (2, 2) } else { (1, 1) };
        let (name, rest) = self.words.split_at(name.min(self.words.len()));
        let words = name.iter().map(String::as_str).chain(target.into_iter().cycle().take(repeats));
        words.chain(rest.iter().map(String::as_str)).fold(Self::new("rsa"), Self::arg).to_string()
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = |c: char| c.is_alphanumeric() || "-_.,:/=+@%".contains(c);
        for (index, word) in self.words.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { " " })?;
            if !word.is_empty() && word.chars().all(is_bare) {
                f.write_str(word)?;
            } else {
                write!(f, "'{}'", word.replace('\'', r"'\''"))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_words_that_a_shell_would_change_are_quoted() {
        let command = Command::new("mdo").arg("Shop::price").arg("Shop$Item::<init>").option("top", 3);
        assert_eq!(command.to_string(), "mdo Shop::price 'Shop$Item::<init>' --top=3");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_command_reads_back_as_it_prints(words in prop::collection::vec("[ -~é\t]{0,8}", 0..5)) {
            let command = words.iter().fold(Command::new("view"), Command::arg);
            prop_assert_eq!(Command::parse(&command.to_string()).unwrap(), Some(command));
        }
    }
}
