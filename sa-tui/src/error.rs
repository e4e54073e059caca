//! What can go wrong in the front end, and the exit code for each.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Core(#[from] sa_core::Error),
    /// The command is wrong, whatever the target.
    #[error("{0}")]
    Usage(String),
    /// What clap has to say: a complaint, or the help that was asked for.
    #[error("{}", .0.render().to_string().trim_start_matches("error: ").trim_end())]
    Arguments(#[from] clap::Error),
    #[error("{0}")]
    Failed(String),
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

impl Error {
    /// For `map_err`: blames an I/O error on `path`.
    pub fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { path: path.to_owned(), source }
    }

    /// The same error, said to have happened at `place` in a script.
    pub(crate) fn at(self, place: &str) -> Self {
        let text = format!("{place}: {}", self.summary());
        if matches!(self, Self::Usage(_) | Self::Arguments(_)) { Self::Usage(text) } else { Self::Failed(text) }
    }

    /// The message on one line, without clap's usage.
    pub(crate) fn summary(&self) -> String {
        let text = self.to_string();
        let complaint = text.lines().take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
        complaint.map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ").replace(" tip:", ";")
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        matches!(self, Self::Core(sa_core::Error::Cancelled))
    }

    pub(crate) fn is_exited(&self) -> bool {
        matches!(self, Self::Core(sa_core::Error::Exited))
    }

    pub(crate) fn is_closed_pipe(&self) -> bool {
        let mut causes = std::iter::successors(Some(self as &dyn std::error::Error), |error| error.source());
        causes.any(|cause| cause.downcast_ref::<io::Error>().is_some_and(|io| io.kind() == io::ErrorKind::BrokenPipe))
    }

    pub(crate) fn status(&self) -> Status {
        match self {
            Self::Arguments(error) if !error.use_stderr() => Status::Complete,
            Self::Usage(_) | Self::Arguments(_) => Status::Usage,
            _ if self.is_closed_pipe() => Status::Complete,
            _ if self.is_cancelled() => Status::Interrupted,
            _ => Status::Failed,
        }
    }
}

/// How a command ended, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Complete,
    Partial,
    Failed,
    Usage,
    Interrupted,
}

impl Status {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Complete => 0,
            Self::Failed => 1,
            Self::Usage => 2,
            Self::Partial => 3,
            Self::Interrupted => 130,
        }
    }
}
