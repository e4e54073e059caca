//! Tells from a sample whether its time is lost to a known cause, and which line is to blame.

use std::cmp::Reverse;
use std::time::Duration;

use rustc_hash::FxHashMap;
use types_db::Place;

use super::HotSpotCode;
use crate::analysis::doctor::{Cost, Costs};
use crate::analysis::is_of_the_jdk;
use crate::process::Live;
use crate::process::arch::Arch;
use crate::profiler::{self, Code};
use crate::report::{FindingKind, FrameKind, SampledFrame, Sampler, Syntax};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Klass, Method};
use crate::sources::hotspot::stack::JavaFrame;
use crate::{Addr, Error, Result, SampleOptions};

const FREQUENCY: u32 = 250;
const DURATION: Duration = Duration::from_secs(1);
/// An exception's constructors, and what they call, are no deeper in a stack.
const DEEPEST_CONSTRUCTOR: usize = 12;
/// `repne scasq`. A sample may land on it, or on the few instructions that note what it has found.
const SCAN: [u8; 3] = [0xf2, 0x48, 0xaf];
const AFTER_SCAN: i64 = 20;

#[derive(Default)]
pub struct Causes {
    samples: u64,
    has_scanned: bool,
    by_line: FxHashMap<(FindingKind, Method, Option<u32>), Blamed>,
}

#[derive(Default)]
struct Blamed {
    samples: u64,
    bci: u32,
    detail: Option<String>,
    is_proven: bool,
}

/// The inner error says why there can be no samples without a stop.
pub fn sample(probe: &Probe<'_>, live: &Live) -> Result<Result<Costs, String>> {
    let mut code = HotSpotCode::new(probe, Syntax::Intel);
    (code.causes, code.listings) = (Some(Causes::default()), None);
    let options =
        SampleOptions { duration: DURATION, frequency: FREQUENCY, sampler: Some(Sampler::Perf), ..Default::default() };
    let mut outcome = Ok(());
    // Samples that are lost, or left out in the kernel, make no finding wrong.
    match probe
        .tentatively(|| {
            outcome = profiler::run(live, &mut code, &options, probe.budget).map(drop);
            Ok(None::<()>)
        })
        .and(outcome)
    {
        Err(Error::Access(refusal)) => Ok(Err(format!("sampling without a stop is refused: {refusal}"))),
        outcome => outcome.map(|()| Ok(code.causes.unwrap_or_default().finish(probe))),
    }
}

impl Causes {
    /// `frames` and `java` are innermost first.
    pub fn note(
        &mut self,
        probe: &Probe<'_>,
        pc: Addr,
        code: &Code,
        frames: &[SampledFrame],
        java: &[JavaFrame],
    ) -> Option<()> {
        let top = java.first()?;
        self.samples += 1;
        let name = |frame: &JavaFrame| frame.method.name(probe).map(|it| it.qualified.clone()).unwrap_or_default();
        let own = || java.iter().find(|frame| !is_of_the_jdk(&name(frame))).unwrap_or(top);
        let runtime =
            || frames.iter().take_while(|frame| frame.descriptor.is_none()).map(|frame| frame.method.to_lowercase());
        let has_called = |parts: &[&str]| runtime().any(|name| parts.iter().any(|part| name.contains(part)));
        let is_handle = |frame: &JavaFrame| {
            let class = name(frame);
            let class = class.strip_prefix("java.lang.invoke.").unwrap_or_default();
            ["LambdaForm$", "Invokers", "DirectMethodHandle", "DelegatingMethodHandle", "MethodHandle::"]
                .iter()
                .any(|it| class.starts_with(it))
        };
        let (thrown, mut is_doubtful) = (exception(probe, java), false);
        let (cause, blamed) = match () {
            () if has_called(&["uncommontrap", "uncommon_trap", "deoptimization"]) => (FindingKind::TrapStorm, top),
            () if thrown.is_some() || has_called(&["exception"]) => (FindingKind::ExceptionStorm, own()),
            () if &*code.module == "interpreter" => (FindingKind::HotInterpreted, top),
            () if code.name.contains("table stub") => (FindingKind::MegamorphicSite, top),
            () if code.name.contains("subtype_check") || code.is_generated && is_in_scan(probe, pc) => {
                (FindingKind::TypeCheckScan, top)
            }
            () if code.compile_id.is_some() && follows_cached_interface(probe, pc) == Some(true) => {
                is_doubtful = true;
                (FindingKind::TypeCheckScan, top)
            }
            () if is_handle(top) => (FindingKind::OpaqueMethodHandle, own()),
            () => return None,
        };
        self.has_scanned |= cause == FindingKind::TypeCheckScan && !is_doubtful;
        let bci = blamed.bci.unwrap_or(0);
        // The interpreter is slow on every line.
        let line = blamed.method.line_at(probe, bci).ok()?.filter(|_| cause != FindingKind::HotInterpreted);
        let known = self.by_line.entry((cause, blamed.method, line)).or_default();
        (known.samples, known.bci, known.detail) = (known.samples + 1, bci, known.detail.take().or(thrown));
        // A constant handle leaves no frame of its own, though a sample may be taken to lie in its inlined code.
        known.is_proven |= cause != FindingKind::OpaqueMethodHandle || top.kind != FrameKind::Inlined;
        Some(())
    }

    fn finish(self, probe: &Probe<'_>) -> Costs {
        let cost = |((cause, method, line), blamed): ((_, Method, _), Blamed)| {
            let mut place = method.scope_at(probe, blamed.bci as i32).ok().filter(|_| blamed.is_proven)?;
            place.line = line;
            Some(Cost { cause, place, detail: blamed.detail, samples: blamed.samples })
        };
        let mut lines: Vec<_> = self.by_line.into_iter().filter_map(cost).collect();
        lines.retain(|it| it.cause != FindingKind::TypeCheckScan || self.has_scanned);
        lines.sort_by_key(|it| Reverse(it.samples));
        Costs { samples: self.samples, lines }
    }
}

/// The exception that these frames are making, and where.
fn exception(probe: &Probe<'_>, java: &[JavaFrame]) -> Option<String> {
    let is_throwable = |frame: &JavaFrame| {
        frame.method.name(probe).and_then(|it| it.holder.extends(probe, "java.lang.Throwable")).unwrap_or(false)
    };
    let outermost = java.get(..DEEPEST_CONSTRUCTOR).unwrap_or(java).iter().rposition(is_throwable)?;
    let (class, thrower) = (java.get(outermost)?.method.name(probe).ok()?.holder, java.get(outermost + 1)?);
    let line = thrower.method.line_at(probe, thrower.bci?).ok()?.map(|line| format!(":{line}")).unwrap_or_default();
    Some(format!("{}, thrown in {}{line}", class.name(probe).ok()?, thrower.method.name(probe).ok()?.qualified))
}

fn is_in_scan(probe: &Probe<'_>, pc: Addr) -> bool {
    let around = probe.bytes(pc.offset(-AFTER_SCAN), AFTER_SCAN as u64 + SCAN.len() as u64);
    probe.target().arch() == Arch::X86_64 && around.is_ok_and(|code| code.windows(SCAN.len()).any(|it| it == SCAN))
}

/// Whether the instruction before `pc` read the interface that a class remembers. Each scan writes that word, so threads
/// that scan wait longest here, for its cache line.
fn follows_cached_interface(probe: &Probe<'_>, pc: Addr) -> Option<bool> {
    const ACC_INTERFACE: u32 = 0x200;
    /// A `mov` of 64 bits into a register takes two bytes and its constant.
    const NEAR: i64 = 14;
    let Place::Offset(offset) = probe.vm.db.field("Klass::_secondary_super_cache")?.place else { return None };
    let code = probe.bytes(pc.offset(-NEAR), 2 * NEAR as u64).ok().filter(|_| probe.target().arch() == Arch::X86_64)?;
    let loads_an_interface = |bytes: &[u8; 10]| {
        let [0x48 | 0x49, 0xb8..=0xbf, constant @ ..] = bytes else { return false };
        let klass = Klass(Addr(u64::from_le_bytes(*constant)));
        klass.name(probe).and_then(|_| klass.access_flags(probe)).is_ok_and(|flags| flags & ACC_INTERFACE != 0)
    };
    Some(u64::from(*code.get(NEAR as usize - 1)?) == offset && code.array_windows().any(loads_an_interface))
}
