//! Running the binary under test.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Run, words};

pub const RSA: &str = env!("CARGO_BIN_EXE_rsa");

/// `RSA_BINARY` stands in for the tests' own build, which is slow.
pub fn binary_under_test() -> OsString {
    std::env::var_os("RSA_BINARY").unwrap_or(RSA.into())
}

fn binary() -> Run {
    Run::new(binary_under_test())
}

/// `rsa` with arguments as they are typed in a shell.
pub fn rsa(arguments: &str) -> Run {
    binary().line(arguments)
}

/// What rsa can be pointed at: a [`Jvm`](super::Jvm), a [`Core`](super::Core), or any path.
///
/// A `command` is a view and its arguments without the target, as in a script: `"mdo 'Shop::price'"`.
pub trait Target {
    /// The pid or the path.
    fn argument(&self) -> OsString;

    fn is_live(&self) -> bool {
        false
    }

    fn rsa(&self, command: &str) -> Run {
        let words = words(command);
        binary().arg(&words[0]).arg(self.argument()).args(&words[1..])
    }

    /// The report of a command that must exit with 0.
    #[track_caller]
    fn json(&self, command: &str) -> Value {
        patiently(self, command).line("--format json").run().exits(0).json()
    }

    /// The report of a command that may be complete (exit code 0) or partial (3).
    #[track_caller]
    fn json_maybe_partial(&self, command: &str) -> Value {
        patiently(self, command).line("--format json").run().exits_with_one_of(&[0, 3]).json()
    }

    /// The text of a command that must exit with 0.
    #[track_caller]
    fn text(&self, command: &str) -> String {
        patiently(self, command).text()
    }
}

/// Lifts the default limit of a pause, which a busy machine can reach.
fn patiently(target: &(impl Target + ?Sized), command: &str) -> Run {
    let has_default_limit = target.is_live() && !command.contains("--max-pause");
    target.rsa(command).line(if has_default_limit { "--max-pause 1h" } else { "" })
}

impl Target for PathBuf {
    fn argument(&self) -> OsString {
        self.into()
    }
}

impl Target for Path {
    fn argument(&self) -> OsString {
        self.into()
    }
}
