//! What makes a trigger fire: a finding, or a gauge past a value.

use sa_core::report::{Finding, FindingKind, GaugeKind, GaugeSample, GaugeUnit};

use super::gauges;

pub enum Condition {
    /// Of one kind, or of any.
    Finding(Option<FindingKind>),
    Gauge {
        kind: &'static GaugeKind,
        is_above: bool,
        bound: f64,
        share_of: Option<&'static GaugeKind>,
    },
}

/// As the JVM's flags take a size: `512m`, `2G`, `64KiB`, all in powers of 1,024.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = ["", "k", "m", "g", "t"].iter().position(|it| *it == unit.trim_end_matches('b').trim_end_matches('i'));
    let size = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0).zip(power);
    size.map(|(number, power)| (number * 1024f64.powi(power as i32)) as u64)
        .ok_or_else(|| "a size is a number with k, M or G".to_owned())
}

/// What a percentage of a gauge is of.
fn whole_of(kind: &GaugeKind) -> Option<&'static GaugeKind> {
    let wholes = [
        ("heap_", "heap_max"),
        ("code_", "code_reserved"),
        ("cpu", "cpu_limit"),
        ("memory_", "memory_limit"),
        ("resident", "memory_limit"),
    ];
    gauges::named(wholes.iter().find(|(start, _)| kind.name.starts_with(start))?.1).ok()
}

impl Condition {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let Some((name, value)) = text.split_once(['>', '<']) else {
            let kind = (text != "finding").then(|| serde_json::from_value(text.replace('_', "-").into())).transpose();
            return kind.map(Self::Finding).map_err(|_| {
                "a condition is `finding`, a kind of finding such as `deadlock`, or a gauge as in `resident>2G`"
                    .to_owned()
            });
        };
        let (kind, value) = (gauges::named(name)?, value.trim());
        let number = |text: &str| {
            text.trim()
                .parse::<f64>()
                .ok()
                .filter(|it| it.is_finite())
                .ok_or_else(|| format!("{value} is no value for {}", kind.name))
        };
        let (bound, share_of) = match (value.strip_suffix('%'), kind.unit) {
            (Some(percent), GaugeUnit::Share) => (number(percent)? / 100.0, None),
            (Some(percent), _) => (
                number(percent)? / 100.0,
                Some(whole_of(kind).ok_or(format!("{} has no limit for a percentage", kind.name))?),
            ),
            (_, GaugeUnit::Bytes) => (parse_size(value)? as f64, None),
            (_, GaugeUnit::Seconds) => {
                (humantime::parse_duration(value).map_or(number(value), |it| Ok(it.as_secs_f64()))?, None)
            }
            _ => (number(value)?, None),
        };
        Ok(Self::Gauge { kind, is_above: text.contains('>'), bound, share_of })
    }

    /// What meets it, in words.
    pub fn met_by(&self, sample: &GaugeSample, findings: &[Finding]) -> Option<String> {
        match self {
            Self::Finding(kind) => {
                findings.iter().find(|it| kind.is_none_or(|kind| it.kind == kind)).map(|it| it.summary.clone())
            }
            Self::Gauge { kind, is_above, bound, share_of } => {
                let (value, bound) =
                    ((kind.of)(sample)?, share_of.map_or(Some(1.0), |whole| (whole.of)(sample))? * bound);
                let is_met = if *is_above { value > bound } else { value < bound };
                is_met.then(|| format!("{} is {}", kind.name, gauges::cell(kind, value).value.display()))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_is_read_in_its_gauges_unit() {
        let mut sample = GaugeSample::default();
        (sample.heap_used, sample.heap_max, sample.resident) = (Some(3 << 20), Some(4 << 20), Some(1));
        (sample.paused, sample.longest_pause) = (Some(0.3), Some(0.25));
        for (text, is_met) in [
            ("heap_used>2.5M", true),
            (" Heap-Used > 3 MiB", false),
            ("heap_used>74%", true),
            ("heap_used<75%", false),
            ("paused>25%", true),
            ("paused>0.5", false),
            ("longest_pause>200ms", true),
            ("resident>0%", false),
            ("threads<1", false),
            ("Deadlock", false),
        ] {
            assert_eq!(Condition::parse(text).unwrap().met_by(&sample, &[]).is_some(), is_met, "{text}");
        }
        for text in ["", "heap>1", "heap_used>", "heap_used>1x", "threads>5%", "dead", "cpu>1>2"] {
            assert!(Condition::parse(text).is_err(), "{text}");
        }
    }
}
