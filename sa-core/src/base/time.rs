//! When something was recorded.

use std::path::Path;
use std::time::{Instant, UNIX_EPOCH};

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

/// Milliseconds since 1970, in RFC 3339.
pub fn rfc3339(ms: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(ms).unwrap_or_default())
}

/// The same in this machine's time zone.
pub fn local(ms: i64) -> jiff::Zoned {
    jiff::Timestamp::from_millisecond(ms).unwrap_or_default().to_zoned(jiff::tz::TimeZone::system())
}

/// Tells the time of day without ever going back.
#[derive(Clone, Copy)]
pub struct Clock {
    pub started: Instant,
    started_ms: i64,
}

impl Clock {
    pub fn start() -> Self {
        Self { started: Instant::now(), started_ms: jiff::Timestamp::now().as_millisecond() }
    }

    pub fn now_ms(&self) -> i64 {
        self.started_ms + self.started.elapsed().as_millis() as i64
    }
}
