//! Reads OpenJ9's verbose JIT logs and HotSpot's `-XX:+PrintCompilation` and `LogCompilation`, in one pass and in bounded memory.

mod backlog;
mod compare;
mod hotspot;
mod log_compilation;
mod names;
mod openj9;
mod record;
mod statistics;
mod timeline;

use std::ops::ControlFlow;
use std::path::Path;

use memchr::memmem::Finder;

pub use self::compare::compare;
pub use self::log_compilation::add_reasons;
use self::statistics::{Methods, Statistics};
use crate::base::{file_kind, text};
use crate::process::files;
use crate::report::{JitLog, JitLogOptions};
use crate::{Budget, Error, Result};

/// One log, read.
pub struct Run {
    pub log: JitLog,
    pub warnings: Vec<String>,
    methods: Methods,
}

/// One compilation, ended or failed.
#[derive(Clone, Copy, Debug, Default)]
struct Compilation<'a> {
    /// As the log spells it.
    method: &'a str,
    level: &'a str,
    thread: Option<&'a str>,
    is_osr: bool,
    time_us: Option<u64>,
    failure: Option<&'a str>,
    at: Place,
}

/// Where in a run something happened.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Place {
    line: u64,
    ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Vm {
    HotSpot,
    OpenJ9,
}

/// Reads a log. Memory grows with the number of methods only if they are kept, for [`compare`].
pub fn read(path: &Path, options: &JitLogOptions, keeps_methods: bool, budget: &Budget) -> Result<Run> {
    let file = (path != Path::new("-") && path.is_file()).then(|| files::map(path).ok()).flatten();
    let mut parser = Parser::new(options, keeps_methods);
    // The log of a crash quotes a few compilations.
    if !file.as_ref().is_some_and(|bytes| file_kind::starts_as_crash_log(bytes)) {
        text::for_each_line(path, budget, |number, line| parser.line(number, line))?;
    }
    let has_none = parser.hotspot.records + parser.openj9.records == 0 && !parser.openj9.has_header;
    let kind = file.filter(|_| has_none).and_then(|bytes| file_kind::describe(path, &bytes));
    if let Some(kind) = kind.filter(|kind| kind != file_kind::JIT_LOG) {
        return Err(Error::Access(format!("{} is not a JIT log: {kind}", path.display())));
    }
    parser.finish(&path.display().to_string())
}

struct Parser<'a> {
    options: &'a JitLogOptions,
    marker: Option<Finder<'a>>,
    hotspot: hotspot::Parser,
    xml: log_compilation::Parser,
    openj9: openj9::Parser,
    tally: Statistics,
}

impl<'a> Parser<'a> {
    fn new(options: &'a JitLogOptions, keeps_methods: bool) -> Self {
        Self {
            options,
            marker: options.startup_marker.as_ref().map(Finder::new),
            hotspot: hotspot::Parser::new(),
            xml: log_compilation::Parser::default(),
            openj9: openj9::Parser::new(options.startup_marker.is_none()),
            tally: Statistics::new(keeps_methods),
        }
    }

    fn line(&mut self, number: u64, line: &str) -> ControlFlow<()> {
        self.tally.now.line = number;
        let is_marker = self.marker.as_ref().is_some_and(|marker| marker.find(line.as_bytes()).is_some());
        if !line.is_empty() && !self.recognises(line) {
            self.tally.unrecognised(line);
        }
        if is_marker {
            self.tally.end_startup();
        }
        if self.options.startup_only && self.tally.has_started() {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    /// Tries first the VM that has written more of the log so far.
    fn recognises(&mut self, line: &str) -> bool {
        let Self { hotspot, xml, openj9, tally, .. } = self;
        if (xml.has_header || line.starts_with('<')) && xml.line(line, tally) {
            hotspot.records += std::mem::take(&mut xml.records);
            return true;
        }
        match hotspot.records > openj9.records {
            true => hotspot.line(line, tally) || openj9.line(line, tally),
            false => openj9.line(line, tally) || hotspot.line(line, tally),
        }
    }

    fn finish(mut self, file: &str) -> Result<Run> {
        self.hotspot.flush(&mut self.tally);
        let mut warnings = Vec::new();
        let vm = match (self.hotspot.records, self.openj9.records) {
            (0, 0) if self.openj9.has_header => Vm::OpenJ9,
            (0, 0) if self.tally.now.line == 0 => return Err(Error::Access(format!("{file} is empty"))),
            (0, 0) => {
                return Err(Error::Access(format!(
                    "{file} has no line of a JIT log: rsa reads the uncompressed text of HotSpot's \
                     -XX:+PrintCompilation and LogCompilation, and of OpenJ9's -Xjit:verbose"
                )));
            }
            (hotspot, openj9) => {
                if hotspot.min(openj9) > 0 {
                    warnings.push(format!("{file} has lines of both HotSpot and OpenJ9, which are counted together"));
                }
                if hotspot > openj9 { Vm::HotSpot } else { Vm::OpenJ9 }
            }
        };
        if !self.tally.has_started() {
            match &self.options.startup_marker {
                Some(marker) => warnings.push(format!("no line of {file} holds '{marker}', so all of it was read")),
                None if self.options.startup_only => warnings.push(format!(
                    "{file} does not say where start-up ends, so all of it was read; name a line with --startup-marker"
                )),
                None => {}
            }
        }
        let (log, methods) = self.tally.finish(file, vm);
        Ok(Run { log, warnings, methods })
    }
}

#[cfg(test)]
fn parse(text: &str) -> Result<Run> {
    let options = JitLogOptions::default();
    let mut parser = Parser::new(&options, true);
    for (number, line) in (1..).zip(text.lines()) {
        let _ = parser.line(number, line.trim());
    }
    parser.finish("test.log")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "+ (", "! ", "warm", ") ", "Compiling ", "a/B.c()V", " @ ", "time=", "us", " Q_SZ=", " t=", "#JITSTATE: ", "\n",
        "\n", " ", "       ", "3", "4 ", "17 ", "18446744073709551615", "a.B::c", "::", " (5 bytes)", " (native)", "%", "é",
        "   COMPILE SKIPPED: ", " made not entrant", " time: ", " inlined: ", "[0.5s]", "[jit,compilation]", " queues=", ",",
        "\n7 9       4       a.B::c (5 bytes)", "\n+ (hot) a/B.c()V @ 1-2 ",
    ];

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_jumble_gives_tables_that_add_up(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..80)) {
            if let Ok(run) = parse(&pieces.concat()) {
                let log = &run.log;
                prop_assert_eq!(log.levels.iter().map(|level| level.count).sum::<u64>(), log.compiled);
                prop_assert_eq!(log.failures.iter().map(|reason| reason.count).sum::<u64>(), log.failed);
                prop_assert_eq!(log.timeline.compilations.iter().sum::<u64>(), log.compiled + log.failed);
                let again = parse(&pieces.concat()).unwrap();
                prop_assert!(compare(run, again).report.comparison.unwrap().methods.is_empty());
            }
        }
    }
}
