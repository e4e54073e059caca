//! What the compilers are doing, and what has gone wrong for them.

use std::sync::Arc;

use super::TrapCount;
use crate::Addr;
use crate::report::words::{self, Word};

report! {
    /// The compilers' work in hand.
    #[derive(Default, serde::Deserialize)]
    pub struct CompileQueues {
        /// One for each compiler that the JVM runs.
        pub queues: Vec<CompileQueue>,
        /// What is being compiled now.
        pub active: Vec<CompileTask>,
        /// Every compiler thread, busy or not.
        pub threads: Vec<CompilerThread>,
    }

    /// The methods that wait for one compiler.
    #[derive(serde::Deserialize)]
    pub struct CompileQueue {
        /// `C1`, `C2` or `JVMCI`.
        pub compiler: String,
        /// In order of arrival. The compiler takes the hottest first.
        pub tasks: Vec<CompileTask>,
    }

    /// One requested compilation.
    #[derive(serde::Deserialize)]
    pub struct CompileTask {
        /// The id that its code will have.
        pub compile_id: u32,
        /// The method.
        pub method: Arc<str>,
        /// Its descriptor.
        pub descriptor: Arc<str>,
        /// The tier.
        pub level: u8,
        /// Whether it is for a running loop.
        pub osr: bool,
        /// The bci of that loop.
        pub osr_bci: Option<u32>,
        /// The size of the method's bytecode.
        pub bytecode_size: u64,
        /// How long it has waited or, once started, been compiled. JDK 8 does not say.
        pub seconds: Option<f64>,
        /// The thread that compiles it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub thread: Option<String>,
    }

    /// A thread of a compiler.
    #[derive(serde::Deserialize)]
    pub struct CompilerThread {
        /// Such as `C2 CompilerThread0`.
        pub name: String,
        /// `C1`, `C2` or `JVMCI`.
        pub compiler: String,
        /// The kernel's id for it.
        pub tid: i32,
        /// The processor time that it has used. A core does not say.
        pub cpu_seconds: Option<f64>,
        /// The id of its task, if it has one.
        pub compile_id: Option<u32>,
    }

    /// The state of just-in-time compilation.
    #[derive(serde::Deserialize)]
    pub struct Jit {
        /// Whether methods are still being compiled.
        pub enabled: bool,
        /// Why they are not, or not by every compiler.
        pub restriction: Option<String>,
        /// Since the VM started. Absent under `-XX:-UsePerfData`, and where a core lacks the counters.
        pub totals: Option<CompileTotals>,
        /// Each compiler.
        pub compilers: Vec<CompilerSummary>,
        /// Each tier that has code.
        pub tiers: Vec<TierSummary>,
        /// Every compiler thread that is alive.
        pub threads: Vec<CompilerThread>,
        /// Methods that a compiler has given up on.
        pub not_compilable: Vec<NotCompilable>,
        /// Methods whose optimised code was thrown away, most often first.
        pub recompiled: Vec<Recompiled>,
        /// Uncommon traps by method and reason, most frequent first.
        pub deoptimizations: Vec<Deoptimization>,
        /// All uncommon traps since the VM started. Absent if libjvm.so is stripped.
        pub traps: Option<Vec<TrapCount>>,
    }

    /// The VM's own counters of compilation.
    #[derive(serde::Deserialize)]
    pub struct CompileTotals {
        /// Compilations that succeeded.
        pub compiles: u64,
        /// Those of them that were for a running loop.
        pub osr_compiles: u64,
        /// Compilations that were abandoned.
        pub bailouts: u64,
        /// Compilations that were out of date before they were installed.
        pub invalidated: u64,
        /// The bytes of all the nmethods made.
        pub bytes: u64,
        /// The time spent compiling.
        pub seconds: Option<f64>,
        /// The method compiled last.
        pub last_method: Option<String>,
        /// The method of the last bailout.
        pub last_failed: Option<String>,
        /// What the compiler said of the last bailout, while its event log still has it.
        pub last_failure: Option<String>,
    }

    /// One compiler.
    #[derive(serde::Deserialize)]
    pub struct CompilerSummary {
        /// `C1`, `C2` or `JVMCI`.
        pub compiler: String,
        /// The length of its queue.
        pub queued: u64,
        /// Its nmethods in the code cache.
        pub nmethods: u64,
        /// Their size.
        pub bytes: u64,
        /// The processor time of its threads that are alive.
        pub cpu_seconds: Option<f64>,
    }

    /// One tier.
    #[derive(Default, serde::Deserialize)]
    pub struct TierSummary {
        /// 0 for native wrappers, 1 to 3 for C1, 4 for C2 or JVMCI.
        pub level: u8,
        /// Its nmethods in the code cache.
        pub nmethods: u64,
        /// Those of them that new calls enter.
        pub in_use: u64,
        /// The size of them all.
        pub bytes: u64,
        /// Compilations since the VM started, which it counts by tier only under `-XX:+CITime`, from JDK 17 on.
        pub compiles: Option<u64>,
        /// The time that those took.
        pub seconds: Option<f64>,
        /// Its nmethods whose compilation is still in the VM's event log, which needs no flag.
        pub recent_compiles: u64,
        /// The time that those took.
        pub recent_seconds: f64,
    }

    /// A method that a compiler will not try again.
    #[derive(serde::Deserialize)]
    pub struct NotCompilable {
        /// The method.
        pub method: Arc<str>,
        /// Its descriptor.
        pub descriptor: Arc<str>,
        /// Any of `C1`, `C2` and `C2 OSR`.
        #[serde(deserialize_with = "words::many")]
        pub compilers: Vec<Word>,
        /// The likely cause. The VM does not keep the true one.
        pub inferred_cause: String,
        /// How often it was called, as far as that was counted.
        pub invocations: u64,
    }

    /// A method that was compiled again after deoptimisations.
    #[derive(serde::Deserialize)]
    pub struct Recompiled {
        /// The method.
        pub method: Arc<str>,
        /// Its descriptor.
        pub descriptor: Arc<str>,
        /// How often its optimised code was thrown away, at the least.
        pub decompiles: u64,
        /// Those times that the VM did not count, as when a call site changed. Only code not yet freed shows them.
        pub uncounted: u64,
    }

    /// The uncommon traps of one reason in one method.
    #[derive(serde::Deserialize)]
    pub struct Deoptimization {
        /// The method that trapped, which may have been inlined in another.
        pub method: Arc<str>,
        /// Its descriptor.
        pub descriptor: Arc<str>,
        /// HotSpot's word, such as `unstable_if`.
        pub reason: String,
        /// Where in the method, if the VM has noted that.
        pub sites: Vec<TrapSite>,
        /// As the VM counts: with the interpreter's implicit exceptions, and without traps that it puts up with.
        pub count: u64,
        /// How many of the few traps in the VM's event log are these.
        pub recent: u64,
    }

    /// A bytecode that has trapped.
    #[derive(serde::Deserialize)]
    pub struct TrapSite {
        /// Its index.
        pub bci: u32,
        /// How often, at the least; exact where the sites add up to their total. 0 if it may have had another reason.
        pub count: u64,
    }

    /// The VM's logs of recent events.
    pub struct Events {
        /// Oldest first.
        pub events: Vec<Event>,
    }

    /// One entry of an event log.
    pub struct Event {
        /// Such as `Deoptimization events`.
        pub log: Arc<str>,
        /// In seconds since the VM started.
        pub time: f64,
        /// The VM's structure for the thread that wrote it.
        pub thread: Option<Addr>,
        /// It may have several lines.
        pub text: String,
    }
}

impl Deoptimization {
    /// Each bci with its count, as in `12×5 30×1`. A `+` says that a site may have had more.
    pub fn sites_text(&self) -> String {
        let more = if self.sites.iter().map(|site| site.count).sum::<u64>() < self.count { "+" } else { "" };
        self.sites.iter().map(|site| format!("{}×{}{more}", site.bci, site.count)).collect::<Vec<_>>().join(" ")
    }
}
