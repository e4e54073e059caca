//! Names a link-time address by an ELF symbol table.

use std::fmt;

use super::elf::ElfFile;

/// The start of each function and object with its index in the file's table, in address order.
pub struct SymbolTable(Vec<(u64, usize)>);

impl SymbolTable {
    pub fn new(file: &ElfFile, table: &str) -> Self {
        let symbols = file.symbols(table).filter(|symbol| symbol.is_function_or_object() && symbol.size > 0);
        let mut starts: Vec<_> = symbols.map(|symbol| (symbol.value, symbol.index)).collect();
        starts.sort_unstable();
        Self(starts)
    }

    /// Of several names for one address, the last is taken: global symbols follow the local ones.
    pub fn find(&self, file: &ElfFile, table: &str, address: u64) -> Option<(String, u64)> {
        let (start, index) = *self.0.get(self.0.partition_point(|(start, _)| *start <= address).checked_sub(1)?)?;
        let symbol = file.symbol(table, index).filter(|symbol| address - start < symbol.size)?;
        Some((demangle(&String::from_utf8_lossy(symbol.name())), start))
    }
}

/// Also drops a symbol's version, as in `pthread_cond_wait@@GLIBC_2.3.2`.
pub fn demangle(name: &str) -> String {
    let name = name.split('@').next().unwrap_or(name);
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    let mut plain = Bounded::default();
    let is_whole = symbol.is_some_and(|symbol| symbol.structured_demangle(&mut plain, &Default::default()).is_ok());
    if is_whole { plain.0 } else { name.to_owned() }
}

/// Substitutions let a short symbol stand for a name of any length.
#[derive(Default)]
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        const LONGEST: usize = 64 << 10;
        self.0.push_str(text);
        if self.0.len() > LONGEST { Err(fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_would_have_no_end_stays_mangled() {
        // Each parameter is a template of ten of the one before.
        let nested = |depth: usize| {
            let level = |level: usize| format!("S_I{}E", format!("S{level}_").repeat(10));
            format!("_Z1f1AIiE{}", String::from_iter((0..depth).map(level)))
        };
        assert!(demangle(&nested(1)).starts_with("f(A<int>, A<A<int>, A<int>"));
        assert_eq!(demangle(&nested(10)), nested(10));
    }
}
