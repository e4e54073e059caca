//! Where bytecode uses a class, a field or a method.

use std::sync::Arc;

report! {
    /// The places in all loaded code.
    pub struct Uses {
        /// By method, then by position.
        pub uses: Vec<Use>,
    }

    /// One instruction.
    pub struct Use {
        /// The method that it is in.
        pub method: Arc<str>,
        /// That method's descriptor.
        pub descriptor: Arc<str>,
        /// The name of its source file.
        pub file: Option<Arc<str>>,
        /// The line in that file.
        pub line: Option<u32>,
        /// The index of the bytecode.
        pub bci: u32,
        /// What it does.
        pub kind: UseKind,
        /// The class, field or method, as the instruction names it.
        pub target: String,
        /// Of a read: the method that is then called on the value, or `[]=` for a store into it.
        pub then: Option<String>,
        /// Whether that is one by which collections grow, such as `put` or `add`.
        pub adds: bool,
    }
}

worded! {
    /// What an instruction does with its target.
    UseKind {
        /// It makes an instance, or an array of them.
        Allocate = "allocate",
        /// It reads the field.
        Read = "read",
        /// It writes the field.
        Write = "write",
        /// It calls the method.
        Call = "call",
        /// It calls a method that this one overrides.
        MayCall = "may-call",
    }
}
