//! Writes a dump again, with nothing but what rsa has understood of it, and on request without its primitive data.

use rustc_hash::FxHashSet;

use super::Hprof;
use super::format::{Item, Kind, Record, class, item, stored_size};
use super::outline::{END, FRAME, LOAD_CLASS, SEGMENT, TEXT, TRACE};
use crate::base::big_endian::BigEndian;
use crate::report::HeapDump;
use crate::{Budget, Reading, Result};

/// A segment is ended after so many bytes, and a larger array is written in pieces of this size.
const PIECE: usize = 1 << 20;
/// The title, the size of ids and the time.
const HEADER: usize = 31;
const RECORD_HEADER: usize = 9;

type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

fn record_header(tag: u8, length: usize) -> Vec<u8> {
    [&[tag, 0, 0, 0, 0][..], &(length as u32).to_be_bytes()].concat()
}

impl Hprof {
    /// The report's size is left for the caller, who may compress the bytes.
    pub fn write_copy(&self, out: Sink<'_>, redact: bool, budget: &Budget) -> Result<Reading<HeapDump>> {
        out(&[b"JAVA PROFILE 1.0.2\0", self.file.get(19..HEADER).unwrap_or_default()].concat())?;
        // The JVM writes every symbol that it has, and the constant strings of the program are among them.
        let mut names: FxHashSet<u64> = self.outline.class_names.values().copied().collect();
        names.extend(self.outline.frames.values().flat_map(|frame| [frame.method, frame.descriptor, frame.file]));
        for (_, body) in &self.survey.classes {
            let record = self.file.get(body.clone()).and_then(|body| class(&mut BigEndian::new(body, self.id_size())));
            names.extend(record.iter().flat_map(|it| it.statics.iter().chain(&it.fields)).map(|field| field.name));
        }
        let mut input = BigEndian::new(self.file.get(HEADER..self.outline.end).unwrap_or_default(), self.id_size());
        while let (whole, Some(tag), Some(_time), Some(length)) = (input.rest(), input.u8(), input.u32(), input.u32()) {
            let Some(body) = input.take(length as usize) else { break };
            let is_a_name = || BigEndian::new(body, self.id_size()).word().is_some_and(|id| names.contains(&id));
            if [LOAD_CLASS, FRAME, TRACE].contains(&tag) || tag == TEXT && is_a_name() {
                out(whole.get(..RECORD_HEADER + body.len()).unwrap_or_default())?;
            }
        }
        budget.begin("Writing the dump", self.outline.segments.iter().map(|it| it.len() as u64).sum());
        let mut objects = 0;
        for segment in self.outline.segments.iter().filter_map(|segment| self.file.get(segment.clone())) {
            objects += self.copy_segment(segment, out, redact, budget)?;
        }
        // A copy of a dump that is not whole must not say that it is.
        if self.is_whole() {
            out(&record_header(END, 0))?;
        }
        let report = HeapDump { objects, classes: self.survey.classes.len() as u64, bytes: 0 };
        Ok(Reading::new(report, self.warnings.clone(), None))
    }

    fn copy_segment(&self, segment: &[u8], out: Sink<'_>, redact: bool, budget: &Budget) -> Result<u64> {
        let (mut input, mut pending, mut objects) = (BigEndian::new(segment, self.id_size()), Vec::new(), 0);
        let flush = |pending: &mut Vec<u8>, following: usize, out: Sink<'_>| {
            let length = pending.len() + following;
            (length > 0).then(|| out(&record_header(SEGMENT, length)).and_then(|()| out(pending))).transpose()?;
            pending.clear();
            budget.advance(length as u64)
        };
        while let (whole, Some(item)) = (input.rest(), item(&mut input)) {
            let whole = whole.get(..whole.len() - input.rest().len()).unwrap_or_default();
            let record = if let Item::Object(record) = item { Some(record) } else { None };
            objects += u64::from(record.is_some_and(|record| record.kind != Kind::Class));
            match record.filter(|it| {
                it.body.len() > PIECE && matches!(it.kind, Kind::Primitives { .. } | Kind::References { .. })
            }) {
                Some(Record { kind, body, .. }) => {
                    flush(&mut pending, 0, out)?;
                    pending.extend(whole.get(..whole.len() - body.len()).unwrap_or_default());
                    flush(&mut pending, body.len(), out)?;
                    let zeros = (redact && matches!(kind, Kind::Primitives { .. })).then(|| vec![0; PIECE]);
                    body.chunks(PIECE).try_for_each(|piece| {
                        out(zeros.as_ref().and_then(|it| it.get(..piece.len())).unwrap_or(piece))
                    })?;
                }
                None => {
                    pending.extend(whole);
                    if let Some(record) = record.filter(|_| redact) {
                        let start = pending.len() - record.body.len();
                        self.redact(&record, pending.get_mut(start..).unwrap_or_default());
                    }
                }
            }
            if pending.len() > PIECE {
                flush(&mut pending, 0, out)?;
            }
        }
        flush(&mut pending, 0, out).map(|()| objects)
    }

    /// Zeroes all of a record's body but its references. What is not understood is zeroed too.
    fn redact(&self, record: &Record<'_>, body: &mut [u8]) {
        let (classes, id_size) = (&self.classes, self.id_size());
        match record.kind {
            Kind::References { .. } => {}
            Kind::Primitives { .. } => body.fill(0),
            Kind::Instance { class } => {
                body.fill(0);
                let described = classes.at(class).filter(|class| class.stored_size as usize == body.len());
                for declaring in described.into_iter().flat_map(|class| classes.lineage(class)) {
                    // The size of a virtual thread's stack is that of an object.
                    let is_kept = |name: &str| name == "size" && &*declaring.name == "jdk.internal.vm.StackChunk";
                    for field in declaring
                        .fields
                        .iter()
                        .filter(|it| !it.is_static && (it.type_code() == b'L' || is_kept(&it.name)))
                    {
                        let start = body.len().saturating_sub(field.place as usize);
                        let range = start..start + stored_size(field.type_code(), id_size);
                        if let Some((to, from)) = body.get_mut(range.clone()).zip(record.body.get(range)) {
                            to.copy_from_slice(from);
                        }
                    }
                }
            }
            Kind::Class => {
                let values = class(&mut BigEndian::new(record.body, id_size))
                    .into_iter()
                    .flat_map(|it| it.statics.into_iter().chain(it.constants));
                for value in values.filter(|value| value.type_code != b'L') {
                    let start = value.place as usize;
                    body.get_mut(start..start + stored_size(value.type_code, id_size)).unwrap_or_default().fill(0);
                }
            }
        }
    }
}
