//! Naming a JVM, and opening it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use sa_core::{Inspector, OpenOptions};

use crate::error::{Error, Result};

/// What is open: nothing, one JVM, or the two sides of a diff.
pub type Targets = Vec<Arc<Inspector>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Pid(i32),
    File(PathBuf),
}

impl Target {
    pub fn open(&self, opening: &Opening) -> Result<Arc<Inspector>> {
        crate::memory::reckon();
        let mut options = OpenOptions::default();
        options.sysroot.clone_from(&opening.sysroot);
        Ok(Arc::new(match self {
            Self::Pid(pid) => Inspector::attach(*pid, &options)?,
            Self::File(path) => Inspector::open(path, &options)?,
        }))
    }
}

impl FromStr for Target {
    type Err = Error;

    /// Digits are a pid. A file with such a name is written `./1234`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(Self::File(text.into()));
        }
        text.parse()
            .ok()
            .filter(|&pid| pid > 0)
            .map(Self::Pid)
            .ok_or_else(|| Error::Usage("no process can have this pid".to_owned()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pid(pid) => pid.fmt(f),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

// How targets are opened. (A doc comment would become the help of every command.)
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Opening {
    /// Look for a core dump's libraries under DIR: a copy of its machine's root, or of its JDK
    #[arg(long, visible_alias = "jdk", global = true, value_name = "DIR")]
    pub sysroot: Option<PathBuf>,
}
