//! What the interpreter and C1 have counted in each method.

use std::sync::Arc;

use crate::Addr;

report! {
    /// The profiles of some methods.
    pub struct MethodProfiles {
        /// Most invoked first.
        pub methods: Vec<MethodProfile>,
    }

    /// One method's counters, and its MethodData. Counting stops once C2's code runs.
    pub struct MethodProfile {
        /// Such as `java.lang.String::hashCode`.
        pub method: Arc<str>,
        /// Its descriptor.
        pub descriptor: Arc<str>,
        /// Where its MethodData is. A method gets one only when it is warm.
        pub address: Option<Addr>,
        /// The size of that MethodData.
        pub size: Option<u64>,
        /// Calls, counted in the interpreter and in profiling code.
        pub invocations: u64,
        /// Turns of its loops, counted likewise.
        pub backedges: u64,
        /// How often an exception left it in the interpreter.
        pub throwouts: u64,
        /// The id of the code that calls now enter.
        pub compile_id: Option<u32>,
        /// The tier of that code.
        pub level: Option<u8>,
        /// How often C2's code for it was thrown away.
        pub decompiles: u64,
        /// Recompilations for a trap that had caused one before.
        pub overflow_recompiles: u64,
        /// Traps beyond the 255 that are counted for each reason.
        pub overflow_traps: u64,
        /// Its uncommon traps, by reason.
        pub traps: Vec<TrapCount>,
        /// Every record, in the MethodData's order.
        pub sites: Vec<ProfileSite>,
    }

    /// How often compiled code gave up for one reason.
    #[derive(serde::Deserialize)]
    pub struct TrapCount {
        /// HotSpot's word, such as `unstable_if`.
        pub reason: String,
        /// How often.
        pub count: u64,
    }

    /// One record of a MethodData. Keys that its kind lacks are absent.
    #[derive(Default)]
    pub struct ProfileSite {
        /// The bytecode that it counts; 0 in a record about the parameters.
        pub bci: u32,
        /// HotSpot's name for the record, such as `BranchData`.
        pub kind: &'static str,
        /// Where it lies among the records, in bytes.
        pub offset: u64,
        /// The source line.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub line: Option<u32>,
        /// The instruction, with its operands.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub bytecode: Option<String>,
        /// How often the instruction ran, as far as the record says.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub total: Option<u64>,
        /// Why its counts may be far too low, if they may.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub uncounted: Option<&'static str>,
        /// The record's own counter. Beside receivers, it counts only what found no row.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub count: Option<u64>,
        /// How often a type check failed. From JDK 22 on this is not counted.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub failed: Option<u64>,
        /// How often a jump or branch was taken.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub taken: Option<u64>,
        /// How often a branch fell through.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub not_taken: Option<u64>,
        /// The bytes from this record to that of the jump's target.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub displacement: Option<i32>,
        /// The classes seen, most frequent first.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub receivers: Option<Vec<Receiver>>,
        /// How many classes were seen.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub morphism: Option<Morphism>,
        /// The ways out of a switch, the default first, or of a `ret`.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub cases: Vec<ProfileCase>,
        /// The types of a call's reference arguments, or of the method's parameters.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub arguments: Vec<SeenType>,
        /// The type that a call returned.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub returned: Option<SeenType>,
        /// For each slot of the arguments, a mask of the parts that escape analysis found to be modified.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub modified: Vec<u32>,
        /// Whether a null was seen.
        pub null_seen: bool,
        /// Of the record of an exception handler, whether that was ever entered.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub handler_entered: Option<bool>,
        /// Why compiled code has trapped here; `many` for several reasons.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub trap: Option<String>,
        /// Whether a trap here caused a recompilation.
        pub recompiled: bool,
        /// Of a speculative trap, the method whose compilation speculated.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub compiled_in: Option<Arc<str>>,
    }

    /// A class that a call or a type check has met.
    pub struct Receiver {
        /// Its name.
        pub class: Arc<str>,
        /// How often.
        pub count: u64,
    }

    /// One way out of a switch or a `ret`.
    pub struct ProfileCase {
        /// The value switched on; absent for the default.
        pub value: Option<i32>,
        /// The bci that it leads to.
        pub target: Option<u32>,
        /// How often it was taken.
        pub count: u64,
        /// The bytes from the record to that of the target.
        pub displacement: i32,
    }

    /// What was seen of one reference.
    pub struct SeenType {
        /// Its slot among the arguments.
        pub slot: Option<u32>,
        /// Its class, if only one was seen.
        pub class: Option<Arc<str>>,
        /// Whether several were.
        pub conflicting: bool,
        /// Whether a null was.
        pub null_seen: bool,
    }

    /// The calls and type checks that have met a receiver.
    pub struct Sites {
        /// The number of methods with a MethodData.
        pub profiled_methods: u64,
        /// The sites by their morphism.
        pub histogram: Vec<MorphismCount>,
        /// Megamorphic sites first, then bimorphic ones, each by count.
        pub sites: Vec<Site>,
    }

    /// All the sites of one morphism.
    pub struct MorphismCount {
        /// Which.
        pub morphism: Morphism,
        /// How many sites.
        pub sites: u64,
        /// The sum of their counts.
        pub count: u64,
    }

    /// A virtual call or a type check.
    pub struct Site {
        /// The method that holds it.
        pub method: Arc<str>,
        /// That method's descriptor.
        pub descriptor: Arc<str>,
        /// Where in it.
        pub bci: u32,
        /// The source line.
        pub line: Option<u32>,
        /// HotSpot's name for the record.
        pub kind: &'static str,
        /// The instruction, with its operands.
        pub bytecode: String,
        /// How many classes were seen.
        pub morphism: Morphism,
        /// How often it ran while it was profiled.
        pub count: u64,
        /// The classes that got a row, most frequent first.
        pub receivers: Vec<Receiver>,
        /// How often the class was another.
        pub others: u64,
    }
}

worded! {
    /// How many classes a site has met.
    Morphism {
        /// One.
        Monomorphic = "monomorphic",
        /// Two.
        Bimorphic = "bimorphic",
        /// More.
        Megamorphic = "megamorphic",
    }
}
