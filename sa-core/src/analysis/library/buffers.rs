//! What the JDK and Netty keep outside the heap, reached from static fields with no walk of the heap.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::peek::Peek;
use crate::model::{Class, Object, ObjectReader, Value};
use crate::report::DirectBuffers;
use crate::{Addr, Result};

/// zlib's state for 32 KiB of window, and for a deflater its default `memLevel` of 8.
pub const DEFLATER_BYTES: u64 = 262 << 10;
pub const INFLATER_BYTES: u64 = 39 << 10;
/// Longer lists are counted only so far.
const LONGEST_LIST: usize = 100_000;
const CHUNK_LISTS: [&str; 6] = ["qInit", "q000", "q025", "q050", "q075", "q100"];

/// The loaded classes whose names end in one of `endings`, by that ending. Netty is often moved into another package.
fn classes(reader: &dyn ObjectReader, endings: &[&'static str]) -> Result<FxHashMap<&'static str, Vec<Class>>> {
    let mut found = FxHashMap::<_, Vec<_>>::default();
    for (class, name) in reader.named_classes()? {
        endings
            .iter()
            .filter(|ending| name.ends_with(**ending))
            .for_each(|it| found.entry(*it).or_default().push(class));
    }
    Ok(found)
}

/// The value of the first of `names` that the class has.
fn static_value(reader: &dyn ObjectReader, class: Class, names: &[&'static str]) -> Result<Option<Value>> {
    for name in names {
        if reader.field(class, name)?.is_some() && reader.mirror(class)?.is_some() {
            return class.static_value(reader, name).map(Some);
        }
    }
    Ok(None)
}

/// A `long`, or an `AtomicLong`.
fn counter(reader: &dyn ObjectReader, class: Class, names: &[&'static str]) -> Result<Option<u64>> {
    let value = static_value(reader, class, names)?;
    let boxed = value.and_then(Value::as_object).map(|atomic| atomic.integer(reader, "value")).transpose()?;
    Ok(boxed.or(value.and_then(Value::as_integer)).map(|count| count.max(0) as u64))
}

/// The counts, and where those of Netty's pooled chunks lie that the JDK does not count. Nothing clears them, so they may
/// not be resident.
pub fn direct(reader: &dyn ObjectReader) -> Result<(DirectBuffers, Vec<Range<Addr>>)> {
    const NAMES: [&str; 3] =
        ["java.nio.Bits", "netty.util.internal.PlatformDependent", "netty.buffer.PooledByteBufAllocator"];
    let (found, mut buffers, mut chunks) = (classes(reader, &NAMES)?, DirectBuffers::default(), Vec::new());
    let [bits, platforms, allocators] = NAMES.map(|name| found.get(name).map_or(&[][..], Vec::as_slice));
    for class in bits.iter().take(1) {
        buffers.count = counter(reader, *class, &["COUNT", "count"])?.unwrap_or(0);
        buffers.capacity = counter(reader, *class, &["TOTAL_CAPACITY", "totalCapacity"])?.unwrap_or(0);
        buffers.limit = counter(reader, *class, &["MAX_MEMORY", "maxMemory"])?.filter(|limit| *limit > 0);
    }
    for class in platforms {
        let own = counter(reader, *class, &["DIRECT_MEMORY_COUNTER"])?;
        buffers.netty = own.into_iter().chain(buffers.netty).reduce(u64::saturating_add);
    }
    for class in allocators.iter().filter(|_| buffers.netty > Some(0)) {
        let allocator = static_value(reader, *class, &["DEFAULT"])?.and_then(Value::as_object);
        chunks.extend(
            allocator
                .map(|it| reader.row("pool of Netty's", it.0, || pooled(reader, it)))
                .transpose()?
                .flatten()
                .unwrap_or_default(),
        );
    }
    Ok((buffers, chunks))
}

fn pooled(reader: &dyn ObjectReader, allocator: Object) -> Result<Vec<Range<Addr>>> {
    let (mut ranges, Some(arenas)) = (Vec::new(), allocator.reference(reader, "directArenas")?) else {
        return Ok(Vec::new());
    };
    for arena in arenas.references(reader)?.take(LONGEST_LIST) {
        let Some(arena) = arena? else { continue };
        for list in CHUNK_LISTS {
            let first =
                arena.reference(reader, list)?.map(|list| list.reference(reader, "head")).transpose()?.flatten();
            for chunk in chain(reader, first, "next")? {
                ranges.extend(chunk.reference(reader, "memory")?.map(|buffer| extent(reader, buffer)).transpose()?);
            }
        }
    }
    Ok(ranges)
}

/// Where a direct or mapped buffer's bytes are.
pub fn extent(reader: &dyn ObjectReader, buffer: Object) -> Result<Range<Addr>> {
    let start = Addr(buffer.integer(reader, "address")? as u64);
    Ok(start..start.plus(buffer.integer(reader, "capacity")?.max(0) as u64))
}

fn chain(reader: &dyn ObjectReader, mut next: Option<Object>, link: &'static str) -> Result<Vec<Object>> {
    let (mut members, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(member) = next.filter(|it| members.len() < LONGEST_LIST && seen.insert(*it)) {
        reader.budget().check()?;
        members.push(member);
        next = member.reference(reader, link)?;
    }
    Ok(members)
}

/// Whether an `Inflater` or a `Deflater` still has its native state.
pub fn is_open(reader: &dyn ObjectReader, stream: Object) -> Result<bool> {
    Ok(stream.reference(reader, "zsRef")?.map(|state| state.integer(reader, "address")).transpose()?.unwrap_or(0) != 0)
}

/// What is to be cleaned up when objects die: on JDK 8 the objects that have a finalizer, and later the actions of the
/// JDK's own cleaners.
fn awaiting_cleanup(reader: &dyn ObjectReader) -> Result<Vec<Object>> {
    const NAMES: [&str; 5] = [
        "java.lang.ref.Finalizer",
        "jdk.internal.ref.CleanerFactory",
        "jdk.internal.ref.Cleaner",
        "sun.misc.Cleaner",
        "java.nio.BufferCleaner",
    ];
    let (found, mut subjects) = (classes(reader, &NAMES)?, Vec::new());
    let root = |name, field| {
        let class = found.get(name).and_then(|classes| classes.first());
        class.map_or(Ok(None), |class| static_value(reader, *class, &[field])).map(|it| it.and_then(Value::as_object))
    };
    let mut add = |members: Vec<Object>, field| {
        for member in members {
            subjects.extend(if member.has_field(reader, field)? { member.reference(reader, field)? } else { None });
        }
        Ok::<_, crate::Error>(())
    };
    add(chain(reader, root(NAMES[0], "unfinalized")?, "next")?, "referent")?;
    add(chain(reader, root(NAMES[2], "first")?.or(root(NAMES[3], "first")?), "next")?, "thunk")?;
    let common = root(NAMES[1], "commonCleaner")?.map(|it| it.reference(reader, "impl")).transpose()?.flatten();
    let mut lists = Vec::from_iter(root(NAMES[4], "cleanerList")?);
    match common {
        Some(cleaner) if cleaner.has_field(reader, "activeList")? => {
            lists.extend(cleaner.reference(reader, "activeList")?)
        }
        Some(cleaner) => add(chain(reader, cleaner.reference(reader, "phantomCleanableList")?, "next")?, "action")?,
        None => {}
    }
    // From JDK 25 on, a list is a chain of arrays.
    for list in lists {
        for node in chain(reader, list.reference(reader, "head")?, "next")? {
            let Some(array) = node.reference(reader, "arr")? else { continue };
            add(
                array.references(reader)?.take(LONGEST_LIST).filter_map(Result::transpose).collect::<Result<_>>()?,
                "action",
            )?;
        }
    }
    Ok(subjects)
}

/// How many deflaters and inflaters have not been ended.
pub fn open_streams(reader: &dyn ObjectReader) -> Result<[u64; 2]> {
    let mut counts = [0; 2];
    for subject in awaiting_cleanup(reader)? {
        let name = subject.class_name(reader)?;
        for (count, class) in counts.iter_mut().zip(["java.util.zip.Deflater", "java.util.zip.Inflater"]) {
            let is_action = name.starts_with(class) && name.ends_with("ZStreamRef");
            *count += u64::from(is_action || *name == *class && is_open(reader, subject)?);
        }
    }
    Ok(counts)
}

/// The direct buffer of the JDK's, or the pooled chunk of Netty's, whose bytes include `addr`.
pub fn direct_buffer_at(reader: &dyn ObjectReader, addr: Addr) -> Result<Option<Range<Addr>>> {
    for subject in awaiting_cleanup(reader)? {
        if *subject.class_name(reader)? == *"java.nio.DirectByteBuffer$Deallocator" {
            let range = extent(reader, subject)?;
            if range.contains(&addr) {
                return Ok(Some(range));
            }
        }
    }
    Ok(direct(reader)?.1.into_iter().find(|chunk| chunk.contains(&addr)))
}

/// How many objects wait for their `finalize` method to be run.
pub fn awaiting_finalization(reader: &dyn ObjectReader) -> Result<u64> {
    let queue = Peek::statics(reader, reader.boot_class("java.lang.ref.Finalizer")?, "queue");
    queue.map_or(Ok(0), |queue| queue.count("queueLength"))
}
