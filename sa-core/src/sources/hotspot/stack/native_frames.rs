//! Names the C and C++ frames of a report. That is done last and for all at once, since debug information is costly.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Activation, RawFrame};
use crate::process::native::library::Library;
use crate::process::native::lines::{SourcePlace, source_places};
use crate::report::{NativeCode, StackFrame};
use crate::sources::hotspot::Probe;
use crate::{Addr, Result};

pub const SIGNAL_FRAME: &str = "<signal handler called>";
const NO_SYMBOL: &str = "??";

type Frames = Vec<Arc<StackFrame>>;

/// The report's frame for one that is not a Java method. A function's name is left empty, for [`name_all`].
pub fn unnamed(frame: &RawFrame) -> Option<Arc<StackFrame>> {
    let method = match &frame.activation {
        Activation::Foreign => "".into(),
        Activation::Signal(_) => SIGNAL_FRAME.into(),
        Activation::Stub(blob) => blob.name.clone(),
        _ => return None,
    };
    let code = NativeCode { address: frame.at.pc, library: None, offset: None, inlined: false };
    Some(Arc::new(StackFrame { method, code: Some(code), ..StackFrame::default() }))
}

/// For each unnamed frame its pc, and an address inside its instruction: a return address lies just past the call.
fn places(frames: &Frames) -> impl Iterator<Item = Option<(Addr, Addr)>> {
    let callees = std::iter::once(None).chain(frames.iter().map(Some));
    frames.iter().zip(callees).map(|(frame, callee)| {
        let pc = frame.code.as_ref().filter(|_| frame.method.is_empty())?.address;
        Some((pc, pc.offset(-i64::from(callee.is_some_and(|callee| &*callee.method != SIGNAL_FRAME)))))
    })
}

pub fn name_all(probe: &Probe<'_>, stacks: Vec<&mut Frames>) -> Result<()> {
    let wanted: BTreeSet<_> = stacks.iter().flat_map(|frames| places(frames)).flatten().collect();
    let mut by_library = BTreeMap::<_, (_, Vec<_>)>::new();
    for place in wanted {
        let library = probe.library_at(place.1);
        by_library.entry(library.as_ref().map(|it| it.module.base)).or_insert((library, Vec::new())).1.push(place);
    }
    let mut named = FxHashMap::default();
    for (library, wanted) in by_library.into_values() {
        probe.budget.begin(format!("Reading the symbols of {}", library.as_ref().map_or("", |it| &it.name)), 0);
        probe.budget.check()?;
        let addresses: Vec<_> = wanted.iter().map(|(_, within)| *within).collect();
        let sources = library.as_ref().and_then(|library| source_places(probe.target(), library, &addresses));
        let mut sources = sources.into_iter().flatten();
        for place in wanted {
            named.insert(place, name(probe, library.as_deref(), place, sources.next().unwrap_or_default()));
        }
    }
    for frames in stacks {
        let expanded = frames.iter().zip(places(frames)).flat_map(|(frame, place)| {
            place.and_then(|place| named.get(&place)).map_or(std::slice::from_ref(frame), Vec::as_slice)
        });
        *frames = expanded.cloned().collect();
    }
    Ok(())
}

/// One frame for the function, and one before it for each that was inlined there.
fn name(
    probe: &Probe<'_>,
    library: Option<&Library>,
    (pc, within): (Addr, Addr),
    mut sources: Vec<SourcePlace>,
) -> Frames {
    let mut outermost = sources.pop().unwrap_or_default();
    let symbol = library.and_then(|library| library.symbol(probe.target(), within));
    outermost.function = symbol.map(|(name, _)| name).or(outermost.function);
    let frame = |(source, inlined): (SourcePlace, bool)| {
        let (library, offset) = library.map(|it| (it.name.clone(), pc.since(it.module.base))).unzip();
        Arc::new(StackFrame {
            method: source.function.as_deref().unwrap_or(NO_SYMBOL).into(),
            file: source.file.map(Arc::from),
            line: source.line,
            code: Some(NativeCode { address: pc, library, offset, inlined }),
            ..StackFrame::default()
        })
    };
    sources.into_iter().map(|source| (source, true)).chain([(outermost, false)]).map(frame).collect()
}
