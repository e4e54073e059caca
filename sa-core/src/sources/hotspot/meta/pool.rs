//! `ConstantPool`: one word for each index of the class file, after a header (`oops/constantPool.hpp`).

use super::{Klass, Symbol};
use crate::base::text::external_name;
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pool(pub Addr);

/// An entry as the class file had it, whether or not the VM has resolved it. Numbers of 16 bits are indexes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    /// Index 0, the index after a long or a double, and spare room.
    Unused,
    Utf8(Symbol),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(Symbol),
    /// `None` where the class was defined with an object in the string's place (JDK 8 and 11).
    String(Option<Symbol>),
    Member {
        kind: MemberKind,
        class: u16,
        name_and_type: u16,
    },
    NameAndType {
        name: u16,
        descriptor: u16,
    },
    MethodHandle {
        kind: u8,
        member: u16,
    },
    MethodType {
        descriptor: u16,
    },
    Dynamic {
        bootstrap: u16,
        name_and_type: u16,
    },
    InvokeDynamic {
        bootstrap: u16,
        name_and_type: u16,
    },
}

/// The values are the class file's tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberKind {
    Field = 9,
    Method = 10,
    InterfaceMethod = 11,
}

/// A field, a method or a dynamic call site, as bytecode names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemberRef {
    /// With dots. A dynamic call site has none.
    pub class: Option<String>,
    pub name: String,
    pub descriptor: String,
}

impl Pool {
    pub fn holder(self, probe: &Probe<'_>) -> Result<Klass> {
        probe.get_ptr(self.0, probe.meta()?.pool.holder).map(Klass)
    }

    pub fn length(self, probe: &Probe<'_>) -> Result<u16> {
        u16::try_from(probe.get_int(self.0, probe.meta()?.pool.length)?).map_err(|_| self.damaged())
    }

    fn damaged(self) -> Error {
        Error::corrupt("a constant pool", self.0)
    }

    pub fn slot(self, probe: &Probe<'_>, index: u16) -> Result<u64> {
        let layout = &probe.meta()?.pool;
        if i64::from(index) >= probe.get_int(self.0, layout.length)? {
            return Err(Error::corrupt("an index into the constant pool", self.0));
        }
        probe.u64(self.0.plus(layout.header.0).index(index.into(), 8))
    }

    /// A Utf8 entry.
    pub fn symbol(self, probe: &Probe<'_>, index: u16) -> Result<Symbol> {
        Ok(Symbol(Addr(self.slot(probe, index)? & !1)))
    }

    pub fn text(self, probe: &Probe<'_>, index: u16) -> Result<String> {
        self.symbol(probe, index)?.text(probe)
    }

    pub fn constant(self, probe: &Probe<'_>, index: u16) -> Result<Constant> {
        let slot = self.slot(probe, index)?;
        let (_, tags) = probe.meta_array(probe.get_ptr(self.0, probe.meta()?.pool.tags)?, 1)?;
        self.decode(probe, probe.u8(tags.plus(index.into()))?, slot)
    }

    /// Every entry, by index.
    pub fn constants(self, probe: &Probe<'_>) -> Result<Vec<Constant>> {
        let layout = &probe.meta()?.pool;
        let slots = probe.pointers(self.0.plus(layout.header.0), self.length(probe)?.into())?;
        let tags = probe.meta_bytes(probe.get_ptr(self.0, layout.tags)?)?;
        if tags.len() < slots.len() {
            return Err(self.damaged());
        }
        tags.into_iter().zip(slots).map(|(tag, slot)| self.decode(probe, tag, slot.0)).collect()
    }

    /// Tags from 100 on are the VM's own, for entries that are unresolved or failed to resolve.
    fn decode(self, probe: &Probe<'_>, tag: u8, slot: u64) -> Result<Constant> {
        let (low, high, symbol) = (slot as u16, (slot >> 16) as u16, Symbol(Addr(slot & !1)));
        let member = |kind| Constant::Member { kind, class: low, name_and_type: high };
        Ok(match tag {
            0 => Constant::Unused,
            1 => Constant::Utf8(symbol),
            3 => Constant::Integer(slot as i32),
            4 => Constant::Float(f32::from_bits(slot as u32)),
            5 => Constant::Long(slot as i64),
            6 => Constant::Double(f64::from_bits(slot)),
            7 | 100 | 103 => Constant::Class(match probe.meta()?.pool.resolved_classes {
                Some(_) => self.symbol(probe, high)?,
                None if slot & 1 == 1 => symbol,
                None => Klass(Addr(slot)).name_symbol(probe)?,
            }),
            8 => Constant::String(symbol.0.non_null().map(Symbol)),
            9 => member(MemberKind::Field),
            10 => member(MemberKind::Method),
            11 => member(MemberKind::InterfaceMethod),
            12 => Constant::NameAndType { name: low, descriptor: high },
            15 | 104 => Constant::MethodHandle { kind: low as u8, member: high },
            16 | 105 => Constant::MethodType { descriptor: low },
            17 | 106 => Constant::Dynamic { bootstrap: low, name_and_type: high },
            18 => Constant::InvokeDynamic { bootstrap: low, name_and_type: high },
            _ => return Err(self.damaged()),
        })
    }

    /// The name in a Class entry, with dots.
    pub fn class_name(self, probe: &Probe<'_>, index: u16) -> Result<String> {
        let Constant::Class(name) = self.constant(probe, index)? else { return Err(self.damaged()) };
        Ok(external_name(&name.text(probe)?))
    }

    pub fn member(self, probe: &Probe<'_>, index: u16) -> Result<MemberRef> {
        let (class, index) = match self.constant(probe, index)? {
            Constant::Member { class, name_and_type, .. } => (Some(self.class_name(probe, class)?), name_and_type),
            Constant::Dynamic { name_and_type, .. } | Constant::InvokeDynamic { name_and_type, .. } => {
                (None, name_and_type)
            }
            _ => (None, index),
        };
        let Constant::NameAndType { name, descriptor } = self.constant(probe, index)? else {
            return Err(self.damaged());
        };
        Ok(MemberRef { class, name: self.text(probe, name)?, descriptor: self.text(probe, descriptor)? })
    }

    /// An entry with its indexes resolved: `Shop::price(I)J`, `Shop.total:J`, `"text"`, `42L`.
    pub fn describe(self, probe: &Probe<'_>, index: u16) -> Result<String> {
        Ok(match self.constant(probe, index)? {
            Constant::Unused => String::new(),
            Constant::Utf8(text) => text.text(probe)?,
            Constant::Integer(value) => value.to_string(),
            Constant::Float(value) => format!("{value:?}f"),
            Constant::Long(value) => format!("{value}L"),
            Constant::Double(value) => format!("{value:?}d"),
            Constant::Class(name) => external_name(&name.text(probe)?),
            Constant::String(Some(text)) => format!("{:?}", text.text(probe)?),
            Constant::String(None) => "(an object)".to_owned(),
            Constant::Member { .. } | Constant::NameAndType { .. } => self.member(probe, index)?.to_string(),
            Constant::MethodHandle { kind, member } => {
                format!("{} {}", handle_kind(kind).ok_or(self.damaged())?, self.member(probe, member)?)
            }
            Constant::MethodType { descriptor } => self.text(probe, descriptor)?,
            Constant::Dynamic { bootstrap, .. } | Constant::InvokeDynamic { bootstrap, .. } => {
                format!("#{bootstrap}:{}", self.member(probe, index)?)
            }
        })
    }
}

impl std::fmt::Display for MemberRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { class, name, descriptor } = self;
        let (after_class, after_name) = if descriptor.starts_with('(') { ("::", "") } else { (".", ":") };
        if let Some(class) = class {
            write!(f, "{class}{after_class}")?;
        }
        write!(f, "{name}{after_name}{descriptor}")
    }
}

fn handle_kind(kind: u8) -> Option<&'static str> {
    const KINDS: [&str; 9] = [
        "REF_getField",
        "REF_getStatic",
        "REF_putField",
        "REF_putStatic",
        "REF_invokeVirtual",
        "REF_invokeStatic",
        "REF_invokeSpecial",
        "REF_newInvokeSpecial",
        "REF_invokeInterface",
    ];
    KINDS.get(usize::from(kind).checked_sub(1)?).copied()
}
