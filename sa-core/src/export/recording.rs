//! Writes a recording: a ring in one file, which is a whole run of frames after every write.
//!
//! The file never shrinks, since readers map it. Padding covers what is left of the entries that were overwritten.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind};
use std::os::unix::fs::FileExt;

use zstd::zstd_safe::{CCtx, CParameter};

use crate::model::recording::{Entry, RecordOptions, Report};
use crate::sources::recording::label::{self, LABEL_BYTES, Label, PADDING_BYTES, VERSION};

pub struct Ring<'a> {
    file: &'a File,
    most_bytes: u64,
    most_ms: i64,
    /// Where the next entry goes, and where the file ends.
    position: u64,
    end: u64,
    /// The offset and the time of each entry before the position, and of those from the last lap after it.
    behind: VecDeque<(u64, i64)>,
    ahead: VecDeque<(u64, i64)>,
    sequence: u64,
    /// It says which JVM this is, so each lap begins with it.
    info: Option<Vec<u8>>,
    context: CCtx<'static>,
    pub written: u64,
    /// How many entries could not be written, and why the last could not.
    pub lost: Option<(u64, io::Error)>,
}

impl<'a> Ring<'a> {
    pub fn new(file: &'a File, options: &RecordOptions) -> Self {
        // By this a reader knows that the end is still to come. Without locks, it only warns of that.
        let _ = file.lock();
        let mut context = CCtx::default();
        let _ = context.set_parameter(CParameter::ChecksumFlag(true));
        Self {
            file,
            most_bytes: options.max_size - PADDING_BYTES,
            most_ms: options.max_age.and_then(|age| age.as_millis().try_into().ok()).unwrap_or(i64::MAX),
            position: 0,
            end: 0,
            behind: VecDeque::new(),
            ahead: VecDeque::new(),
            sequence: 0,
            info: None,
            context,
            written: 0,
            lost: None,
        }
    }

    /// An entry that cannot be written leaves a gap in the numbers, and the next is tried all the same.
    pub fn append(&mut self, entry: &Entry) {
        let written = self.compress(entry).and_then(|frame| {
            self.place(entry.report.kind(), entry.time, &frame)?;
            if matches!(entry.report, Report::Info(_)) {
                self.info = Some(frame);
            }
            Ok(())
        });
        if let Err(error) = written {
            self.sequence += 1;
            self.lost = Some((self.lost.take().map_or(1, |(count, _)| count + 1), error));
        }
    }

    fn compress(&mut self, entry: &Entry) -> io::Result<Vec<u8>> {
        let mut json = BufWriter::new(zstd::Encoder::with_context(Vec::new(), &mut self.context));
        serde_json::to_writer(&mut json, entry)?;
        json.into_inner().map_err(|error| error.into_error())?.finish()
    }

    fn place(&mut self, kind: &str, time: i64, frame: &[u8]) -> io::Result<()> {
        let needed = (LABEL_BYTES + frame.len()) as u64 + PADDING_BYTES;
        if needed > self.most_bytes / 2 {
            return Err(io::Error::other("one would take over half of the ring; raise --max-size"));
        }
        let is_old = self.behind.front().is_some_and(|(_, oldest)| time - oldest > self.most_ms);
        if is_old || self.position + needed > self.most_bytes {
            self.begin_lap(time)?;
        }
        let is_full =
            |kind| matches!(kind, ErrorKind::StorageFull | ErrorKind::FileTooLarge | ErrorKind::QuotaExceeded);
        match self.write(kind, time, frame) {
            // The ring is then as large as the disk has let it grow.
            Err(error) if is_full(error.kind()) && needed <= self.end / 2 => {
                self.begin_lap(time).and_then(|()| self.write(kind, time, frame))
            }
            written => written,
        }
    }

    fn begin_lap(&mut self, time: i64) -> io::Result<()> {
        self.pad_to_the_end();
        (self.position, self.ahead) = (0, std::mem::take(&mut self.behind));
        self.info.clone().map_or(Ok(()), |info| self.write("info", time, &info))
    }

    /// Where that fails, readers skip the rest as damaged.
    fn pad_to_the_end(&mut self) {
        self.ahead.clear();
        if self.end > self.position {
            let _ = self.file.write_all_at(&label::padding(self.end - self.position), self.position);
        }
    }

    fn write(&mut self, kind: &str, time: i64, frame: &[u8]) -> io::Result<()> {
        let (kind, length) = (label::kind(kind), frame.len() as u32);
        let mut bytes = Label { version: VERSION, kind, sequence: self.sequence, time, length }.encode();
        bytes.extend(frame);
        let after = self.position + bytes.len() as u64;
        let is_dropped = |&mut (at, then): &mut (u64, i64)| at < after + PADDING_BYTES || time - then > self.most_ms;
        while self.ahead.pop_front_if(is_dropped).is_some() {}
        if after < self.end {
            bytes.extend(label::padding(self.ahead.front().map_or(self.end, |(next, _)| *next) - after));
        }
        if let Err(error) = self.file.write_all_at(&bytes, self.position) {
            self.end = self.file.metadata().map_or(self.end, |file| file.len());
            self.pad_to_the_end();
            return Err(error);
        }
        self.behind.push_back((self.position, time));
        self.end = self.end.max(self.position + bytes.len() as u64);
        (self.position, self.sequence, self.written) = (after, self.sequence + 1, self.written + after - self.position);
        Ok(())
    }
}

impl Drop for Ring<'_> {
    fn drop(&mut self) {
        // What has been written can be read whether or not these succeed.
        let _ = self.file.sync_data();
        let _ = self.file.unlock();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;

    use super::*;
    use crate::report::TimedNote;

    const SIZE: u64 = 64 << 10;

    /// A note of about `bytes` that do not compress.
    fn note(time: i64, bytes: usize) -> Entry {
        let noise =
            (0..bytes as u64 / 4).map(|it| format!("{:08x}", crc32fast::hash(&(it ^ time as u64).to_le_bytes())));
        Entry { time, warnings: Vec::new(), report: TimedNote { time: String::new(), text: noise.collect() }.into() }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..crate::seeded() })]

        #[test]
        fn after_every_write_the_file_is_the_newest_entries_and_nothing_else(
            sizes in prop::collection::vec(0..9000usize, 1..80),
            age in prop::option::of(1..30u64),
        ) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let options = RecordOptions { max_size: SIZE, max_age: age.map(Duration::from_millis), ..Default::default() };
            let mut ring = Ring::new(file.as_file(), &options);
            for (time, size) in (0..).zip(sizes) {
                ring.append(&note(time, size));
                let bytes = std::fs::read(file.path()).unwrap();
                let (labels, stray) = label::scan(&bytes);
                let mut times: Vec<_> = labels.iter().map(|(_, label)| label.time).collect();
                times.sort_unstable();
                prop_assert_eq!((stray, &times), (0, &Vec::from_iter(times[0]..=time)));
                prop_assert!(bytes.len() as u64 <= SIZE && age.is_none_or(|age| time - times[0] <= age as i64));
                let kept: u64 = labels.iter().map(|(_, label)| u64::from(label.length)).sum();
                prop_assert!(times[0] == 0 || age.is_some() || kept > SIZE / 2);
                let lines = zstd::decode_all(&bytes[..]).unwrap();
                let entries = serde_json::Deserializer::from_slice(&lines).into_iter::<serde_json::Value>();
                prop_assert_eq!(entries.map(Result::unwrap).count(), times.len());
            }
        }
    }
}
