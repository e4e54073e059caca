//! What can go wrong. Each error displays as one sentence that names the thing, and what to try.

use crate::Addr;

/// The result of reading a target.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a target could not be opened or read.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The target cannot be opened or stopped, or a file cannot be used.
    #[error("{0}")]
    Access(String),
    /// Memory that is not there.
    #[error("memory at {addr} {why}")]
    Fault {
        /// The first byte that is missing.
        addr: Addr,
        /// Why it is.
        why: Absence,
    },
    /// Memory that is there, and makes no sense.
    #[error("{what} at {addr} is damaged or was changing")]
    Corrupt {
        /// The kind of structure.
        what: &'static str,
        /// Where it lies.
        addr: Addr,
    },
    /// The type database lacks this field, type or constant.
    #[error("this JVM does not describe {0}")]
    Missing(&'static str),
    /// The request cannot be answered for this target.
    #[error("{0}")]
    Unsupported(String),
    /// An argument names nothing in the target.
    #[error("{0}")]
    NoMatch(String),
    /// The target has stood still for as long as the [`Budget`](crate::Budget) allows.
    #[error("the JVM was released when the pause reached its limit; raise it with --max-pause")]
    PauseExpired,
    /// The [`Budget`](crate::Budget) was cancelled.
    #[error("cancelled")]
    Cancelled,
    /// The process is gone.
    #[error("the JVM has exited")]
    Exited,
}

/// Why memory cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Absence {
    /// The process has nothing there.
    #[error("is not mapped")]
    Unmapped,
    /// The process had it, and the file does not.
    #[error("was left out of the dump")]
    NotDumped,
    /// It lies in the Java heap, and the snapshot was taken without that.
    #[error("is in the heap, which this snapshot leaves out; take one with --heap")]
    HeapLeftOut,
    /// The file ends before it.
    #[error("lies past the end of the file, which is cut off")]
    Truncated,
}

impl Error {
    pub(crate) fn corrupt(what: &'static str, addr: Addr) -> Self {
        Self::Corrupt { what, addr }
    }

    pub(crate) fn io(what: impl std::fmt::Display, error: &std::io::Error) -> Self {
        Self::Access(format!("{what}: {error}"))
    }

    /// Whether a running JVM may give a better answer a moment later.
    pub(crate) fn may_be_torn(&self) -> bool {
        matches!(self, Self::Fault { .. } | Self::Corrupt { .. })
    }

    /// Whether a wrong offset could be the cause. Memory that a file has lost is missing whatever the offset.
    pub(crate) fn may_be_misplaced(&self) -> bool {
        matches!(self, Self::Fault { why: Absence::Unmapped | Absence::NotDumped, .. } | Self::Corrupt { .. })
    }

    /// Whether it ends the whole reading, and not just one row.
    pub(crate) fn is_fatal(&self) -> bool {
        matches!(self, Self::Cancelled | Self::Exited)
    }
}

impl From<types_db::Missing> for Error {
    fn from(missing: types_db::Missing) -> Self {
        Self::Missing(missing.0)
    }
}
