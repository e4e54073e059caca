//! Thread-local allocation buffers (`gc/shared/threadLocalAllocBuffer.hpp`). The part of one that its thread has not
//! used yet holds no objects.

use types_db::layout::heap::{Tlab, TlabFiller};

use super::survey::{Form, Span, read_structures};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::oop::ObjectFormat;
use crate::sources::hotspot::threads::list::java_threads;
use crate::{Addr, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Buffer {
    start: Addr,
    top: Addr,
    end: Addr,
}

/// In address order. One that is being replaced is left out; if that matters, its span then fails to parse.
pub fn buffers(probe: &Probe<'_>) -> Result<Vec<Buffer>> {
    let (layout, format) = (probe.layout::<Tlab>()?, ObjectFormat::of(probe)?);
    let filler = match layout.filler {
        TlabFiller::ArrayHeader => format.array_length_offset() + 4,
        TlabFiller::SmallestObject if format.alignment >= 16 => 0,
        TlabFiller::SmallestObject => 16,
        TlabFiller::Words(words) => u64::from(probe.global(words)? as u16) * 8,
    };
    let prefetched = layout.prefetch_words.map_or(Ok(0), |words| probe.global(words))?;
    let reserve = filler.max(u64::from(prefetched as u16) * 8).next_multiple_of(format.alignment);
    let addresses: Vec<_> = java_threads(probe)?.iter().map(|thread| thread.plus(layout.in_thread.offset)).collect();
    let decode = |bytes: &Vec<u8>| {
        let (start, top, end) = (layout.start.read(bytes)?, layout.top.read(bytes)?, layout.end.read(bytes)?);
        let is_sound = 0 < start && start <= top && top <= end && (start | top | end).is_multiple_of(8);
        is_sound.then_some(Buffer { start: Addr(start), top: Addr(top), end: Addr(end.checked_add(reserve)?) })
    };
    let mut buffers: Vec<_> = read_structures(probe, &addresses, layout.size.0)?.iter().filter_map(decode).collect();
    buffers.sort();
    Ok(buffers)
}

/// Gives the used part of each buffer a span of its own, and leaves out the rest of it.
pub fn cut_out(spans: &[Span], buffers: &[Buffer], is_live: bool) -> Vec<Span> {
    let mut parts = Vec::new();
    for span in spans {
        let mut start = span.start;
        let from_span = buffers.iter().skip(buffers.partition_point(|buffer| buffer.start < span.start));
        for buffer in
            from_span.take_while(|buffer| buffer.start < span.end && matches!(span.form, Form::Packed | Form::Opaque))
        {
            if buffer.start >= start && buffer.end <= span.end {
                parts.push(Span { start, end: buffer.start, ..*span });
                parts.push(Span { start: buffer.start, end: buffer.top, form: Form::Buffer { is_live }, ..*span });
                start = buffer.end;
            }
        }
        parts.push(Span { start, ..*span });
    }
    parts.retain(|part| part.start < part.end);
    parts
}
