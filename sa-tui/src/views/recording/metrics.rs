//! The latest gauges as OpenMetrics text, which node_exporter's textfile collector reads too.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sa_core::PrivateFile;
use sa_core::report::{Finding, GaugeSample, GaugeUnit, PoolLoad};

use crate::render::spans::escape;
use crate::views::doctor;
use crate::views::prelude::{Error, Result};

pub struct Metrics<'a> {
    path: &'a Path,
    failure: Option<Error>,
}

impl<'a> Metrics<'a> {
    pub fn new(path: &'a Path) -> Result<Self> {
        PrivateFile::create(path)?;
        Ok(Self { path, failure: None })
    }

    pub fn update(&mut self, pid: i32, sample: &GaugeSample, findings: &[Finding]) {
        self.replace(&(gauges(pid, sample, findings) + &up(pid, 1.0)));
    }

    /// Old gauges must not pass for new ones. Gives the last failure.
    pub fn finish(mut self, pid: i32) -> Option<String> {
        self.replace(&up(pid, 0.0));
        self.failure.map(|error| format!("the metrics were not always written: {error}"))
    }

    /// The exporter runs as another user, and must never see half a file.
    fn replace(&mut self, text: &str) {
        let write = || -> Result<()> {
            let new = PrivateFile::create(self.path)?;
            let written = new.file().set_permissions(Permissions::from_mode(0o644));
            written.and_then(|()| writeln!(new.file(), "{text}# EOF")).map_err(Error::file(self.path))?;
            Ok(new.publish()?)
        };
        self.failure = write().err().or(self.failure.take());
    }
}

fn up(pid: i32, value: f64) -> String {
    family("recording", "Whether the JVM is being recorded", pid, [(String::new(), value)])
}

/// The two formats name a counter's family differently, so totals too are declared as gauges.
fn family(name: &str, help: &str, pid: i32, values: impl IntoIterator<Item = (String, f64)>) -> String {
    let lines: String =
        values.into_iter().map(|(labels, value)| format!("rsa_{name}{{pid=\"{pid}\"{labels}}} {value}\n")).collect();
    if lines.is_empty() { lines } else { format!("# HELP rsa_{name} {help}\n# TYPE rsa_{name} gauge\n{lines}") }
}

fn label(name: &str, value: &str) -> String {
    format!(",{name}=\"{}\"", escape(value).replace('\\', r"\\").replace('"', "\\\""))
}

fn gauges(pid: i32, sample: &GaugeSample, findings: &[Finding]) -> String {
    let mut text = family("sample_time_seconds", "When these were read", pid, [(String::new(), sample.unix_seconds)]);
    for kind in GaugeSample::KINDS {
        let unit = match kind.unit {
            GaugeUnit::Bytes => "_bytes",
            GaugeUnit::Seconds => "_seconds",
            GaugeUnit::Share => "_ratio",
            _ => "",
        };
        text +=
            &family(&format!("{}{unit}", kind.name), kind.help, pid, (kind.of)(sample).map(|it| (String::new(), it)));
    }
    let mut of_pools = |name: &str, help: &str, of: fn(&PoolLoad) -> Option<u64>| {
        // Two series of one name would make the exporter drop the file.
        let mut seen = BTreeSet::new();
        let pools = sample.pools.iter().filter(|pool| seen.insert(&pool.name));
        text += &family(name, help, pid, pools.filter_map(|it| Some((label("pool", &it.name), of(it)? as f64))));
    };
    of_pools("by_pool_active", "Threads or connections at work", |it| it.active);
    of_pools("by_pool_maximum", "The most that a pool may have", |it| it.maximum);
    of_pools("by_pool_queued", "What waits for a pool", |it| it.queued);
    let kinds: BTreeSet<_> = findings.iter().map(|it| doctor::word(it.kind)).collect();
    text + &family("finding", "What the doctor finds", pid, kinds.iter().map(|kind| (label("kind", kind), 1.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_label() {
        assert_eq!(label("pool", "a\"} 1\n\\"), r#",pool="a\"} 1\\n\\""#);
    }
}
