//! Reading scripts, and lines typed at the prompt: a command, and where its output goes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use super::clhsdb;
use crate::command::Command;
use crate::completion::Builtin;
use crate::error::{Error, Result};
use crate::request::{Options, Request};
use crate::target::{Opening, Target};

const LARGEST_SCRIPT: u64 = 1 << 20;
const MOST_SOURCED_FILES: usize = 100;

pub const BUILTINS: &[Builtin] = &[
    ("sleep", "Wait, as in `sleep 5s`"),
    ("source", "Run the commands of a file"),
    ("attach", "Go on with another pid or file"),
    ("help", "List the commands, or explain one"),
    ("quit", "End the script or leave the prompt"),
];

pub enum Step {
    Run(Command, Box<Request>),
    Sleep(Duration),
    Attach(Target, Opening),
    Help,
    /// The help of one view.
    Explain(String),
    Quit,
    /// A line that made no sense, and why.
    Faulty(String),
}

#[derive(Clone)]
pub struct Redirect {
    /// May hold `{pid}`, `{n}` and `{time}`.
    pub pattern: String,
    pub appends: bool,
}

pub struct Statement {
    pub step: Step,
    /// As it was typed, without its redirection.
    pub text: String,
    /// Where it was typed, for errors: `leak.rsa, line 3`.
    pub place: Option<String>,
    pub redirect: Option<Redirect>,
}

/// Gathers the statements of lines and files.
pub struct Script<'a> {
    pub statements: Vec<Statement>,
    defaults: &'a Options,
    /// Whether a line that makes no sense is kept, to fail in its turn.
    keeps_going: bool,
    sourced_files: usize,
}

impl<'a> Script<'a> {
    pub fn new(defaults: &'a Options, keeps_going: bool) -> Self {
        Self { statements: Vec::new(), defaults, keeps_going, sourced_files: 0 }
    }

    /// The path `-` is stdin.
    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        let (name, source): (String, Box<dyn Read>) = if path == Path::new("-") {
            ("stdin".to_owned(), Box::new(io::stdin()))
        } else {
            (path.display().to_string(), Box::new(File::open(path).map_err(Error::file(path))?))
        };
        let mut bytes = Vec::new();
        source.take(LARGEST_SCRIPT + 1).read_to_end(&mut bytes).map_err(Error::file(path))?;
        if bytes.len() as u64 > LARGEST_SCRIPT {
            return Err(Error::Usage(format!("{name} is over 1 MiB, which is too long for a script")));
        }
        self.add_bytes(&name, &bytes)
    }

    fn add_bytes(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| Error::Usage(format!("{name} is not UTF-8 text: save it as UTF-8")))?;
        let text = text.replace("\r\n", "\n");
        let mut lines = text.split(['\n', '\r']).zip(1..);
        lines.try_for_each(|(line, number)| self.add_line(line, Some(format!("{name}, line {number}"))))
    }

    pub fn add_line(&mut self, line: &str, place: Option<String>) -> Result<()> {
        let sourced_before = self.sourced_files;
        match self.parse(line.trim_start_matches('\u{feff}').trim()) {
            Ok(statements) => {
                self.statements.extend(statements.into_iter().map(|it| Statement { place: place.clone(), ..it }))
            }
            Err(error) if self.keeps_going => {
                let step = Step::Faulty(error.summary());
                self.statements.push(Statement { step, text: line.to_owned(), place, redirect: None });
            }
            // An error in a sourced file has its place already.
            Err(error) if self.sourced_files > sourced_before => return Err(error),
            Err(error) => return Err(place.iter().fold(error, |error, place| error.at(place))),
        }
        Ok(())
    }

    /// A line may leave nothing to run, and one of clhsdb's may take two commands.
    fn parse(&mut self, line: &str) -> Result<Vec<Statement>> {
        let Some(command) = Command::parse(line)? else { return Ok(Vec::new()) };
        let words = command.words();
        let (words, redirect) = words.split_at_checked(first_redirection(line)).unwrap_or((words, &[]));
        let redirect = parse_redirect(redirect)?;
        let command = words.iter().fold(Command::new(""), Command::arg);
        let request =
            |command: Command| Request::parse(&command, self.defaults).map(|it| Step::Run(command, it.into()));
        let statement = |step| Statement { step, text: command.to_string(), place: None, redirect: redirect.clone() };
        let step = match (command.view().to_lowercase().as_str(), words.get(1..).unwrap_or_default()) {
            ("quit" | "exit", []) => Step::Quit,
            ("help", []) => Step::Help,
            ("help", topic) => match request(topic.iter().fold(Command::new(""), Command::arg).arg("--help")) {
                Err(Error::Arguments(help)) if !help.use_stderr() => Step::Explain(help.render().to_string()),
                other => other?,
            },
            ("sleep", time) => Step::Sleep(parse_sleep(time)?),
            // clhsdb names the executable before a core.
            ("attach", [target] | [_, target]) => Step::Attach(target.parse()?, self.defaults.opening.clone()),
            ("source", [path]) => {
                self.sourced_files += 1;
                if self.sourced_files > MOST_SOURCED_FILES {
                    return Err(Error::Usage(format!(
                        "over {MOST_SOURCED_FILES} files are sourced: does one source itself?"
                    )));
                }
                return self.add_file(Path::new(path)).map(|()| Vec::new());
            }
            _ => return clhsdb::translate(&command)?.into_iter().map(|it| request(it).map(statement)).collect(),
        };
        Ok(vec![statement(step)])
    }
}

/// Parses a script that may source no file, and gives its statements as they print. It is the fuzzer's way in.
pub fn parse_script(bytes: &[u8]) -> Result<Vec<String>> {
    let defaults = Options::default();
    let mut script = Script { sourced_files: MOST_SOURCED_FILES, ..Script::new(&defaults, true) };
    script.add_bytes("the script", bytes)?;
    let sound = script.statements.into_iter().filter(|statement| !matches!(statement.step, Step::Faulty(_)));
    Ok(sound.map(|statement| statement.text).collect())
}

/// The index of the first word that starts with an unquoted `>`.
fn first_redirection(line: &str) -> usize {
    // A backslash before it vanishes only outside quotes.
    let words = shlex::split(&line.replace('>', "\\>")).unwrap_or_default();
    words.iter().position(|word| word.starts_with('>')).unwrap_or(usize::MAX)
}

fn parse_redirect(words: &[String]) -> Result<Option<Redirect>> {
    let Some((first, rest)) = words.split_first() else { return Ok(None) };
    let pattern = match (first.trim_start_matches('>'), rest) {
        ("", [pattern]) => pattern,
        (attached, []) if !attached.is_empty() => attached,
        _ => return Err(Error::Usage("> and >> take one file name, at the end of the line".to_owned())),
    };
    Ok(Some(Redirect { pattern: pattern.to_owned(), appends: first.starts_with(">>") }))
}

/// A bare number is seconds, as for the shell's `sleep`.
fn parse_sleep(words: &[String]) -> Result<Duration> {
    let text = words.join(" ");
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = seconds.or_else(|| humantime::parse_duration(&text).ok());
    time.ok_or_else(|| Error::Usage("sleep takes a time, such as 5s or 200ms".to_owned()))
}
