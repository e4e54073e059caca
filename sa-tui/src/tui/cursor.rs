//! The moment of a recording that every page shows.

use std::sync::Arc;

use sa_core::When;
use sa_core::report::Period;

use super::app::App;
use crate::doc::Tone;
use crate::error::{Error, Result};

/// So many leaps cross a recording.
const LEAPS: f64 = 25.0;

impl App {
    pub fn period(&self) -> Option<Period> {
        self.targets.first()?.period()
    }

    /// `--at` only places the cursor, so that it can be moved on.
    pub(super) fn start_at_the_time_given(&mut self) {
        if let [when] = self.defaults.at[..] {
            self.defaults.at.clear();
            self.go_to(when).unwrap_or_else(|error| self.say(Tone::Bad, error.to_string()));
        }
    }

    pub(super) fn go_to(&mut self, when: When) -> Result<()> {
        let target = self.targets.first_mut().ok_or_else(|| Error::Usage("no recording is open".to_owned()))?;
        *target = Arc::new(target.at(when)?);
        for visit in self.tabs.all.iter_mut().flat_map(|open| &mut open.stack) {
            visit.start_anew();
            visit.is_asked_for = true;
        }
        Ok(())
    }

    /// By seconds, or by leaps.
    pub(super) fn move_cursor(&mut self, steps: isize, is_leap: bool) {
        let Some(Period { start, end, at, .. }) = self.period() else {
            return self.say(Tone::Dim, "Only a recording has a past to go to: see `rsa record`");
        };
        let step = if is_leap { ((end - start) / LEAPS).max(2.0) } else { 1.0 };
        let when = When::at((at + steps as f64 * step).clamp(start, end));
        self.go_to(when).unwrap_or_else(|error| self.say(Tone::Bad, error.to_string()));
    }
}
