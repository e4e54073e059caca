//! The nodes of a Truffle interpreter.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Addr;

report! {
    /// How the nodes of a Truffle interpreter have specialized.
    pub struct Specializations {
        /// Whether the JVM has loaded Truffle at all.
        pub truffle: bool,
        /// The classes that Truffle's DSL generated, those with the most polymorphic instances first.
        pub nodes: Vec<NodeClass>,
        /// Truffle's own histogram, where the interpreter collects one; the most executed class first.
        pub statistics: Vec<NodeStatistics>,
    }

    /// The instances of a generated node class.
    pub struct NodeClass {
        /// Its name.
        pub class: Arc<str>,
        /// How many there are.
        pub instances: u64,
        /// How many of them are polymorphic.
        pub polymorphic: u64,
        /// The most common first.
        pub states: Vec<NodeState>,
    }

    /// The instances of a class that have the same state and the same lengths of inline caches.
    pub struct NodeState {
        /// How many there are.
        pub instances: u64,
        /// `uninitialized`, `monomorphic`, `polymorphic`, or `unknown` where no set bit has a name.
        pub morphism: &'static str,
        /// The active ones, by the names of their methods.
        pub specializations: Vec<String>,
        /// The fields `state_0_`, `state_1_` and so on. They also hold exclusions, profiles and inlined nodes.
        pub bits: Vec<u64>,
        /// The length of each inline cache that is not empty.
        pub caches: BTreeMap<String, u32>,
        /// One of the instances.
        pub example: Addr,
        /// The functions that the first few are in.
        pub guests: Vec<GuestFunction>,
    }

    /// A function of a language that runs on Truffle.
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    pub struct GuestFunction {
        /// As the language calls it.
        pub name: String,
        /// The name of its source.
        pub source: Option<String>,
        /// Where it starts in that.
        pub line: Option<u32>,
    }

    /// What Truffle has counted for one node class.
    pub struct NodeStatistics {
        /// Its name.
        pub class: Arc<str>,
        /// Over the instances that have run.
        #[serde(flatten)]
        pub counts: Executions,
        /// In the order of their declarations.
        pub specializations: Vec<SpecializationStatistics>,
        /// Each set of specializations that some instance has run.
        pub combinations: Vec<SpecializationCombination>,
    }

    /// Executions, over the instances that had any.
    #[derive(Copy, Default, PartialEq)]
    pub struct Executions {
        /// How many instances.
        pub instances: u64,
        /// In all.
        pub executions: i64,
        /// The fewest of an instance.
        pub min: i64,
        /// The mean of an instance.
        pub average: f64,
        /// The most of an instance.
        pub max: i64,
    }

    /// One specialization.
    pub struct SpecializationStatistics {
        /// That of its method.
        pub name: String,
        /// Whatever the types.
        #[serde(flatten)]
        pub counts: Executions,
        /// By the types of the arguments. Empty within a combination.
        pub types: Vec<TypeCombination>,
    }

    /// The executions of a specialization with arguments of the same types.
    pub struct TypeCombination {
        /// The class of each argument; `void` stands for null.
        pub types: Vec<Arc<str>>,
        /// With these types.
        #[serde(flatten)]
        pub counts: Executions,
    }

    /// The instances that have run the same set of specializations.
    pub struct SpecializationCombination {
        /// Over the whole set.
        #[serde(flatten)]
        pub counts: Executions,
        /// Each member of the set.
        pub specializations: Vec<SpecializationStatistics>,
    }
}

impl std::fmt::Display for GuestFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.source, self.line) {
            (Some(source), Some(line)) => write!(f, "{} ({source}:{line})", self.name),
            (Some(source), None) => write!(f, "{} ({source})", self.name),
            (None, _) => f.write_str(&self.name),
        }
    }
}
