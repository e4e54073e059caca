//! How this VM's flags have laid out object headers and references (`oops/markWord.hpp`, `oops/compressedOops.hpp`).

use types_db::layout::vm::Compression;

use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::barrier::FORWARDED;
use crate::sources::hotspot::meta::Klass;
use crate::{Addr, Error, Result};

/// Where an object's header names its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassWord {
    /// A pointer after the mark word.
    Wide,
    /// 32 bits after the mark word.
    Narrow,
    /// The mark word's bits from `shift` up.
    InMark { shift: u32 },
}

/// A pointer stored as `(pointer - base) >> shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packing {
    pub base: Addr,
    pub shift: u32,
}

impl Packing {
    pub fn unpack(self, packed: u64) -> Addr {
        self.base.plus(packed << self.shift)
    }

    /// As [`unpack`](Self::unpack), where 0 is null.
    pub fn unpack_reference(self, packed: u32) -> u64 {
        if packed == 0 { 0 } else { self.unpack(packed.into()).0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ObjectFormat {
    pub class_word: ClassWord,
    pub class_packing: Packing,
    /// `None` where references are whole pointers.
    pub narrow_oops: Option<Packing>,
    pub alignment: u64,
}

impl ObjectFormat {
    pub fn of(probe: &Probe<'_>) -> Result<Self> {
        Ok(*probe.shared(|| probe.vm.constant(|| Self::read(probe)).map(|format| *format))?)
    }

    fn read(probe: &Probe<'_>) -> Result<Self> {
        let layout = probe.layout::<Compression>()?;
        let packing = |base, shift| -> Result<_> {
            Ok(Packing { base: probe.global_ptr(base)?, shift: probe.global(shift)? as u32 & 31 })
        };
        let is_wide = !probe.is_flag_on("UseCompressedClassPointers")?;
        let class_word = if probe.is_flag_on("UseCompactObjectHeaders")? {
            ClassWord::InMark {
                shift: layout.compact_klass_shift.ok_or(Error::Missing("markWord::klass_shift"))?.0 as u32 & 63,
            }
        } else if is_wide {
            ClassWord::Wide
        } else {
            ClassWord::Narrow
        };
        let alignment = probe.flag_number("ObjectAlignmentInBytes")?.unwrap_or(8) as u64;
        if !alignment.is_power_of_two() || !(8..=256).contains(&alignment) {
            return Err(Error::corrupt("the flag ObjectAlignmentInBytes", Addr(alignment)));
        }
        Ok(Self {
            class_word,
            class_packing: if is_wide {
                Packing { base: Addr::NULL, shift: 0 }
            } else {
                packing(layout.klass_base, layout.klass_shift)?
            },
            narrow_oops: probe
                .is_flag_on("UseCompressedOops")?
                .then(|| packing(layout.oop_base, layout.oop_shift))
                .transpose()?,
            alignment,
        })
    }

    pub fn reference_size(self) -> u64 {
        if self.narrow_oops.is_some() { 4 } else { 8 }
    }

    pub fn array_length_offset(self) -> u64 {
        match self.class_word {
            ClassWord::InMark { .. } => 8,
            ClassWord::Narrow => 12,
            ClassWord::Wide => 16,
        }
    }

    pub fn klass_of(self, probe: &Probe<'_>, object: Addr) -> Result<Klass> {
        Ok(Klass(self.class_packing.unpack(match self.class_word {
            ClassWord::Wide => probe.u64(object.plus(8))?,
            ClassWord::Narrow => probe.u32(object.plus(8))?.into(),
            ClassWord::InMark { shift } => match probe.u64(object)? {
                // Shenandoah has copied the object since its reference was resolved, and overwritten the class here.
                mark if mark & FORWARDED == FORWARDED => {
                    probe.u64(probe.resolve(object.0)?.map_or(object, |it| it.0))? >> shift
                }
                mark => mark >> shift,
            },
        })))
    }
}
