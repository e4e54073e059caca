//! What a sample of a start-up was for.

use std::sync::Arc;

use super::counts::by_name;
use crate::report::{NamedSamples, StackSamples};

/// By the starts of threads' names, which the kernel cuts to 15 characters.
const THREADS: [(&str, &[&str]); 2] = [
    ("jit", &["C1 Comp", "C2 Comp", "JVMCI", "Sweeper"]),
    ("gc", &["GC Thread", "G1 ", "Gang worker", "ZDriver", "ZWorker", "XWorker", "Shenandoah", "ParGC", "GC task"]),
];
/// By parts of frames' names. The innermost frame that fits decides.
const FRAMES: [(&str, &[&str]); 6] = [
    ("jit", &["CompileBroker::compiler_thread_loop"]),
    ("gc", &["VM_G1", "VM_Gen", "VM_Serial", "VM_Parallel", "VM_GC", "ConcurrentGCThread::run"]),
    ("verification", &["Verifier::verify", "VerifyClass"]),
    (
        "loading",
        &[
            "ClassFileParser::",
            "SystemDictionary::resolve_",
            "SystemDictionary::load_",
            "ClassLoader::loadClass",
            "ClassLoader::defineClass",
            "JVM_DefineClass",
            "JVM_LookupDefineClass",
        ],
    ),
    (
        "linkage",
        &[
            "InstanceKlass::link_class",
            "LinkResolver::",
            "InterpreterRuntime::resolve_",
            "SharedRuntime::resolve_",
            "MethodHandleNatives::link",
        ],
    ),
    ("initialisers", &["::<clinit>"]),
];
pub const UNKNOWN: &str = "[unknown]";

/// `frames` are innermost first, each a name and its kind as JSON spells it.
pub fn phase<'a>(thread: &str, frames: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> &'static str {
    let of_thread = THREADS.iter().find(|(_, starts)| starts.iter().any(|start| thread.starts_with(start)));
    let fitting = |(name, _): (&str, _)| FRAMES.iter().find(|(_, parts)| parts.iter().any(|part| name.contains(part)));
    let of_code = |frame| match frame {
        (UNKNOWN, _) => Some("unknown"),
        (_, "interpreted") => Some("interpreter"),
        (_, "compiled" | "inlined") => Some("compiled"),
        _ => None,
    };
    let named = of_thread.or_else(|| frames.clone().find_map(fitting)).map(|(phase, _)| *phase);
    named.or_else(|| frames.clone().find_map(of_code)).unwrap_or("vm")
}

pub fn split(stacks: &[StackSamples]) -> Vec<NamedSamples> {
    use crate::report::SampledKind::{Compiled, Inlined, Interpreted};
    let kind = |kind| match kind {
        Interpreted => "interpreted",
        Compiled | Inlined => "compiled",
        _ => "",
    };
    let of =
        |stack: &StackSamples| phase(&stack.thread, stack.frames.iter().rev().map(|it| (&*it.method, kind(it.kind))));
    let phases: Vec<(Arc<str>, _)> = stacks.iter().map(|stack| (of(stack).into(), stack.samples)).collect();
    by_name(phases.iter().map(|(phase, samples)| (phase, *samples)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_activity_counts() {
        let (initialiser, load) = (("Shop::<clinit>", "interpreted"), ("java.lang.ClassLoader::loadClass", "compiled"));
        let work = ("java.util.HashMap::put", "compiled");
        assert_eq!(phase("main", [work, load, initialiser].into_iter()), "loading");
        assert_eq!(phase("main", [work, initialiser, load].into_iter()), "initialisers");
        assert_eq!(phase("main", [("memcpy", "native"), work].into_iter()), "compiled");
        assert_eq!(phase("C2 CompilerThre", [load].into_iter()), "jit");
    }
}
