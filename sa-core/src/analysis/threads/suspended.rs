//! Work that waits with no thread: Kotlin's coroutines and chains of `CompletableFuture`, as logical stacks.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Result;
use crate::analysis::heap::objects::in_place;
use crate::analysis::library::peek::Peek;
use crate::base::allowance::require_rows;
use crate::model::{Class, HeapReader, Instance, Object, ObjectReader, Scope};
use crate::report::{FrameKind, ObjectSummary, StackFrame, Suspended, SuspendedGroup};

const CONTINUATION: &str = "kotlin.coroutines.jvm.internal.BaseContinuationImpl";
const FUTURE: &str = "java.util.concurrent.CompletableFuture";
const DEEPEST: usize = 200;
const BYTES_PER_OBJECT: u64 = 100;

/// A continuation's class and the point at which it waits; or a stage's class and that of its function.
type Step = (Class, i64, Option<Class>);

/// Each logical stack with its count, and the steps' objects of its first.
type Groups<'a> = FxHashMap<Vec<Step>, (u64, Instance, Vec<Peek<'a>>)>;

pub fn read(heap: &dyn HeapReader) -> Result<Suspended> {
    heap.require_values()?;
    let (reader, all): (&dyn ObjectReader, _) = (heap, heap.named_classes()?);
    let extending = |base| {
        all.iter()
            .map(|(class, _)| *class)
            .filter(|class| reader.extends(*class, base).unwrap_or(false))
            .collect::<Vec<_>>()
    };
    let (continuations, futures) = (extending(CONTINUATION), extending(FUTURE));
    if continuations.is_empty() && futures.is_empty() {
        return Ok(Suspended { groups: Vec::new() });
    }
    // Work that nothing can resume is garbage, and looks the same.
    in_place(heap, Scope::Live, || {
        let instances = heap.instances(Scope::Live, &[&continuations[..], &futures].concat())?;
        require_rows(instances.len(), "continuations and futures", BYTES_PER_OBJECT)?;
        let (of_coroutines, of_futures): (Vec<_>, Vec<_>) =
            instances.into_iter().partition(|it| continuations.contains(&it.class));
        let mut groups = Vec::new();
        for (kind, found) in
            [("coroutine", coroutines(reader, &of_coroutines)?), ("future", chains(reader, &of_futures)?)]
        {
            for (steps, (count, first, objects)) in found {
                let frames = steps
                    .iter()
                    .zip(objects)
                    .map(|(step, it)| if kind == "future" { stage(it) } else { resumption(it, step.1) });
                let (class, address) = (first.class.name(reader)?.to_string(), first.object.0);
                let example = ObjectSummary {
                    address,
                    size: first.size,
                    value: None,
                    handle: reader.moment()?.handle(&class, address),
                    class,
                };
                groups.push(SuspendedGroup {
                    kind,
                    count,
                    frames: frames.map(|it| it.map(Arc::new)).collect::<Result<_>>()?,
                    example,
                });
            }
        }
        groups.sort_by_key(|group| (Reverse(group.count), group.example.address));
        Ok(Suspended { groups })
    })
}

/// Each continuation leads to that of its caller, so one that none leads to is the innermost.
fn coroutines<'a>(reader: &'a dyn ObjectReader, instances: &[Instance]) -> Result<Groups<'a>> {
    let is_waiting = |it: &Peek<'_>| {
        let has_ended = it.maybe("intercepted").is_some_and(|it| it.is_like("CompletedContinuation"));
        it.is(CONTINUATION) && it.number("label").is_ok_and(|label| label != 0) && !has_ended
    };
    let waiting: Vec<_> = instances.iter().filter(|it| is_waiting(&it.object.peek(reader))).collect();
    let callers: FxHashSet<Object> =
        waiting.iter().filter_map(|it| Some(it.object.peek(reader).maybe("completion")?.object)).collect();
    let mut groups = Groups::default();
    for innermost in waiting.into_iter().filter(|it| !callers.contains(&it.object)) {
        reader.budget().check()?;
        let mut stack = innermost.object.peek(reader).chain("completion", DEEPEST);
        stack.retain(is_waiting);
        let steps = stack.iter().filter_map(|it| Some((it.object.class(reader).ok()?, it.number("label").ok()?, None)));
        groups.entry(steps.collect()).or_insert((0, *innermost, stack)).0 += 1;
    }
    Ok(groups)
}

/// The compiler notes a continuation's function, its file, and the line of each point at which it can wait.
fn resumption(it: Peek<'_>, label: i64) -> Result<StackFrame> {
    let notes = it
        .reader
        .annotations(it.object.class(it.reader)?)
        .into_iter()
        .find(|text| text.contains("DebugMetadata("))
        .unwrap_or_default();
    let value = |key: &str, end: char| {
        [format!("({key}"), format!(", {key}")].iter().find_map(|start| notes.split_once(start)?.1.split(end).next())
    };
    let method =
        value("c=\"", '"').zip(value("m=\"", '"')).map(|(class, name)| format!("{}::{name}", class.replace('/', ".")));
    let line = value("l={", '}')
        .and_then(|lines| lines.split(", ").nth(usize::try_from(label.checked_sub(1)?).ok()?)?.parse().ok());
    let method = method.map_or_else(|| it.class_name().map(|class| format!("{class}::invokeSuspend")), Ok)?;
    Ok(StackFrame {
        method: method.into(),
        file: value("f=\"", '"').map(Into::into),
        line,
        kind: FrameKind::Unknown,
        ..StackFrame::default()
    })
}

/// A future that is not complete has a stack of the stages that wait for it, each with the future that it completes.
fn chains<'a>(reader: &'a dyn ObjectReader, instances: &[Instance]) -> Result<Groups<'a>> {
    // Where several wait for one future, the first to have asked stands for them.
    let next = |future: Peek<'a>| {
        future.maybe("stack").filter(|_| future.maybe("result").is_none())?.chain("next", DEEPEST).pop()
    };
    let own = |stage: Peek<'a>| stage.maybe("base").unwrap_or(stage);
    let stages =
        |future: Peek<'a>| future.maybe("stack").map(|stack| stack.chain("next", usize::MAX)).unwrap_or_default();
    let futures = instances.iter().map(|it| it.object.peek(reader)).filter(|it| it.maybe("result").is_none());
    let dependent: FxHashSet<_> =
        futures.flat_map(stages).filter_map(|stage| Some(own(stage).maybe("dep")?.object)).collect();
    let mut groups = Groups::default();
    for source in instances.iter().filter(|it| !dependent.contains(&it.object)) {
        reader.budget().check()?;
        let chain = std::iter::successors(next(source.object.peek(reader)).map(own), |stage| {
            next(stage.maybe("dep")?).map(own)
        });
        let chain: Vec<_> = chain.take(DEEPEST).collect();
        let step = |it: &Peek<'_>| {
            Some((it.object.class(reader).ok()?, 0, it.maybe("fn").and_then(|it| it.object.class(reader).ok())))
        };
        if !chain.is_empty() {
            groups.entry(chain.iter().filter_map(step).collect()).or_insert((0, *source, chain)).0 += 1;
        }
    }
    Ok(groups)
}

/// Its function; else what kind of stage it is, such as `CompletableFuture$Signaller` for a thread that waits.
fn stage(it: Peek<'_>) -> Result<StackFrame> {
    Ok(StackFrame {
        method: it.maybe("fn").unwrap_or(it).code_name()?.into(),
        kind: FrameKind::Unknown,
        ..StackFrame::default()
    })
}
