//! A moment of a recording, or a range of it, as users type them.

use std::str::FromStr;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, civil};

use crate::base::time::local;
use crate::{Error, Result};

/// Times are shown without their fractions, so one that is copied may lie just outside.
const SLACK_MS: i64 = 1000;

/// A moment of a recording, or a range of it.
///
/// It is parsed from `start`, `end`, `+90s` after the start, `-5m` before the end, `14:03:20`, `2026-03-04 14:03`, RFC 3339,
/// or two of those with `..` between them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct When {
    from: Option<Point>,
    to: Point,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Point {
    AfterStart(i64),
    BeforeEnd(i64),
    Exactly(i64),
    /// In this machine's time zone, on the latest day that has it.
    TimeOfDay(civil::Time),
}

impl When {
    /// In seconds since 1970.
    pub fn at(unix_seconds: f64) -> Self {
        Self { from: None, to: Point::Exactly((unix_seconds * 1e3).round() as i64) }
    }

    /// From one such time to another.
    pub fn between(from: f64, to: f64) -> Self {
        Self { from: Some(Self::at(from).to), ..Self::at(to) }
    }

    /// Within a recording of these times. A range is cut to it, and a moment outside it is refused.
    pub(super) fn within(self, start: i64, end: i64) -> Result<(Option<i64>, i64)> {
        let (from, to) = (self.from.map(|from| from.within(start, end)), self.to.within(start, end));
        if from.is_some_and(|from| from > to) {
            return Err(Error::NoMatch("that range ends before it begins".to_owned()));
        }
        if to < start - SLACK_MS || from.unwrap_or(to) > end + SLACK_MS {
            let [start, end] = [start, end].map(|ms| local(ms).strftime("%F %T").to_string());
            return Err(Error::NoMatch(format!(
                "that time is outside the recording, which runs from {start} to {end}"
            )));
        }
        Ok((from.map(|from| from.clamp(start, end)), to.clamp(start, end)))
    }
}

impl Point {
    fn parse(text: &str) -> Option<Self> {
        let offset = |amount: &str| {
            let amount = if amount.parse::<f64>().is_ok() { format!("{amount}s") } else { amount.to_lowercase() };
            i64::try_from(amount.trim().parse::<SignedDuration>().ok()?.as_millis()).ok().filter(|ms| *ms >= 0)
        };
        let on_a_day = || text.parse::<civil::DateTime>().ok()?.to_zoned(TimeZone::system()).ok().map(Timestamp::from);
        match text.split_at_checked(1)? {
            _ if text.eq_ignore_ascii_case("start") => Some(Self::AfterStart(0)),
            _ if text.eq_ignore_ascii_case("end") => Some(Self::BeforeEnd(0)),
            ("+", amount) => offset(amount).map(Self::AfterStart),
            ("-", amount) => offset(amount).map(Self::BeforeEnd),
            _ if text.contains('-') => Some(Self::Exactly(text.parse().ok().or_else(on_a_day)?.as_millisecond())),
            _ => text
                .split_once(':')
                .and_then(|(hour, rest)| format!("{hour:0>2}:{rest}").parse().ok())
                .map(Self::TimeOfDay),
        }
    }

    fn within(self, start: i64, end: i64) -> i64 {
        match self {
            Self::AfterStart(ms) => start.saturating_add(ms),
            Self::BeforeEnd(ms) => end.saturating_sub(ms),
            Self::Exactly(ms) => ms,
            Self::TimeOfDay(time) => {
                let last_day = local(end).date();
                let days = [Ok(last_day), last_day.yesterday()].into_iter().flatten();
                let times = days.filter_map(|day| day.to_datetime(time).to_zoned(TimeZone::system()).ok());
                let distance = |ms: &i64| (ms - ms.clamp(&start, &end)).abs();
                times.map(|it| it.timestamp().as_millisecond()).min_by_key(distance).unwrap_or(0)
            }
        }
    }
}

impl FromStr for When {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let side = |text: &str, open| Point::parse(if text.trim().is_empty() { open } else { text.trim() });
        let parsed = match text.split_once("..") {
            Some((from, to)) => {
                side(from, "start").zip(side(to, "end")).map(|(from, to)| Self { from: Some(from), to })
            }
            None => Point::parse(text.trim()).map(|to| Self { from: None, to }),
        };
        parsed.ok_or_else(|| {
            Error::NoMatch(
                "a time is 14:03:20, 2026-03-04 14:03, +90s, -5m, start or end, and a range is A..B".to_owned(),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: i64 = 1_800_000_000_000;
    const END: i64 = START + 600_000;

    fn resolved(text: &str) -> Result<(Option<i64>, i64)> {
        text.parse::<When>()?.within(START, END)
    }

    #[test]
    fn each_way_to_write_a_moment_gives_it() {
        let moment = START + 90_000;
        let clock = |format| local(moment).strftime(format).to_string();
        for text in ["+90s", " +90 ", "+1M 30S", "-8m30s", "2027-01-15T08:01:30Z", &clock("%-H:%M:%S"), &clock("%F %T")]
        {
            assert_eq!(resolved(text).unwrap(), (None, moment), "{text}");
        }
    }

    #[test]
    fn a_range_is_cut_to_the_recording_and_a_moment_outside_it_is_refused() {
        assert_eq!(resolved("-1h..").unwrap(), (Some(START), END));
        assert_eq!(resolved("Start..+1.5").unwrap(), (Some(START), START + 1500));
        for text in ["+11m", "-11m", "+11m..+12m", "end..start", "90", "", "+-1s", "é", "+99999999999999h"] {
            assert!(resolved(text).is_err(), "{text}");
        }
    }
}
