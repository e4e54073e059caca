//! Machine code with what the JVM knows of it, and the inlining that it shows.

use std::sync::Arc;

use super::{CompiledMethod, MethodProfile, Morphism};
use crate::Addr;
use crate::report::BytecodeSamples;

/// How x86 instructions are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    /// The destination first.
    #[default]
    Intel,
    /// As the GNU assembler and the JVM's own `PrintAssembly` write them.
    Att,
}

report! {
    /// An nmethod, a stub or a codelet of the interpreter.
    pub struct Disassembly {
        /// Its method, or the VM's name for it.
        pub name: Arc<str>,
        /// Its compilation, if it is an nmethod.
        pub nmethod: Option<CompiledMethod>,
        /// The other nmethods that were named as well.
        pub others: Vec<CompiledMethod>,
        /// The bytes of its stack frame.
        pub frame_size: u64,
        /// Its parts, by address.
        pub sections: Vec<Section>,
        /// The words before its code: numbers, references and jump tables.
        pub constants: Vec<CodeConstant>,
        /// The number of bytes that are no instruction, as are the remains of patched ones.
        pub data_bytes: u64,
        /// All the samples of the JVM, if it was sampled.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub samples: Option<u64>,
        /// By address.
        pub instructions: Vec<MachineInstruction>,
    }

    /// One part of a blob.
    pub struct Section {
        /// As the JVM prints it, such as `main code` or `scopes pcs`.
        pub name: &'static str,
        /// Where it starts.
        pub address: Addr,
        /// Its bytes.
        pub size: u64,
    }

    /// One word of an nmethod's constants.
    pub struct CodeConstant {
        /// Where it is.
        pub address: Addr,
        /// Its bits, written as an address is.
        pub value: Addr,
        /// Its relocations.
        pub notes: Vec<String>,
    }

    /// One instruction.
    #[derive(Default)]
    pub struct MachineInstruction {
        /// Where it starts.
        pub address: Addr,
        /// Its encoding, in hexadecimal.
        pub bytes: String,
        /// In assembly language.
        pub text: String,
        /// The same without allocated registers, stack slots and addresses.
        pub normalized: String,
        /// What starts here, such as `Verified Entry Point`.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub labels: Vec<String>,
        /// The bytecode that it is compiled from, then the calls that this was inlined through.
        pub scopes: Arc<[CodeScope]>,
        /// Whether the scopes are only those of the next place that the JVM recorded.
        pub approximate: bool,
        /// Any of `reexecute`, `rethrow`, `return_oop` and `method_handle`.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub flags: Vec<&'static str>,
        /// Its relocations, each as HotSpot's word and then what it refers to; its exceptions; its oop map.
        pub notes: Vec<String>,
        /// Where it jumps, within this code.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub target: Option<Addr>,
        /// The other code in the code cache that it calls or jumps to.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub callee: Option<Addr>,
        /// The number of loops that it is in.
        pub loop_depth: u32,
        /// Whether a loop starts here.
        pub loop_head: bool,
        /// At the head of a loop, what that holds.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub loop_summary: Option<LoopSummary>,
        /// The field that it reads or writes, or the idiom that it is part of. A `~` marks what is only likely.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub touches: Option<String>,
        /// The uncommon trap whose tail it is part of.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub trap: Option<Arc<UncommonTrap>>,
        /// The samples that fell on it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub samples: Option<u64>,
    }

    /// A loop, with its slow paths and without the loops inside it.
    #[derive(Default)]
    pub struct LoopSummary {
        /// Its instructions.
        pub instructions: u32,
        /// The widest register that it uses for vectors.
        pub vector_bits: Option<u32>,
        /// What a turn adds to its counter: the unroll factor, where the source adds 1.
        pub step: Option<u64>,
        /// Its branches to a trap for an index out of range.
        pub range_checks: u32,
        /// Its reads and writes of the stack.
        pub spills: u32,
        /// Its calls, those of slow paths included.
        pub calls: u32,
        /// Its safepoint polls.
        pub polls: u32,
    }

    /// What a compilation still allocates, and what it does not.
    pub struct Allocations {
        /// The compilation.
        pub nmethod: CompiledMethod,
        /// The other nmethods that were named as well.
        pub others: Vec<CompiledMethod>,
        /// All the samples of the JVM, if it was sampled.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub samples: Option<u64>,
        /// Those that are kept, then those that are removed.
        pub allocations: Vec<Allocation>,
    }

    /// One allocation in the bytecode of a compiled method, or of one that was inlined there.
    pub struct Allocation {
        /// What it makes.
        pub class: String,
        /// The method that holds it; of boxing, the one that asks for the box.
        pub method: Arc<str>,
        /// The source line there.
        pub line: Option<u32>,
        /// Whether no code remains for it, although the profile says that it is reached.
        pub eliminated: bool,
        /// Whether it boxes a primitive.
        pub boxing: bool,
        /// Its bytecode, then the calls that this was inlined through.
        pub scopes: Vec<CodeScope>,
        /// The first and the last instruction of each copy of its fast path, and each call of its slow one.
        pub code: Vec<[Addr; 2]>,
        /// The samples in that code.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub samples: Option<u64>,
    }

    /// The compilations that hold a copy of a method.
    pub struct InlinedCopies {
        /// Code in use first, the highest tier first.
        pub copies: Vec<InlinedCopy>,
    }

    /// One place where a method is inlined.
    pub struct InlinedCopy {
        /// The method.
        pub method: Arc<str>,
        /// The compilation that holds it.
        pub nmethod: CompiledMethod,
        /// The call of it, then the calls that this was inlined through.
        pub callers: Vec<CodeScope>,
    }

    /// A place in a method's bytecode.
    #[derive(PartialEq, Eq)]
    pub struct CodeScope {
        /// The method.
        pub method: Arc<str>,
        /// Its descriptor.
        pub descriptor: Arc<str>,
        /// -1 is the method's entry.
        pub bci: i32,
        /// The source line.
        pub line: Option<u32>,
        /// The instruction there, with its operands.
        pub bytecode: Option<Arc<str>>,
    }

    /// A way out of compiled code, for a case that the compiler left to the interpreter.
    #[derive(PartialEq, Eq)]
    pub struct UncommonTrap {
        /// Where its tail starts.
        pub address: Addr,
        /// HotSpot's word, such as `null_check`.
        pub reason: String,
        /// What becomes of the code, such as `reinterpret`.
        pub action: String,
    }

    /// A method's bytecode, with its profile and its machine code.
    pub struct AnnotatedMethod {
        /// Its counters and records.
        pub profile: MethodProfile,
        /// Its instructions.
        pub bytecode: Vec<CodeScope>,
        /// Its best compilation, or the one that was asked for.
        pub code: Option<Disassembly>,
        /// All the samples of the JVM, if it was sampled.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub samples: Option<u64>,
        /// The method's samples outside that compilation: in its inlined copies, its other code and the interpreter.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub samples_elsewhere: Vec<BytecodeSamples>,
    }

    /// What a compilation has made of the calls in a method.
    pub struct Inlining {
        /// The compilation.
        pub nmethod: CompiledMethod,
        /// The other nmethods that were named as well.
        pub others: Vec<CompiledMethod>,
        /// The size of the method's own bytecode.
        pub bytecode_size: u64,
        /// All the samples of the JVM, if it was sampled.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub samples: Option<u64>,
        /// The tree of calls in preorder: those inside an inlined one follow it.
        pub calls: Vec<Call>,
    }

    /// The calls that optimised code still makes.
    pub struct RemainingCalls {
        /// All the samples of the JVM, if it was sampled.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub samples: Option<u64>,
        /// The hottest first.
        pub calls: Vec<RemainingCall>,
    }

    /// A call that was not inlined.
    pub struct RemainingCall {
        /// The method in whose bytecode it is.
        pub caller: Arc<str>,
        /// The newest compilation that makes it.
        pub compile_id: u32,
        /// The samples in the callee's own compiled code, under this caller.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub callee_samples: Option<u64>,
        /// The call.
        #[serde(flatten)]
        pub call: Call,
    }

    /// One call in the bytecode of a compiled method, or of one that was inlined there.
    pub struct Call {
        /// 1 for a call of the compiled method itself.
        pub depth: u32,
        /// Where it is in its caller.
        pub bci: u32,
        /// The source line there.
        pub line: Option<u32>,
        /// The callee.
        pub method: Arc<str>,
        /// Its descriptor.
        pub descriptor: Arc<str>,
        /// The size of its bytecode, if it was found.
        pub bytecode_size: Option<u64>,
        /// What became of the call. This is read from the code.
        pub outcome: CallOutcome,
        /// The same, with the likely fate of a call that is gone.
        pub fate: CallFate,
        /// The samples in the code that stems from it. Those in a callee that is still called are not among them.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub samples: Option<u64>,
        /// The compiler's own reason, from its log.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub logged_reason: Option<String>,
        /// About how many bytes of machine code stem from an inlined callee.
        pub code_size: Option<u64>,
        /// How often the caller's profile has counted it.
        pub count: Option<u64>,
        /// How many receivers that profile has seen.
        pub morphism: Option<Morphism>,
        /// The likely cause, from today's profile and the VM's limits. The JVM does not keep the true one.
        pub inferred_reason: Option<String>,
    }
}

worded! {
    /// What became of a call.
    CallOutcome {
        /// The callee's code is part of the nmethod.
        Inlined = "inlined",
        /// It is still a call.
        Called = "called",
        /// No call remains, and the JVM recorded no place inside the callee.
        Gone = "gone",
    }

    /// What most likely became of a call.
    CallFate {
        /// The callee's code is part of the nmethod, or has been optimised away.
        Inlined = "inlined",
        /// It is still a call.
        Called = "called",
        /// The compiler has code of its own for the callee.
        Intrinsic = "intrinsic",
        /// It had never been made, so the compiler left it out.
        NeverReached = "never reached",
    }
}

impl Disassembly {
    /// The index of the instruction that holds `address`.
    pub fn index_of(&self, address: Addr) -> Option<usize> {
        let index = self.instructions.partition_point(|it| it.address <= address).checked_sub(1)?;
        let instruction = self.instructions.get(index)?;
        (address.since(instruction.address) < instruction.bytes.len() as u64 / 2).then_some(index)
    }

    /// Counts samples on the instructions that they fell on. `total` is the number that were taken anywhere.
    pub fn attach_samples(&mut self, samples: impl IntoIterator<Item = (Addr, u64)>, total: u64) {
        self.samples = Some(total);
        for (address, count) in samples {
            if let Some(instruction) = self.index_of(address).and_then(|index| self.instructions.get_mut(index)) {
                *instruction.samples.get_or_insert(0) += count;
            }
        }
    }
}
