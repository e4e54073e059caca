//! The TITLE, GPINFO and ENVINFO sections of a javacore.

use super::Javacore;
use crate::Result;
use crate::base::text::{after, leading_number};
use crate::report::{DumpTime, Info, VmInfo};
use crate::sources::openj9::arguments::{self, UNKNOWN};

impl Javacore {
    pub fn info(&self) -> Result<Info> {
        let number = |tag| leading_number(after(self.value(tag)?, ":")?);
        let mut jvm_args = self.arguments();
        let command = arguments::value(&jvm_args, "-Dsun.java.command=").map(str::to_owned);
        jvm_args.retain(|argument| !argument.starts_with("-Dsun.java.command="));
        let nanos = number("1TINANOTIME").zip(number("1CISTARTNANO")).and_then(|(now, start)| now.checked_sub(start));
        let build = self.value("1CIOMRVERSION").or(self.value("1CIGCVERSION"));
        Ok(Info {
            vm: self.vm(),
            pid: self.pid(),
            file: Some(self.path.display().to_string()),
            signal: self.signal(),
            trigger: self.trigger().map(str::to_owned),
            command,
            uptime_seconds: nanos.map(|nanos| nanos as f64 / 1e9),
            threads: number("2XMPOOLLIVE"),
            max_heap: arguments::max_heap(&jvm_args),
            jvm_args,
            collections: self.collections(),
            compressed_oops: build.map(|build| build.ends_with("_CMPRSS")),
            compact_headers: false,
            inferred_layout: None,
        })
    }

    pub fn pid(&self) -> Option<i32> {
        leading_number(after(self.value("1CIPROCESSID")?, ":")?)?.try_into().ok()
    }

    /// From `Date: 2011/03/04 at 05:06:07`, which milliseconds may follow.
    pub(super) fn time(&self) -> Option<DumpTime> {
        let written = after(self.value("1TIDATETIME")?, "Date:")?.trim_start().get(..22)?;
        jiff::civil::DateTime::strptime("%Y/%m/%d at %H:%M:%S", written).ok().map(DumpTime::in_unknown_zone)
    }

    /// Why the javacore was written.
    pub(super) fn trigger(&self) -> Option<&str> {
        self.value("1TISIGINFO").map(|trigger| trigger.trim_end_matches(" received"))
    }

    pub(super) fn arguments(&self) -> Vec<String> {
        // The launcher's hooks come with an address, and are no options.
        self.values("2CIUSERARG").filter(|argument| argument.starts_with('-')).map(str::to_owned).collect()
    }

    /// From `JRE 17 Linux amd64-64 (build 17.0.9+9)`, or IBM's `JRE 1.8.0 … (build 8.0.6.15 - pwa6480sr6fp15-…)`.
    pub(super) fn vm(&self) -> VmInfo {
        let line = self.value("1CIJAVAVERSION").unwrap_or_default();
        let release = line.split_whitespace().nth(1).unwrap_or(UNKNOWN);
        let build = after(line, "build ").and_then(|build| build.split([' ', ')']).next());
        let version = build.filter(|build| build.contains('.') || build.contains('+')).unwrap_or(release);
        let arch = self.value("3XHCPUARCH").and_then(|line| after(line, ":")).map(str::trim);
        let is_ibm = self.value("1CIIBMVERSION").is_some() || self.value("1CIJ9VMVERSION").is_none();
        let parts = [Some(line), self.value("1CIPRODUCT"), self.value("1CIJ9VMTAG")];
        VmInfo {
            untested: None,
            name: if is_ibm && !line.is_empty() { "IBM J9 VM" } else { "Eclipse OpenJ9 VM" }.to_owned(),
            version: version.to_owned(),
            release: VmInfo::release_of(release),
            gc: self.policy(),
            arch: VmInfo::arch_name(arch),
            library: self
                .value("1CIJAVADLLDIR")
                .and_then(|line| after(line, ":"))
                .unwrap_or_default()
                .trim()
                .to_owned(),
            description: parts.into_iter().flatten().collect::<Vec<_>>().join(", "),
        }
    }

    /// Only `gencon` has a generational space.
    pub(super) fn policy(&self) -> String {
        let is_generational = self.values("1STHEAPSPACE").any(|space| space.contains("Generational"));
        let arguments = self.arguments();
        is_generational.then_some("gencon").or(arguments::policy(&arguments)).unwrap_or(UNKNOWN).to_owned()
    }
}
