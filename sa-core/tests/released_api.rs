//! The public items of the released version. A program that uses them must go on compiling, so this file must.

#![allow(clippy::type_complexity)]

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sa_core::report::*;
use sa_core::*;

macro_rules! functions {
    ($($function:path: $signature:ty;)*) => {$(const _: $signature = $function;)*};
}

macro_rules! fields {
    ($($owner:ty { $($field:ident: $type:ty),* })*) => {$(const _: fn(&$owner) = |_it| { $(let _: &$type = &_it.$field;)* };)*};
}

macro_rules! variants {
    ($($owner:ident { $($variant:ident),* })*) => {$(const _: fn(&$owner) -> bool = |it| matches!(it, $($owner::$variant { .. })|*);)*};
}

functions! {
    Budget::with_max_pause: fn(Budget, Duration) -> Budget;
    Budget::with_freeze: fn(Budget, bool) -> Budget;
    Budget::cancel: fn(&Budget);
    Budget::is_cancelled: fn(&Budget) -> bool;
    Budget::progress: fn(&Budget) -> Option<Progress>;
    Budget::take_notices: fn(&Budget) -> Vec<String>;
    Samples::write_collapsed: fn(&Samples, File) -> io::Result<()>;
    Samples::write_flame_graph: fn(&Samples, File) -> io::Result<()>;
    Samples::write_pprof: fn(&Samples, File) -> io::Result<()>;
    PrivateFile::create: fn(&Path) -> Result<PrivateFile>;
    PrivateFile::file: fn(&PrivateFile) -> &File;
    PrivateFile::publish: fn(PrivateFile) -> Result<()>;
    Inspector::classes: fn(&Inspector, &str, Option<&str>, &Budget) -> Result<Reading<Classes>>;
    Inspector::class_definitions: fn(&Inspector, &str, Option<&str>, &Budget) -> Result<Reading<ClassDefinitions>>;
    Inspector::write_classes: fn(&Inspector, &str, Option<&str>, &Path, &Budget) -> Result<Reading<ClassFiles>>;
    Inspector::methods: fn(&Inspector, &str, &Budget) -> Result<Reading<Methods>>;
    Inspector::loaders: fn(&Inspector, &Budget) -> Result<Reading<Loaders>>;
    Inspector::cds: fn(&Inspector, &Budget) -> Result<Reading<Cds>>;
    Inspector::native_memory: fn(&Inspector, &Budget) -> Result<Reading<NativeMemory>>;
    Inspector::counters: fn(&Inspector, &Budget) -> Result<Reading<Counters>>;
    Inspector::specializations: fn(&Inspector, Option<&str>, bool, &Budget) -> Result<Reading<Specializations>>;
    Inspector::diagnose: fn(&Inspector, &Budget) -> Result<Reading<Diagnosis>>;
    Inspector::heap: fn(&Inspector, &Budget) -> Result<Reading<Heap>>;
    Inspector::histogram: fn(&Inspector, bool, &Budget) -> Result<Reading<Histogram>>;
    Inspector::objects: fn(&Inspector, &str, &HeapOptions, &Budget) -> Result<Reading<Objects>>;
    Inspector::strings: fn(&Inspector, &str, &HeapOptions, &Budget) -> Result<Reading<Strings>>;
    Inspector::duplicates: fn(&Inspector, &HeapOptions, &Budget) -> Result<Reading<Duplicates>>;
    Inspector::inspect: fn(&Inspector, &str, usize, &Budget) -> Result<Reading<Inspection>>;
    Inspector::words: fn(&Inspector, Addr, u64, &Budget) -> Result<Reading<Inspection>>;
    Inspector::whatis: fn(&Inspector, Addr, &Budget) -> Result<Reading<Whereabouts>>;
    Inspector::referrers: fn(&Inspector, &str, &GraphOptions, &Budget) -> Result<Reading<Referrers>>;
    Inspector::path: fn(&Inspector, &str, &GraphOptions, &Budget) -> Result<Reading<RootPath>>;
    Inspector::retained: fn(&Inspector, Option<&str>, &GraphOptions, &Budget) -> Result<Reading<Retained>>;
    Inspector::hprof: fn(&Inspector, &mut (dyn Write + Send), bool, &Budget) -> Result<Reading<HeapDump>>;
    Inspector::code_cache: fn(&Inspector, &Budget) -> Result<Reading<CodeCache>>;
    Inspector::code_heaps: fn(&Inspector, &Budget) -> Result<Reading<Vec<CodeHeap>>>;
    Inspector::nmethods: fn(&Inspector, Option<&str>, &Budget) -> Result<Reading<NMethods>>;
    Inspector::method_profiles: fn(&Inspector, Option<&str>, &Budget) -> Result<Reading<MethodProfiles>>;
    Inspector::sites: fn(&Inspector, Option<&str>, &Budget) -> Result<Reading<Sites>>;
    Inspector::compile_queues: fn(&Inspector, &Budget) -> Result<Reading<CompileQueues>>;
    Inspector::jit: fn(&Inspector, &Budget) -> Result<Reading<Jit>>;
    Inspector::events: fn(&Inspector, &Budget) -> Result<Reading<Events>>;
    Inspector::disassemble: fn(&Inspector, &str, Syntax, &Budget) -> Result<Reading<Disassembly>>;
    Inspector::inlining: fn(&Inspector, &str, &Budget) -> Result<Reading<Inlining>>;
    Inspector::annotate: fn(&Inspector, &str, Syntax, &Budget) -> Result<Reading<AnnotatedMethod>>;
    Inspector::attach: fn(i32, &OpenOptions) -> Result<Inspector>;
    Inspector::open: fn(&Path, &OpenOptions) -> Result<Inspector>;
    Inspector::is_live: fn(&Inspector) -> bool;
    Inspector::is_alive: fn(&Inspector) -> bool;
    Inspector::pid: fn(&Inspector) -> Option<i32>;
    JitLogs::read: fn(&Path, &JitLogOptions, &Budget) -> Result<Reading<JitLogs>>;
    JitLogs::compare: fn(&Path, &Path, &JitLogOptions, &Budget) -> Result<Reading<JitLogs>>;
    Inspector::sample: fn(&Inspector, &SampleOptions, &Budget) -> Result<Reading<Samples>>;
    Inspector::native_libraries: fn(&Inspector, &Budget) -> Result<Reading<NativeLibraries>>;
    Inspector::native_symbols: fn(&Inspector, &str, &Budget) -> Result<Reading<NativeSymbols>>;
    Inspector::snapshot: fn(&Inspector, &Path, bool, &Budget) -> Result<Reading<Snapshot>>;
    Inspector::threads: fn(&Inspector, &ThreadOptions, &Budget) -> Result<Reading<ThreadDump>>;
    Inspector::thread_counts: fn(&Inspector, &Budget) -> Result<Reading<ThreadCounts>>;
    Inspector::info: fn(&Inspector, &Budget) -> Result<Reading<Info>>;
    Inspector::flags: fn(&Inspector, &Budget) -> Result<Reading<Flags>>;
    Inspector::properties: fn(&Inspector, &Budget) -> Result<Reading<Properties>>;
    Inspector::types: fn(&Inspector, Option<&str>, &Budget) -> Result<Reading<Types>>;
    SharedCache::figure: fn(&SharedCache, &str) -> Option<u64>;
    Counter::number: fn(&Counter) -> Option<i64>;
    Counters::compare_with: fn(&mut Counters, &Counters, Duration);
    Counters::rank_by_change: fn(&mut Counters);
    CompiledMethod::kind: fn(&CompiledMethod) -> CodeKind;
    NMethods::changes_since: fn(&NMethods, &NMethods) -> Vec<CodeChange>;
    Deoptimization::sites_text: fn(&Deoptimization) -> String;
    Disassembly::index_of: fn(&Disassembly, Addr) -> Option<usize>;
    Disassembly::attach_samples: fn(&mut Disassembly, Vec<(Addr, u64)>, u64);
    FrameKind::name: fn(FrameKind) -> &'static str;
    ThreadState::name: fn(ThreadState) -> &'static str;
    JavaThread::reference: fn(&JavaThread) -> ThreadName;
    running_jvms: fn() -> Result<Reading<Processes>>;
}

fields! {
    Budget {  }
    Progress { label: String, done: u64, total: u64 }
    PrivateFile {  }
    HeapOptions { live: bool, within: Option<(Addr, Addr)>, top: Option<usize> }
    GraphOptions { reuse: bool, weak: bool, top: Option<usize> }
    Inspector {  }
    Counters { counters: Vec<Counter>, groups: Vec<CounterGroup>, interval_seconds: Option<f64>, ticks_per_second:
        Option<i64> }
    Counter { name: String, value: CounterValue, group: String, kind: &'static str, share: Option<f64>, cumulative:
        Option<i64>, change: Option<i64>, rate: Option<f64> }
    CounterGroup { name: String, source: &'static str, unit: &'static str, counters: usize, total: Option<i64>, change:
        Option<i64> }
    NativeMemory { tracking: String, categories: Vec<MemoryCategory> }
    MemoryCategory { name: String, reserved: u64, committed: Option<u64>, malloc: u64, malloc_count: u64, malloc_peak:
        Option<u64>, arena: u64, mapped_reserved: u64, mapped_committed: Option<u64> }
    ClassDefinitions { classes: Vec<ClassDefinition> }
    ClassDefinition { loaded: LoadedClass, declaration: String, major_version: Option<u16>, minor_version: Option<u16>,
        flags: Vec<&'static str>, superclass: Option<Arc<str>>, interfaces: Vec<Arc<str>>, source_file:
        Option<Arc<str>>, debug_extension: Option<String>, attributes: Attributes, constant_pool: Vec<PoolEntry>,
        fields: Vec<FieldDefinition>, layout: Vec<InstancePart>, methods: Vec<MethodDefinition>, inner_classes:
        Vec<InnerClass>, enclosing_method: Option<String>, nest_host: Option<String>, nest_members: Vec<String>,
        permitted_subclasses: Vec<String>, record_components: Option<Vec<RecordComponent>>, bootstrap_methods:
        Vec<BootstrapMethod> }
    Attributes { signature: Option<String>, annotations: Vec<String>, type_annotations: Vec<String> }
    PoolEntry { index: u16, kind: &'static str, parts: Vec<u16>, value: String }
    FieldDefinition { name: String, descriptor: String, declaration: String, flags: Vec<&'static str>, offset: u32,
        injected: bool, constant_value: Option<String>, value: Option<String>, object: Option<Addr>, attributes:
        Attributes }
    InstancePart { offset: u32, size: u32, kind: &'static str, field: Option<String> }
    InnerClass { class: String, outer: Option<String>, name: Option<String>, flags: Vec<&'static str> }
    RecordComponent { name: String, descriptor: String, attributes: Attributes }
    BootstrapMethod { method: String, arguments: Vec<String> }
    Classes { classes: Vec<LoadedClass> }
    LoadedClass { name: Arc<str>, loader: Arc<str>, loader_id: Addr, shared: bool, kind: &'static str, hidden: bool,
        state: Option<&'static str>, source: Option<Arc<str>>, instance_size: Option<u32>, address: Addr }
    Loaders { loaders: Vec<Loader>, duplicates: Vec<DuplicateClass> }
    Loader { name: Arc<str>, id: Addr, parent: Option<Addr>, depth: usize, class: Option<Arc<str>>, object:
        Option<Addr>, classes: u64, hidden_classes: u64, metaspace_used: Option<u64>, metaspace_committed: Option<u64> }
    DuplicateClass { name: Arc<str>, copies: Vec<LoadedClass> }
    Cds { archives: Vec<CdsArchive>, unshared_classes: u64, classes: Vec<SharedClass>, shared_cache: Option<SharedCache>
        }
    CdsArchive { kind: &'static str, path: Option<PathBuf>, size: u64, archived_classes: Option<u64>, loaded_classes:
        u64, regions: Vec<CdsRegion> }
    CdsRegion { name: &'static str, contents: &'static str, address: Option<Addr>, size: u64 }
    SharedClass { name: Arc<str>, loader: Arc<str>, archive: &'static str }
    ClassFiles { files: Vec<ClassFile> }
    ClassFile { class: Arc<str>, loader: Arc<str>, path: PathBuf, size: u64 }
    Methods { methods: Vec<MethodDefinition> }
    MethodDefinition { method: Arc<str>, descriptor: Arc<str>, class: Arc<str>, declaration: String, flags: Vec<&'static
        str>, address: Addr, profiled: bool, compiled: bool, throws: Vec<String>, parameters: Vec<MethodParameter>,
        attributes: Attributes, parameter_annotations: Vec<Vec<String>>, default_value: Option<String>, code:
        Option<MethodCode> }
    MethodParameter { name: Option<String>, flags: Vec<&'static str> }
    MethodCode { max_stack: u16, max_locals: u16, argument_slots: u16, instructions: Vec<BytecodeInstruction>,
        exception_table: Vec<ExceptionHandler>, lines: Vec<LineNumber>, locals: Vec<LocalVariableRange>, stack_map:
        Vec<StackMapFrame> }
    BytecodeInstruction { bci: u32, opcode: String, operands: String, constant: Option<u16>, class: Option<String> }
    ExceptionHandler { start: u16, end: u16, target: u16, class: Option<String> }
    LineNumber { bci: u32, line: u32 }
    LocalVariableRange { start: u16, length: u16, slot: u16, name: String, descriptor: String, signature: Option<String>
        }
    StackMapFrame { bci: u32, kind: &'static str, chopped: u8, locals: Vec<String>, stack: Vec<String> }
    Specializations { truffle: bool, nodes: Vec<NodeClass>, statistics: Vec<NodeStatistics> }
    NodeClass { class: Arc<str>, instances: u64, polymorphic: u64, states: Vec<NodeState> }
    NodeState { instances: u64, morphism: &'static str, specializations: Vec<String>, bits: Vec<u64>, caches:
        BTreeMap<String, u32>, example: Addr }
    NodeStatistics { class: Arc<str>, counts: Executions, specializations: Vec<SpecializationStatistics>, combinations:
        Vec<SpecializationCombination> }
    Executions { instances: u64, executions: i64, min: i64, average: f64, max: i64 }
    SpecializationStatistics { name: String, counts: Executions, types: Vec<TypeCombination> }
    TypeCombination { types: Vec<Arc<str>>, counts: Executions }
    SpecializationCombination { counts: Executions, specializations: Vec<SpecializationStatistics> }
    GcRoot { kind: RootKind, thread: Option<String>, method: Option<String>, conservative: bool }
    Holder { address: Addr, class: String, field: Option<String>, is_static: bool, weak: bool }
    Referrers { object: ObjectSummary, roots: Vec<GcRoot>, referrers: Rows<Holder>, dead_referrers: u64 }
    RootPath { object: ObjectSummary, root: Option<GcRoot>, path: Vec<Holder>, only_weakly_reachable: bool }
    Retained { reachable_objects: u64, reachable_bytes: u64, subject: Option<RetainedObject>, tree: Vec<RetainedNode>,
        objects: Rows<RetainedObject>, classes: Vec<RetainedGroup>, loaders: Vec<RetainedGroup> }
    RetainedObject { address: Addr, class: String, mirror_of: Option<String>, size: u64, retained: u64 }
    RetainedNode { depth: u32, object: Option<RetainedObject>, field: Option<String>, root: Option<GcRoot>, children:
        u64, retained: u64 }
    RetainedGroup { name: String, address: Option<Addr>, instances: u64, bytes: u64, retained: u64 }
    Objects { instances: u64, bytes: u64, objects: Rows<ObjectSummary> }
    ObjectSummary { address: Addr, class: String, size: u64, value: Option<String> }
    Inspection { kind: InspectedKind, class: Option<String>, address: Option<Addr>, size: Option<u64>, value:
        FieldValue, text: Option<String>, fields: Vec<InspectedField>, length: Option<u64>, elements:
        Vec<InspectedField> }
    InspectedField { name: String, type_name: Option<String>, value: FieldValue, text: String, address: Option<Addr>,
        class: Option<String>, key_address: Option<Addr> }
    Whereabouts { address: Addr, kind: AddressKind, name: Option<String>, start: Option<Addr>, field: Option<String>,
        within: Option<String>, class: Option<String>, method: Option<String>, descriptor: Option<String> }
    Strings { searched: u64, matches: u64, strings: Vec<FoundString> }
    FoundString { address: Addr, length: u64, text: String }
    Duplicates { strings: u64, wasted: u64, duplicates: Vec<Duplicate> }
    Duplicate { text: String, length: u64, copies: u64, wasted: u64, address: Addr }
    HeapDump { objects: u64, classes: u64, bytes: u64 }
    Rows<u8> {  }
    Heap { collector: String, used: u64, capacity: u64, max: Option<u64>, collections: Option<u64>, collecting: bool,
        spaces: Vec<HeapSpace>, regions: Vec<HeapRegion>, openj9: Option<OpenJ9Memory> }
    HeapSpace { name: String, used: u64, capacity: u64, start: Option<Addr> }
    HeapRegion { start: Addr, kind: &'static str, used: u64, capacity: u64 }
    Histogram { live: bool, instances: u64, bytes: u64, walked_bytes: u64, skipped_bytes: u64, classes: Vec<ClassTotal>
        }
    ClassTotal { name: String, instances: u64, bytes: u64 }
    CodeCache { heaps: Vec<CodeHeap>, blobs: Vec<CodeBlob> }
    CodeHeap { name: String, address: Addr, reserved: u64, committed: u64, used: u64, free: u64, largest_free: u64,
        holes: u64, hole_bytes: u64, times_full: Option<u64> }
    CodeBlob { address: Addr, size: u64, kind: CodeKind, name: Arc<str>, compile_id: Option<u32> }
    NMethods { nmethods: Vec<CompiledMethod> }
    CompiledMethod { compile_id: u32, level: u8, compiler: Option<&'static str>, method: Option<Arc<str>>, descriptor:
        Option<Arc<str>>, osr: bool, osr_bci: Option<u32>, state: CodeState, address: Addr, size: u64, code_address:
        Addr, code_size: u64 }
    CodeChange { event: CodeEvent, nmethod: CompiledMethod }
    CompileQueues { queues: Vec<CompileQueue>, active: Vec<CompileTask>, threads: Vec<CompilerThread> }
    CompileQueue { compiler: String, tasks: Vec<CompileTask> }
    CompileTask { compile_id: u32, method: Arc<str>, descriptor: Arc<str>, level: u8, osr: bool, osr_bci: Option<u32>,
        bytecode_size: u64, seconds: Option<f64>, thread: Option<String> }
    CompilerThread { name: String, compiler: String, tid: i32, cpu_seconds: Option<f64>, compile_id: Option<u32> }
    Jit { enabled: bool, restriction: Option<String>, totals: Option<CompileTotals>, compilers: Vec<CompilerSummary>,
        tiers: Vec<TierSummary>, threads: Vec<CompilerThread>, not_compilable: Vec<NotCompilable>, recompiled:
        Vec<Recompiled>, deoptimizations: Vec<Deoptimization>, traps: Option<Vec<TrapCount>> }
    CompileTotals { compiles: u64, osr_compiles: u64, bailouts: u64, invalidated: u64, bytes: u64, seconds: Option<f64>,
        last_method: Option<String>, last_failed: Option<String>, last_failure: Option<String> }
    CompilerSummary { compiler: String, queued: u64, nmethods: u64, bytes: u64, cpu_seconds: Option<f64> }
    TierSummary { level: u8, nmethods: u64, in_use: u64, bytes: u64, compiles: Option<u64>, seconds: Option<f64>,
        recent_compiles: u64, recent_seconds: f64 }
    NotCompilable { method: Arc<str>, descriptor: Arc<str>, compilers: Vec<&'static str>, inferred_cause: String,
        invocations: u64 }
    Recompiled { method: Arc<str>, descriptor: Arc<str>, decompiles: u64, uncounted: u64 }
    Deoptimization { method: Arc<str>, descriptor: Arc<str>, reason: String, sites: Vec<TrapSite>, count: u64, recent:
        u64 }
    TrapSite { bci: u32, count: u64 }
    Events { events: Vec<Event> }
    Event { log: Arc<str>, time: f64, thread: Option<Addr>, text: String }
    Disassembly { name: Arc<str>, nmethod: Option<CompiledMethod>, others: Vec<CompiledMethod>, frame_size: u64,
        sections: Vec<Section>, constants: Vec<CodeConstant>, data_bytes: u64, samples: Option<u64>, instructions:
        Vec<MachineInstruction> }
    Section { name: &'static str, address: Addr, size: u64 }
    CodeConstant { address: Addr, value: Addr, notes: Vec<String> }
    MachineInstruction { address: Addr, bytes: String, text: String, normalized: String, labels: Vec<String>, scopes:
        Arc<[CodeScope]>, approximate: bool, flags: Vec<&'static str>, notes: Vec<String>, target: Option<Addr>, callee:
        Option<Addr>, loop_depth: u32, loop_head: bool, trap: Option<Arc<UncommonTrap>>, samples: Option<u64> }
    CodeScope { method: Arc<str>, descriptor: Arc<str>, bci: i32, line: Option<u32>, bytecode: Option<Arc<str>> }
    UncommonTrap { address: Addr, reason: String, action: String }
    AnnotatedMethod { profile: MethodProfile, bytecode: Vec<CodeScope>, code: Option<Disassembly> }
    Inlining { nmethod: CompiledMethod, others: Vec<CompiledMethod>, bytecode_size: u64, calls: Vec<Call> }
    Call { depth: u32, bci: u32, line: Option<u32>, method: Arc<str>, descriptor: Arc<str>, bytecode_size: Option<u64>,
        outcome: CallOutcome, code_size: Option<u64>, count: Option<u64>, morphism: Option<Morphism>, inferred_reason:
        Option<String> }
    MethodProfiles { methods: Vec<MethodProfile> }
    MethodProfile { method: Arc<str>, descriptor: Arc<str>, address: Option<Addr>, size: Option<u64>, invocations: u64,
        backedges: u64, throwouts: u64, compile_id: Option<u32>, level: Option<u8>, decompiles: u64,
        overflow_recompiles: u64, overflow_traps: u64, traps: Vec<TrapCount>, sites: Vec<ProfileSite> }
    TrapCount { reason: String, count: u64 }
    ProfileSite { bci: u32, kind: &'static str, offset: u64, line: Option<u32>, bytecode: Option<String>, total:
        Option<u64>, count: Option<u64>, failed: Option<u64>, taken: Option<u64>, not_taken: Option<u64>, displacement:
        Option<i32>, receivers: Option<Vec<Receiver>>, morphism: Option<Morphism>, cases: Vec<ProfileCase>, arguments:
        Vec<SeenType>, returned: Option<SeenType>, modified: Vec<u32>, null_seen: bool, handler_entered: Option<bool>,
        trap: Option<String>, recompiled: bool, compiled_in: Option<Arc<str>> }
    Receiver { class: Arc<str>, count: u64 }
    ProfileCase { value: Option<i32>, target: Option<u32>, count: u64, displacement: i32 }
    SeenType { slot: Option<u32>, class: Option<Arc<str>>, conflicting: bool, null_seen: bool }
    Sites { profiled_methods: u64, histogram: Vec<MorphismCount>, sites: Vec<Site> }
    MorphismCount { morphism: Morphism, sites: u64, count: u64 }
    Site { method: Arc<str>, descriptor: Arc<str>, bci: u32, line: Option<u32>, kind: &'static str, bytecode: String,
        morphism: Morphism, count: u64, receivers: Vec<Receiver>, others: u64 }
    Reading<u8> { report: u8, warnings: Vec<String>, pause_ms: Option<f64> }
    JitLogOptions { startup_marker: Option<String>, startup_only: bool }
    JitLogs { first: JitLog, comparison: Option<JitLogComparison> }
    JitLog { file: String, vm: String, compiled: u64, failed: u64, osr: u64, made_not_entrant: Option<u64>, time:
        Option<CompileTimes>, duration_ms: Option<u64>, startup: Option<StartupEnd>, queue_peak: Option<QueuePeak>,
        levels: Vec<CompileGroup>, failures: Vec<CompileGroup>, threads: Vec<CompileGroup>, longest: Vec<LongCompile>,
        timeline: JitTimeline, lines: u64, unrecognised: u64, unrecognised_lines: Vec<LogLine> }
    CompileGroup { name: String, count: u64, time: Option<CompileTimes> }
    CompileTimes { timed: u64, total_us: u64, mean_us: f64, min_us: u64, max_us: u64 }
    LongCompile { method: String, descriptor: Option<String>, level: String, time_us: u64, at_ms: Option<u64>, failure:
        Option<String>, line: u64 }
    StartupEnd { at_ms: Option<u64>, line: u64, compiled: u64 }
    QueuePeak { size: u64, at_ms: Option<u64>, inferred: bool }
    JitTimeline { unit: String, step: u64, compilations: Vec<u64>, queue: Vec<Option<u64>> }
    LogLine { line: u64, text: String }
    JitLogComparison { second: JitLog, same: u64, packages: Vec<PackageDifference>, methods: Vec<MethodDifference> }
    PackageDifference { package: String, only_first: u64, only_second: u64, other_level: u64, first_us: Option<u64>,
        second_us: Option<u64> }
    MethodDifference { package: String, method: String, descriptor: Option<String>, first: MethodOutcome, second:
        MethodOutcome }
    MethodOutcome { level: Option<String>, compiled: u64, failed: u64, time_us: Option<u64> }
    OpenJ9Memory { areas: Vec<HeapArea>, segments: Vec<MemorySegments> }
    HeapArea { name: String, capacity: u64, used_after_gc: Option<u64> }
    MemorySegments { name: String, used: Option<u64>, capacity: Option<u64>, limit: Option<u64> }
    SharedCache { name: Option<String>, layered: bool, size: Option<u64>, free: Option<u64>, percent_full: Option<u64>,
        rom_classes: Option<u64>, aot_methods: Option<u64>, figures: Vec<CacheFigure>, settings: Vec<CacheSetting> }
    CacheFigure { name: String, unit: &'static str, value: Option<u64> }
    CacheSetting { name: String, value: String }
    Diagnosis { findings: Vec<Finding> }
    Finding { kind: FindingKind, summary: String, evidence: Vec<String>, next: String }
    NativeLibraries { libraries: Vec<NativeLibrary> }
    NativeLibrary { path: String, address: Addr, build_id: Option<String>, symbols: &'static str }
    NativeSymbols { symbols: Vec<NativeSymbol> }
    NativeSymbol { name: String, address: Addr, size: u64, library: Arc<str> }
    Snapshot { file: String, bytes: u64, memory_bytes: u64, heap: bool, libraries: u64, bytes_after_pause: u64 }
    Samples { samples: u64, duration_seconds: f64, frequency: u32, sampler: Sampler, perf_refusal: Option<String>,
        incomplete_stacks: u64, threads: Vec<NamedSamples>, modules: Vec<NamedSamples>, methods: Vec<MethodSamples>,
        instructions: Vec<InstructionSamples>, regions: Vec<HotRegion>, stacks: Vec<StackSamples> }
    NamedSamples { name: Arc<str>, samples: u64 }
    MethodSamples { method: Arc<str>, descriptor: Option<Arc<str>>, module: Option<Arc<str>>, samples: u64,
        total_samples: u64 }
    InstructionSamples { address: Addr, code: Arc<str>, compile_id: Option<u32>, samples: u64 }
    HotRegion { code: Arc<str>, compile_id: Option<u32>, module: Arc<str>, start: Addr, end: Addr, samples: u64,
        listing: Option<Disassembly> }
    StackSamples { thread: Arc<str>, frames: Vec<SampledFrame>, samples: u64 }
    SampledFrame { method: Arc<str>, descriptor: Option<Arc<str>>, kind: SampledKind }
    Wait { kind: WaitKind, lock: LockedObject, monitor: Option<Addr>, owner: Option<ThreadName> }
    ContendedLock { wanted: Wait, waiters: Vec<ThreadName> }
    Deadlock { threads: Vec<String>, ids: Vec<i64>, waits: Vec<Wait> }
    Safepoint { state: SafepointState, operation: Option<String>, waiting_for: Vec<ThreadName> }
    Crash { signal: Option<String>, signal_code: Option<String>, fault_address: Option<Addr>, message: Option<String>,
        source: Option<String>, tid: i32, thread: Option<String>, pc: Option<Addr>, instruction: Option<String>,
        registers: Vec<RegisterValue>, frames: Vec<Arc<StackFrame>> }
    RegisterValue { name: String, value: Addr }
    StackFrame { method: Arc<str>, descriptor: Option<Arc<str>>, kind: FrameKind, file: Option<Arc<str>>, line:
        Option<u32>, bci: Option<u32>, module: Option<Arc<str>>, compile_id: Option<u32>, approximate: bool, code:
        Option<NativeCode>, locks: Vec<FrameLock>, locals: Vec<Local> }
    NativeCode { address: Addr, library: Option<Arc<str>>, offset: Option<u64>, inlined: bool }
    FrameLock { relation: LockRelation, lock: LockedObject }
    LockedObject { object: Option<Addr>, class: Arc<str>, mirror_of: Option<Arc<str>> }
    Local { name: String, slot: u16, descriptor: String, value: Option<String>, object: Option<Addr>, class:
        Option<Arc<str>>, scalar_replaced: bool }
    ThreadOptions { name: Option<String>, id: Option<i64>, native: bool, locals: bool, virtual_threads: bool,
        synchronizers: bool, group: bool, never_stop: bool }
    ThreadDump { vm: VmInfo, threads: Vec<JavaThread>, groups: Vec<StackGroup>, other_threads: Vec<OtherThread>,
        deadlocks: Vec<Deadlock>, locks: Vec<ContendedLock>, safepoint: Option<Safepoint>, crash: Option<Crash> }
    JavaThread { name: String, id: Option<i64>, state: ThreadState, state_detail: Option<&'static str>, is_virtual:
        bool, daemon: bool, priority: i32, tid: Option<i32>, address: Option<Addr>, object: Option<Addr>, vm_state:
        Option<VmState>, os_state: Option<&'static str>, uninterruptible: bool, last_java_sp: Option<Addr>, os_priority:
        Option<i32>, cpu_ms: Option<f64>, cpu_share: Option<f64>, carrier: Option<Box<ThreadName>>, carrying:
        Option<Box<ThreadName>>, carried_frames: Vec<Arc<StackFrame>>, pinned: Option<&'static str>, waits_for:
        Option<Box<Wait>>, synchronizers: Vec<LockedObject>, frames: Vec<Arc<StackFrame>>, cut: Option<String> }
    ThreadName { name: String, id: Option<i64> }
    StackGroup { count: u64, state: ThreadState, is_virtual: bool, threads: Vec<ThreadName>, frames:
        Vec<Arc<StackFrame>>, cut: Option<String> }
    OtherThread { name: Option<String>, tid: i32, address: Option<Addr>, os_priority: Option<i32>, cpu_ms: Option<f64>,
        cpu_share: Option<f64>, frames: Vec<Arc<StackFrame>> }
    ThreadCounts { total: u64, runnable: u64, blocked: u64, waiting: u64, timed_waiting: u64 }
    Info { vm: VmInfo, pid: Option<i32>, file: Option<String>, signal: Option<Signal>, trigger: Option<String>, command:
        Option<String>, jvm_args: Vec<String>, uptime_seconds: Option<f64>, threads: Option<u64>, max_heap: Option<u64>,
        collections: Option<u64>, compressed_oops: Option<bool>, compact_headers: bool }
    VmInfo { name: String, version: String, release: String, gc: String, arch: String, library: String, description:
        String }
    Signal { number: i32, name: String, tid: i32 }
    Flags { flags: Vec<Flag> }
    Flag { name: String, value: FlagValue, kind: String, origin: String, on_command_line: bool }
    Properties { properties: BTreeMap<String, String> }
    Types { has_debug_info: bool, types: Vec<VmType>, constants: Vec<TypeConstant> }
    VmType { name: String, size: Option<u64>, superclass: Option<String>, source: String, fields: Vec<TypeField> }
    TypeField { name: String, type_name: Option<String>, offset: Option<u64>, address: Option<Addr>, source: String }
    TypeConstant { name: String, value: i64, source: String }
    Processes { jvms: Vec<Process> }
    Process { pid: i32, container_pid: Option<i32>, uid: u32, version: Option<String>, gc: Option<String>, command:
        String, threads: u64, rss: u64, uptime_seconds: Option<f64>, problem: Option<String> }
    SampleOptions { duration: Duration, frequency: u32, sampler: Option<Sampler>, syntax: Syntax }
    OpenOptions { sysroot: Option<PathBuf>, budget: Budget }
}

variants! {
    Error { Access, Fault, Corrupt, Missing, Unsupported, NoMatch, PauseExpired, Cancelled, Exited }
    Absence { Unmapped, NotDumped, HeapLeftOut, Truncated }
    CounterValue { Number, Text }
    RootKind { Class, Loader, Thread, Stack, Monitor, Code, JniLocal, JniGlobal, Vm }
    InspectedKind { Object, Class, Value, Vm, Memory }
    FieldValue { Null, Bool, Integer, Float, Text }
    AddressKind { Object, Heap, Class, Method, Profile, Code, Thread, Stack, Library, Memory, Unmapped }
    Syntax { Intel, Att }
    FindingKind { Crash, OutOfMemory, Deadlock, StuckSafepoint, HeapNearlyFull, GcThrash, CodeCacheFull, LockConvoy,
        LoaderLeak, CompilerOff, CompilerBehind, DeoptimizationLoop, SharedCacheFull, MegamorphicSite }
    Sampler { Perf, Ptrace }
    SampledKind { Interpreted, Compiled, Inlined, Stub, Native, Unknown }
    WaitKind { Monitor, Synchronizer, ClassInitialization }
    SafepointState { None, Synchronizing, Reached }
    FrameKind { Interpreted, Compiled, Inlined, Native }
    LockRelation { Locked, Eliminated, WaitingToLock, WaitingOn, WaitingToRelock, ParkingFor }
    ThreadState { Runnable, Blocked, Waiting, TimedWaiting, New, Terminated }
    VmState { New, Java, Vm, Native, Blocked }
    FlagValue { Bool, Signed, Unsigned, Float, Text }
}
