//! Native libraries and their symbols.

use std::sync::Arc;

use crate::Addr;

report! {
    /// The ELF files that a process has loaded.
    pub struct NativeLibraries {
        /// By address.
        pub libraries: Vec<NativeLibrary>,
    }

    /// The launcher, or a shared library.
    pub struct NativeLibrary {
        /// As the process names it.
        pub path: String,
        /// Where its first byte is mapped.
        pub address: Addr,
        /// In hexadecimal. Absent if it has none, or its file was not found.
        pub build_id: Option<String>,
        /// Which of its symbols are at hand: `all`, `exported` if it is stripped, or `none` without its file.
        pub symbols: &'static str,
    }

    /// Functions and variables of native libraries.
    pub struct NativeSymbols {
        /// By library.
        pub symbols: Vec<NativeSymbol>,
    }

    /// One function or variable.
    pub struct NativeSymbol {
        /// Demangled.
        pub name: String,
        /// Where it is in the process.
        pub address: Addr,
        /// In bytes.
        pub size: u64,
        /// Such as `libjvm.so`.
        pub library: Arc<str>,
    }
}
