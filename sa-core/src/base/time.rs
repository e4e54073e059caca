//! When something was recorded.

use std::path::Path;
use std::time::UNIX_EPOCH;

/// Seconds since 1970, and whether they are only those of a file's last change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RecordedTime {
    pub unix_seconds: f64,
    pub is_file_time: bool,
}

impl RecordedTime {
    pub fn now() -> Option<Self> {
        Some(Self { unix_seconds: UNIX_EPOCH.elapsed().ok()?.as_secs_f64(), is_file_time: false })
    }

    pub fn of_file(path: &Path) -> Option<Self> {
        let changed = path.metadata().and_then(|file| file.modified()).ok()?;
        Some(Self { unix_seconds: changed.duration_since(UNIX_EPOCH).ok()?.as_secs_f64(), is_file_time: true })
    }
}
