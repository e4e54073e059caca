//! The recorder, and its file as a target.

mod endings;
mod format;
mod incidents;
mod outputs;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::support::*;

fn incident(jdk: &Jdk) -> Launch {
    jdk.fixture("Incident").small().flags("-XX:+UseG1GC")
}

/// `rsa record` at work, at twenty ticks a second.
struct Recorder {
    running: Running,
    recording: Recording,
}

struct Recording {
    file: PathBuf,
    dir: TempDir,
}

impl Recorder {
    fn start(jvm: &Jvm, options: &str) -> Self {
        let interval = if options.contains("--interval") { "" } else { "--interval 50ms" };
        Self::of(jvm.rsa("record -o box.rec").line(interval).line(options))
    }

    fn of(record: Run) -> Self {
        let dir = scratch_dir();
        let (running, file) = (record.current_dir(&dir).start(), dir.path().join("box.rec"));
        let recorder = Self { running, recording: Recording { file, dir } };
        recorder.await_next("gauges", 1);
        recorder
    }

    /// Waits for so many more entries of a kind, and gives the last.
    #[track_caller]
    fn await_next(&self, kind: &str, count: usize) -> RecordedEntry {
        let known = self.recording.entries().iter().map(|it| it.sequence).max();
        wait_for_some(kind, || {
            assert!(!self.running.has_ended(), "the recorder has ended");
            let mut entries = self.recording.entries();
            entries.sort_by_key(|it| it.sequence);
            entries.into_iter().filter(|it| it.kind == kind && Some(it.sequence) > known).nth(count - 1)
        })
    }

    /// The first may have been begun before this call, so only the second is sure to be of what is so now.
    fn await_diagnosis(&self) -> RecordedEntry {
        self.await_next("doctor", 2)
    }

    #[track_caller]
    fn stop(self) -> Recording {
        self.running.signal(Signal::SIGINT);
        self.finish().0
    }

    #[track_caller]
    fn finish(self) -> (Recording, Outcome) {
        (self.recording, self.running.finish().exits_with_one_of(&[0, 3]))
    }
}

impl Recording {
    fn entries(&self) -> Vec<RecordedEntry> {
        RecordedEntry::all_in(&fs::read(&self.file).unwrap_or_default())
    }

    fn count(&self, kind: &str) -> usize {
        self.entries().iter().filter(|it| it.kind == kind).count()
    }

    /// A view at the time of an entry.
    #[track_caller]
    fn at(&self, entry: &RecordedEntry, command: &str) -> Value {
        self.file.json_maybe_partial(&format!("{command} --at {}", time_of(entry)))
    }
}

fn time_of(entry: &RecordedEntry) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(entry.unix_ms as i64).unwrap())
}
