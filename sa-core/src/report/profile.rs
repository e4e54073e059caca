//! Where a running JVM spends its CPU time, or allocates.

use std::sync::Arc;

use super::Disassembly;
use crate::Addr;

report! {
    /// Samples of what threads ran, waited for or allocated. Every list has the most samples first.
    pub struct Samples {
        /// What was sampled.
        pub event: SampledEvent,
        /// How many there are. Of time, each stands for `1 / frequency` seconds of one thread.
        pub samples: u64,
        /// Of allocation: the bytes in all, by the VM's own count. Lists then have the most bytes first.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub bytes: Option<u64>,
        /// Of allocation: by class.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub classes: Option<Vec<NamedSamples>>,
        /// Of allocation: by line and class.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub lines: Option<Vec<LineSamples>>,
        /// Of time by the clock, or for locks: by thread state, or by the lock's class.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub states: Option<Vec<NamedSamples>>,
        /// Of locks: what their holders were doing. Each waiter's sample counts once for its lock's holder.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub holders: Option<Vec<MethodSamples>>,
        /// The same by the holder's thread and stack.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub holder_stacks: Option<Vec<StackSamples>>,
        /// Of a launch: by what the time was for, such as `loading` or `jit`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub phases: Option<Vec<NamedSamples>>,
        /// How long the JVM was watched.
        pub duration_seconds: f64,
        /// Samples for each second of CPU time.
        pub frequency: u32,
        /// How they were taken.
        pub sampler: Sampler,
        /// Why perf events were not used, if they were tried.
        pub perf_refusal: Option<String>,
        /// Whether time in system calls and page faults has no samples, as with perf events without privilege.
        pub omits_kernel_time: bool,
        /// The samples whose stack could not be followed to its first frame.
        pub incomplete_stacks: u64,
        /// By thread name, the VM's own threads included.
        pub threads: Vec<NamedSamples>,
        /// By tier of compiled code, interpreter, stubs, or library.
        pub modules: Vec<NamedSamples>,
        /// By Java method, inlined ones apart from their callers, or by stub or native symbol.
        pub methods: Vec<MethodSamples>,
        /// By instruction.
        pub instructions: Vec<InstructionSamples>,
        /// By bytecode, for each compilation that holds it. One in an inlined method counts for the calls around it too.
        pub bytecodes: Vec<BytecodeSamples>,
        /// The stretches of generated code with the most samples.
        pub regions: Vec<HotRegion>,
        /// By thread and stack.
        pub stacks: Vec<StackSamples>,
    }

    /// Two saved profiles, in milliseconds of CPU time.
    pub struct ProfileComparison {
        /// How long each was watched, in seconds.
        pub duration_seconds: [f64; 2],
        /// The time of all their samples.
        pub total: TimeCompared,
        /// By what it was for, the largest change first.
        pub phases: Vec<TimeCompared>,
        /// Each method's own, the largest change first.
        pub methods: Vec<TimeCompared>,
        #[serde(skip)]
        pub(crate) stacks: Vec<TimeCompared>,
    }

    /// The time of one thing in two profiles.
    pub struct TimeCompared {
        /// What it is.
        pub name: String,
        /// In the first.
        pub a_ms: f64,
        /// In the second.
        pub b_ms: f64,
    }

    /// What a profile is of.
    #[derive(Copy, Default, PartialEq, Eq)]
    #[serde(rename_all = "lowercase")]
    pub enum SampledEvent {
        /// Time on a CPU.
        #[default]
        Cpu,
        /// Bytes that are allocated in the heap.
        Alloc,
        /// Time by the clock, whatever a thread does.
        Wall,
        /// Time spent waiting for locks.
        Lock,
    }

    /// What one line allocates of one class.
    pub struct LineSamples {
        /// `Class::method`.
        pub method: Arc<str>,
        /// Its descriptor.
        pub descriptor: Option<Arc<str>>,
        /// The line in its source file.
        pub line: Option<u32>,
        /// The class.
        pub class: Arc<str>,
        /// If the method is the JDK's: the caller outside the JDK that most of the bytes are for, with its line.
        pub caller: Option<Arc<str>>,
        /// Its samples.
        pub samples: u64,
        /// The bytes that they stand for.
        pub bytes: u64,
    }

    /// A way to take samples.
    #[derive(Copy, PartialEq, Eq, serde::Deserialize)]
    #[serde(rename_all = "lowercase")]
    pub enum Sampler {
        /// The kernel copies registers and stack at a timer's interrupt. Nothing is stopped.
        Perf,
        /// One running thread at a time is stopped for the copy.
        Ptrace,
        /// The kernel copies registers and stack when a thread counts what it has allocated. Nothing is stopped.
        Watchpoint,
        /// Threads that wait are read as they are, and one that runs is stopped for the copy.
        Stacks,
    }

    /// The samples of a thread, a module or a class.
    pub struct NamedSamples {
        /// Its name.
        pub name: Arc<str>,
        /// Its samples.
        pub samples: u64,
        /// The allocated bytes that they stand for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub bytes: Option<u64>,
    }

    /// The samples of a method, a stub or a native function.
    pub struct MethodSamples {
        /// `Class::method`, or the name of the stub or symbol.
        pub method: Arc<str>,
        /// A Java method's descriptor.
        pub descriptor: Option<Arc<str>>,
        /// The module in which most of its own samples fell.
        pub module: Option<Arc<str>>,
        /// Those in its own code. Of time by the clock and for locks, those in which it is the first frame outside the JDK.
        pub samples: u64,
        /// Those of them in code that was compiled for a loop already running.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub osr_samples: Option<u64>,
        /// Those in it and in all that it called.
        pub total_samples: u64,
        /// The bytes that it allocates itself.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub bytes: Option<u64>,
        /// With those of all that it calls.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub total_bytes: Option<u64>,
    }

    /// The samples at one address.
    pub struct InstructionSamples {
        /// The instruction that was about to run. The cost is often that of the one before it.
        pub address: Addr,
        /// The compiled method, stub or symbol that it belonged to at the time.
        pub code: Arc<str>,
        /// That compilation's id.
        pub compile_id: Option<u32>,
        /// Its samples.
        pub samples: u64,
    }

    /// The samples of one bytecode in one piece of machine code.
    pub struct BytecodeSamples {
        /// `Class::method`.
        pub method: Arc<str>,
        /// Its descriptor.
        pub descriptor: Arc<str>,
        /// -1 is the method's entry and exit.
        pub bci: i32,
        /// The compiled method that holds it, which is another if it was inlined; or `interpreter`.
        pub code: Arc<str>,
        /// That compilation's id.
        pub compile_id: Option<u32>,
        /// Its samples.
        pub samples: u64,
    }

    /// Sampled instructions that lie close together.
    pub struct HotRegion {
        /// The compiled method or stub that they belong to.
        pub code: Arc<str>,
        /// That compilation's id.
        pub compile_id: Option<u32>,
        /// Whether that is for a loop already running.
        pub osr: bool,
        /// Its module.
        pub module: Arc<str>,
        /// The first of them.
        pub start: Addr,
        /// The last of them.
        pub end: Addr,
        /// Their samples.
        pub samples: u64,
        /// Them and a few around them, with each one's samples. Absent if the code was freed before it could be read.
        pub listing: Option<Disassembly>,
    }

    /// The samples with one stack.
    pub struct StackSamples {
        /// The thread's name.
        pub thread: Arc<str>,
        /// Outermost first.
        pub frames: Vec<SampledFrame>,
        /// Its samples.
        pub samples: u64,
        /// The allocated bytes that they stand for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub bytes: Option<u64>,
    }

    /// A frame of a sampled stack.
    #[derive(PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
    pub struct SampledFrame {
        /// `Class::method`, or the name of the stub or symbol.
        pub method: Arc<str>,
        /// A Java method's descriptor.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub descriptor: Option<Arc<str>>,
        /// What kind of code ran.
        pub kind: SampledKind,
    }

    /// A kind of running code.
    #[derive(Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
    #[serde(rename_all = "lowercase")]
    pub enum SampledKind {
        /// A Java method in the interpreter.
        Interpreted,
        /// A compiled Java method.
        Compiled,
        /// A Java method inside its caller's code.
        Inlined,
        /// Code that the VM generated for its own use.
        Stub,
        /// A native method, or C and C++ code.
        Native,
        /// Stands for the frames that could not be found.
        Unknown,
        /// The class that the frame before it allocates.
        Allocated,
        /// The state of a thread that does not run, or the class of the lock that it waits for.
        State,
    }
}

impl StackSamples {
    /// The frame that stands for it: the youngest Java method outside the JDK, else the youngest of all.
    pub fn own_frame(&self) -> Option<&SampledFrame> {
        let is_own = |it: &&SampledFrame| it.descriptor.is_some() && !crate::base::text::is_of_the_jdk(&it.method);
        self.frames.iter().rfind(is_own).or(self.frames.last())
    }
}
