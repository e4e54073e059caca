//! An OpenJ9 process or its core, known by its libraries, its command line and its JDK's `release` file.

use std::path::Path;

use super::arguments::{self, UNKNOWN};
use crate::process::{Module, Target};
use crate::report::{Info, Signal, VmInfo};
use crate::sources::{Offer, Source};
use crate::{Budget, Error, Reading, Result};

/// How many folders above the VM's library the JDK's own may be: `jre/lib/amd64/default`.
const DEEPEST: usize = 5;
const UNKNOWN_TRIGGER: &str = "a request or a dump event; a javacore of the same time says which";

pub struct Process {
    pub target: Target,
    library: Module,
}

/// `libj9vm29.so`, and the like of other versions.
fn is_vm_library(path: &Path) -> bool {
    let version = path.file_name().and_then(|name| name.to_str()?.strip_prefix("libj9vm")?.strip_suffix(".so"));
    version.is_some_and(|version| version.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Process {
    /// Gives the target back if it has not loaded OpenJ9.
    pub fn recognise(target: Target) -> Result<Result<Self, Target>> {
        Ok(match target.modules()?.into_iter().find(|module| is_vm_library(&module.path)) {
            Some(library) => Ok(Self { target, library }),
            None => Err(target),
        })
    }

    fn describe(&self) -> Info {
        let (live, dump) = (self.target.live(), self.target.dump());
        let words = live.and_then(|live| live.process().cmdline().ok()).unwrap_or_default();
        let (jvm_args, command) = arguments::split(words.get(1..).unwrap_or_default());
        let release = self.release_file().unwrap_or_default();
        let value = |key| release.lines().find_map(|line| Some(line.strip_prefix(key)?.trim().trim_matches('"')));
        let version = ["JAVA_RUNTIME_VERSION=", "JAVA_VERSION="].into_iter().find_map(value).unwrap_or(UNKNOWN);
        let build: Vec<_> = ["IMPLEMENTOR=", "JVM_VERSION="].into_iter().filter_map(value).collect();
        // OpenJ9 writes every core, on request or after a crash, by forking and sending the copy this signal.
        let signal = dump.and_then(|dump| dump.signal);
        let is_own_doing = signal.is_some_and(|signal| signal.number == nix::libc::SIGSEGV && signal.code <= 0);
        Info {
            vm: VmInfo {
                untested: None,
                name: "Eclipse OpenJ9 VM".to_owned(),
                version: version.to_owned(),
                release: VmInfo::release_of(version),
                gc: arguments::policy(&jvm_args).unwrap_or(UNKNOWN).to_owned(),
                arch: self.target.arch().name().to_owned(),
                library: self.library.path.display().to_string(),
                description: build.join(", "),
            },
            pid: self.target.pid(),
            file: dump.map(|dump| dump.path.display().to_string()),
            signal: signal.filter(|_| !is_own_doing).map(|signal| Signal::new(signal.number, signal.tid)),
            trigger: is_own_doing.then(|| UNKNOWN_TRIGGER.to_owned()),
            command,
            uptime_seconds: self.target.uptime().map(|uptime| uptime.as_secs_f64()),
            threads: None,
            max_heap: arguments::max_heap(&jvm_args),
            jvm_args,
            collections: None,
            compressed_oops: None,
            compact_headers: false,
            inferred_layout: None,
        }
    }

    /// Only from a JDK that still has the library that was loaded.
    fn release_file(&self) -> Option<String> {
        self.target.map_module(&self.library).ok()?;
        let mut folders = self.library.path.ancestors().skip(1).take(DEEPEST);
        let file = folders.find_map(|folder| self.target.map_file(&folder.join("release")).ok())?;
        Some(String::from_utf8_lossy(file.get(..1 << 16).unwrap_or(&file)).into_owned())
    }
}

impl Source for Process {
    fn offer(&self) -> Option<Offer> {
        let instead = match self.target.live() {
            Some(live) => format!("`kill -QUIT {}` makes it write a javacore, which rsa opens", live.pid()),
            None => "open the javacore that was written beside it, or this file in the JDK's jdmpview".to_owned(),
        };
        Some(Offer {
            why: format!("{} is OpenJ9, whose memory rsa does not read", self.target.name()),
            views: if self.target.live().is_some() { &["info", "profile"] } else { &["info"] },
            advice: format!(
                ". For threads, heap and classes, {instead}; for the JIT, use `rsa jitlog` on a log of -Xjit:verbose"
            ),
        })
    }

    fn target(&self) -> Option<&Target> {
        Some(&self.target)
    }

    fn info(&self, _: &Budget) -> Result<Reading<Info>> {
        match self.target.live() {
            Some(live) if !live.is_alive() => Err(Error::Exited),
            live => Ok(Reading::new(self.describe(), Vec::new(), live.map(|_| 0.0))),
        }
    }
}
