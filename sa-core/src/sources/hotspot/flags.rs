//! The VM's table of `-XX` flags (`JVMFlag` in `runtime/flags/jvmFlag.hpp`).

use rustc_hash::FxHashMap;
use types_db::layout::vm::{self, FlagKindEncoding};

use super::{Probe, memos};
use crate::report::{Flag, FlagValue, Flags};
use crate::{Addr, Error, Result};

const MAX_FLAGS: u64 = 20_000;
const KINDS: [&str; 10] =
    ["bool", "int", "uint", "intx", "uintx", "uint64_t", "size_t", "double", "ccstr", "ccstrlist"];
const ORIGINS: [&str; 9] = [
    "default",
    "command line",
    "environment",
    "config file",
    "management",
    "ergonomic",
    "attach",
    "internal",
    "jimage",
];
const ORIGIN_MASK: u64 = 15;
const WAS_ON_COMMAND_LINE: u64 = 1 << 17;

#[derive(Default)]
struct Entries {
    by_name: FxHashMap<String, Addr>,
    /// Those whose names cannot be read.
    lost: Vec<(Addr, Error)>,
}

impl Probe<'_> {
    /// `None` if this JVM has no such flag.
    pub fn flag(&self, name: &str) -> Result<Option<FlagValue>> {
        let entries = entries(self)?;
        let entry = entries.by_name.get(name).copied();
        if entry.is_none() && !entries.lost.is_empty() {
            self.memo(memos::WarnedFlags, name.to_owned(), || {
                self.warn(
                    "flag",
                    format_args!("the flag {name} is taken for absent, though the table of flags is damaged"),
                );
                Ok(())
            })?;
        }
        entry.map(|entry| Ok(read(self, name, entry)?.value)).transpose()
    }

    /// Whether a boolean flag is on. One that this JVM should have and lacks is taken as off, with a warning.
    pub fn is_flag_on(&self, name: &str) -> Result<bool> {
        if let Some(value) = self.flag(name)? {
            return Ok(value == FlagValue::Bool(true));
        }
        let known = self.layout::<vm::AbsentFlags>()?.known.iter().find(|(absent, _)| *absent == name).copied();
        if known.is_none() {
            self.account.doubt(format!("rsa cannot tell what -XX:{name} would say, since this JVM has no such flag"));
        }
        Ok(known.is_some_and(|(_, is_on)| is_on))
    }

    pub fn flag_number(&self, name: &str) -> Result<Option<i64>> {
        Ok(match self.flag(name)? {
            Some(FlagValue::Signed(value)) => Some(value),
            Some(FlagValue::Unsigned(value)) => Some(value as i64),
            _ => None,
        })
    }
}

pub fn all(probe: &Probe<'_>) -> Result<Flags> {
    let (entries, mut flags) = (entries(probe)?, Vec::new());
    entries.lost.iter().for_each(|(entry, error)| probe.warn("flag", format_args!("flag {entry}: {error}")));
    for (name, entry) in &entries.by_name {
        flags.extend(probe.row("flag", name, || read(probe, name, *entry))?);
    }
    flags.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Flags { flags })
}

fn entries(probe: &Probe<'_>) -> Result<std::sync::Arc<Entries>> {
    probe.vm.constant(|| {
        let layout = probe.layout::<vm::Flags>()?;
        let (table, count) = (probe.global_ptr(layout.table)?, probe.global(layout.count)?);
        if count > MAX_FLAGS {
            return Err(Error::corrupt("the table of flags", table));
        }
        let mut entries = Entries::default();
        for index in 0..count {
            let entry = table.index(index, layout.stride.0);
            // The last entry, and only that, has no name.
            let name = || match probe.get_ptr(entry, layout.name)?.non_null() {
                name if name.is_none() == (index + 1 == count) => name.map(|name| probe.c_name(name)).transpose(),
                _ => Err(Error::corrupt("a flag", entry)),
            };
            match probe.reread(name) {
                Ok(Some(name)) if entries.by_name.contains_key(&name) => {
                    entries.lost.push((entry, Error::corrupt("a flag", entry)));
                }
                Ok(name) => entries.by_name.extend(name.map(|name| (name, entry))),
                Err(error) if error.is_fatal() => return Err(error),
                Err(error) => entries.lost.push((entry, error)),
            }
        }
        Ok(entries)
    })
}

fn read(probe: &Probe<'_>, name: &str, entry: Addr) -> Result<Flag> {
    let layout = probe.layout::<vm::Flags>()?;
    let damaged = || Error::corrupt("a flag", entry);
    let kind = match layout.kind_encoding {
        FlagKindEncoding::Name => probe.c_name(probe.get_ptr(entry, layout.kind)?)?,
        FlagKindEncoding::Index => KINDS.get(probe.get(entry, layout.kind)? as usize).ok_or_else(damaged)?.to_string(),
    };
    let at = probe.get_ptr(entry, layout.value)?;
    let value = match kind.as_str() {
        "bool" => FlagValue::Bool(probe.u8(at)? != 0),
        "int" => FlagValue::Signed(probe.i32(at)?.into()),
        "uint" => FlagValue::Unsigned(probe.u32(at)?.into()),
        "intx" => FlagValue::Signed(probe.u64(at)? as i64),
        "uintx" | "uint64_t" | "size_t" => FlagValue::Unsigned(probe.u64(at)?),
        "double" => FlagValue::Float(f64::from_bits(probe.u64(at)?)),
        "ccstr" | "ccstrlist" => {
            FlagValue::Text(probe.pointer(at)?.non_null().map_or(Ok(String::new()), |text| probe.c_string(text))?)
        }
        _ => return Err(damaged()),
    };
    let attributes = u64::from(probe.u32(entry.plus(layout.attributes.offset))?);
    let origin = ORIGINS.get((attributes & ORIGIN_MASK) as usize).copied().unwrap_or("unknown");
    let on_command_line = attributes & WAS_ON_COMMAND_LINE != 0 || origin == "command line";
    Ok(Flag { name: name.to_owned(), value, kind, origin: origin.to_owned(), on_command_line })
}
