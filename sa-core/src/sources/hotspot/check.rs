//! Tries each subsystem on a small sample, to say which views this JVM has lost. Nothing is stopped.

use types_db::Layout;
use types_db::layout::heap::{HandleChunk, OopStorage, RootStyle, Roots};
use types_db::layout::threads::{
    ClassInitialization, ContinuationEntry, HiddenMethods, JavaThread, LockStack, Monitor,
};

use super::classes::definition::Definition;
use super::classes::{cds, loaders};
use super::code::{self, NMethod, NMethodState};
use super::collectors::barrier::Barrier;
use super::collectors::survey::Survey;
use super::compiler::{events, queue, status};
use super::counters::perfdata::PerfData;
use super::heap::classes::Classes;
use super::meta::{Klass, Method};
use super::{Probe, flags, info, mdo, memory};
use crate::Result;
use crate::analysis::library::properties;
use crate::report::{SubsystemCheck, ThreadOptions};
use crate::sources::hotspot::threads::allocation;
use crate::sources::hotspot::threads::dump::dump;

/// How many nmethods, and how many profiles, are decoded.
const SAMPLE: usize = 50;

struct Subsystem {
    name: &'static str,
    /// Reads through all that the subsystem rests on, so that it fails with any of it.
    sample: fn(&Probe<'_>) -> Result<()>,
    /// The views that fail, or are partial, without it.
    views: &'static str,
}

const SUBSYSTEMS: [Subsystem; 20] = [
    Subsystem {
        name: "version and arguments",
        sample: |it| info::read(it).map(drop),
        views: "info overview threads pools",
    },
    Subsystem { name: "flags", sample: |it| flags::all(it).map(drop), views: "flags" },
    Subsystem {
        name: "performance counters",
        sample: |it| PerfData::read(it)?.add_header(it),
        views: "counters jit overview doctor",
    },
    Subsystem { name: "objects", sample: objects, views: "props inspect specializations" },
    Subsystem {
        name: "classes and loaders",
        sample: |it| loaders::read(it).map(drop),
        views: "classes loaders class method cds doctor overview",
    },
    Subsystem {
        name: "class definitions",
        sample: |it| Definition::read(it, Klass::well_known(it, "java.lang.String")?).map(drop),
        views: "class method annotate mdo sites inlining disasm allocations calls uses",
    },
    Subsystem { name: "shared archives", sample: |it| cds::read(it).map(drop), views: "cds snapshot" },
    Subsystem { name: "native memory", sample: |it| memory::tracking::read(it).map(drop), views: "nmt" },
    Subsystem { name: "resident memory", sample: |it| memory::read(it).map(drop), views: "memory doctor" },
    Subsystem {
        name: "allocation counters",
        sample: |it| allocation::of_all_threads(it).map(drop),
        views: "gc profile",
    },
    Subsystem {
        name: "heap spaces",
        sample: heap_spaces,
        views: "heap gc pools suspended histo objects strings duplicates inspect whatis referrers path retained suspects holders waste query memory loaders hprof overview doctor threads",
    },
    Subsystem {
        name: "roots",
        sample: roots,
        views: "histo suspended referrers path retained suspects holders waste query memory loaders hprof",
    },
    Subsystem {
        name: "threads and stacks",
        sample: stacks,
        views: "threads pools suspended profile doctor histo referrers path retained suspects holders waste query memory loaders hprof snapshot",
    },
    Subsystem { name: "locks and virtual threads", sample: locks, views: "threads pools doctor" },
    Subsystem {
        name: "code cache",
        sample: |it| code::inventory::code_cache(it).map(drop),
        views: "codecache nmethods whatis overview jit doctor",
    },
    Subsystem {
        name: "compiled code",
        sample: compiled_code,
        views: "disasm inlining inlined calls allocations annotate record profile pools suspended threads doctor histo referrers path retained suspects holders waste query memory loaders hprof",
    },
    Subsystem {
        name: "profiles",
        sample: profiles,
        views: "mdo sites annotate inlining calls allocations jit doctor class method overview",
    },
    Subsystem { name: "compile queues", sample: |it| queue::read(it).map(drop), views: "queue jit overview doctor" },
    Subsystem { name: "compilers", sample: |it| status::read(it).map(drop), views: "jit inlining calls doctor" },
    Subsystem { name: "event logs", sample: |it| events::read(it).map(drop), views: "events jit gc doctor" },
];

/// A subsystem that fails costs a warning.
pub fn subsystems(probe: &Probe<'_>) -> Result<Vec<SubsystemCheck>> {
    let check = |subsystem: &Subsystem| {
        let own = Probe::new(probe.vm, probe.budget);
        let problem = match own.reread(|| (subsystem.sample)(&own)) {
            Err(error) if error.is_fatal() => return Err(error),
            Err(error) => Some(error.to_string()),
            Ok(()) => own.take_warnings().into_iter().next(),
        };
        problem.iter().for_each(|problem| probe.warn("subsystem", format_args!("{}: {problem}", subsystem.name)));
        let lost_views = subsystem.views.split(' ').filter(|_| problem.is_some()).collect();
        Ok(SubsystemCheck { name: subsystem.name, ok: problem.is_none(), problem, lost_views })
    };
    SUBSYSTEMS.iter().map(check).collect()
}

fn resolves<L: Layout>(probe: &Probe<'_>) -> Result<()> {
    probe.layout::<L>().map(drop)
}

fn objects(probe: &Probe<'_>) -> Result<()> {
    probe.between_collections(|| properties::as_they_are(probe)).map(drop)
}

fn heap_spaces(probe: &Probe<'_>) -> Result<()> {
    probe.between_collections(|| {
        Barrier::read(probe, Some(&Survey::parsable(probe)?))?;
        Classes::new(probe).map(drop)
    })
}

/// Roots can only be read in a JVM that stands still.
fn roots(probe: &Probe<'_>) -> Result<()> {
    let layout = probe.layout::<Roots>()?;
    if layout.style != RootStyle::Blocks {
        resolves::<OopStorage>(probe)?;
        resolves::<HandleChunk>(probe)?;
    }
    super::meta::all_classes(probe).map(drop)
}

fn stacks(probe: &Probe<'_>) -> Result<()> {
    dump(probe, &ThreadOptions { never_stop: true, locals: true, ..ThreadOptions::default() }).map(drop)
}

fn locks(probe: &Probe<'_>) -> Result<()> {
    resolves::<Monitor>(probe)?;
    resolves::<LockStack>(probe)?;
    resolves::<types_db::layout::threads::CriticalRegions>(probe)?;
    resolves::<ClassInitialization>(probe)?;
    if probe.layout::<JavaThread>()?.virtual_thread.is_some() {
        resolves::<ContinuationEntry>(probe)?;
        resolves::<HiddenMethods>(probe)?;
    }
    Ok(())
}

fn compiled_code(probe: &Probe<'_>) -> Result<()> {
    let decode = |nmethod: &NMethod| {
        let debug = nmethod.debug_info(probe)?;
        for desc in &debug.pcs {
            desc.flag_names(probe)?;
            debug.scopes(probe, *desc)?.iter().try_for_each(|scope| debug.locals(scope).map(drop))?;
        }
        nmethod.blob.oop_maps(probe)?.iter().try_for_each(|map| map.items(probe).map(drop))?;
        nmethod.relocations(probe)?;
        nmethod.handlers(probe).map(drop)
    };
    probe.codelets()?;
    probe.stub_routines()?;
    resolves::<types_db::layout::jit::RegisterNames>(probe)?;
    for nmethod in probe.nmethods()?.iter().rev().filter(|it| it.state == NMethodState::InUse).take(SAMPLE) {
        match decode(nmethod) {
            Err(_) if !nmethod.is_current(probe)? => {}
            result => result?,
        }
    }
    Ok(())
}

fn profiles(probe: &Probe<'_>) -> Result<()> {
    resolves::<types_db::layout::jit::MethodData>(probe)?;
    let profiled = mdo::each_method(probe, |method: Method| Ok(method.profile(probe)?.map(|_| method)))?;
    profiled.into_iter().take(SAMPLE).try_for_each(|method| mdo::profile_of(probe, method, true).map(drop))
}
