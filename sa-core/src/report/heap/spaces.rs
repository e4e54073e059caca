//! The heap in totals.

use crate::Addr;
use crate::report::OpenJ9Memory;
use crate::report::words::{self, Word};

report! {
    /// The heap's spaces and regions.
    #[derive(serde::Deserialize)]
    pub struct Heap {
        /// The collector's name.
        pub collector: String,
        /// Bytes in use, dead objects among them.
        pub used: u64,
        /// Bytes that the spaces have now.
        pub capacity: u64,
        /// Bytes that the heap may grow to.
        pub max: Option<u64>,
        /// Collections so far. A javacore may not say.
        pub collections: Option<u64>,
        /// Whether a stop-the-world collection was running.
        pub collecting: bool,
        /// The generations, or the kinds of region.
        pub spaces: Vec<HeapSpace>,
        /// In address order. Empty for a collector that has none.
        pub regions: Vec<HeapRegion>,
        /// What only a javacore has.
        #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
        pub openj9: Option<OpenJ9Memory>,
    }

    /// A contiguous space, or all the regions of one kind.
    #[derive(serde::Deserialize)]
    pub struct HeapSpace {
        /// Such as `eden` or `old`.
        pub name: String,
        /// Bytes in use.
        pub used: u64,
        /// Bytes that it can hold without growing.
        pub capacity: u64,
        /// Where it starts, if it is contiguous.
        pub start: Option<Addr>,
    }

    /// A region of G1 or Shenandoah, or a page of ZGC.
    #[derive(serde::Deserialize)]
    pub struct HeapRegion {
        /// Its first byte.
        pub start: Addr,
        /// What it is used for, such as `eden`, `humongous` or `free`.
        #[serde(deserialize_with = "words::one")]
        pub kind: Word,
        /// Bytes in use.
        pub used: u64,
        /// Its size.
        pub capacity: u64,
    }

    /// Objects by class.
    #[derive(serde::Deserialize)]
    pub struct Histogram {
        /// Whether only objects that the roots lead to were counted.
        pub live: bool,
        /// Objects in all.
        pub instances: u64,
        /// Their size.
        pub bytes: u64,
        /// Bytes of the heap that were examined.
        pub walked_bytes: u64,
        /// Bytes of the heap that could not be parsed.
        pub skipped_bytes: u64,
        /// Of a file that records no sizes: the layout of objects that they were worked out from.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub inferred_layout: Option<String>,
        /// Most bytes first. Classes of one name from different loaders have a row each.
        pub classes: Vec<ClassTotal>,
    }

    /// The objects of one class.
    #[derive(serde::Deserialize)]
    pub struct ClassTotal {
        /// The class.
        pub name: String,
        /// How many there are.
        pub instances: u64,
        /// Their own size, without what they refer to.
        pub bytes: u64,
    }
}
