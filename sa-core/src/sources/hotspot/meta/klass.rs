//! `Klass`: the VM's description of a class or an array type (`oops/klass.hpp`).

use std::sync::Arc;

use types_db::layout::meta::{ClassAccess, SourceFileIndex};

use super::{Method, Pool, Symbol};
use crate::base::text::external_name;
use crate::model::{Class, Object};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::memos;
use crate::{Addr, Error, Result};

/// The VM has about 130 well-known classes.
const MAX_WELL_KNOWN: u64 = 256;
/// Verification of a deeper hierarchy overflows the JVM's own stack.
const MAX_HIERARCHY_DEPTH: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Klass(pub Addr);

impl From<Klass> for Class {
    fn from(klass: Klass) -> Self {
        Self(klass.0)
    }
}

impl From<Class> for Klass {
    fn from(class: Class) -> Self {
        Self(class.0)
    }
}

/// What a class's layout helper says of its objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Instance {
        bytes: u32,
    },
    /// `element_type` is a `BasicType`: 4 boolean, char, float, double, byte, short, int, 11 long, 12 object.
    Array {
        header: u8,
        log2_element: u8,
        element_type: u8,
        holds_references: bool,
    },
}

/// The `BasicType` of the elements of an array that holds value objects in place.
pub const FLAT_ELEMENT: u8 = 15;

impl Shape {
    pub fn from_layout_helper(helper: i32) -> Option<Self> {
        let [log2_element, element_type, header, tag] = helper.to_le_bytes();
        let array = Self::Array { header, log2_element, element_type, holds_references: tag >> 4 == 0x8 };
        let has_header = (12..=32).contains(&header);
        // The tag's lower half says whether elements can be null.
        match tag >> 4 {
            _ if helper >= 8 => Some(Self::Instance { bytes: helper as u32 & !7 }),
            0x8 | 0xc if has_header && log2_element <= 3 => Some(array),
            0xa if has_header && log2_element <= 16 && element_type == FLAT_ELEMENT => Some(array),
            _ => None,
        }
    }
}

impl Klass {
    /// One of the boot classes that the VM keeps at hand, such as `java.lang.Thread`.
    pub fn well_known(probe: &Probe<'_>, name: &'static str) -> Result<Self> {
        probe.memo(memos::WellKnownClasses, name, || {
            let table = Addr(probe.meta()?.klass.object_class.address);
            let mut classes =
                (0..MAX_WELL_KNOWN).filter_map(|index| probe.pointer(table.index(index, 8)).ok()).map(Self);
            let found = classes.find(|klass| klass.name(probe).is_ok_and(|found| *found == *name));
            found.ok_or_else(|| Error::Unsupported(format!("the JVM has not loaded {name}")))
        })
    }

    /// The class that a `java.lang.Class` stands for; `None` for a primitive type.
    pub fn of_mirror(probe: &Probe<'_>, mirror: Object) -> Result<Option<Self>> {
        let offset = probe.global(probe.meta()?.klass.mirror_klass_offset)?;
        Ok(probe.pointer(mirror.0.plus(offset))?.non_null().map(Self))
    }

    pub fn name_symbol(self, probe: &Probe<'_>) -> Result<Symbol> {
        probe.get_ptr(self.0, probe.meta()?.klass.name).map(Symbol)
    }

    /// As `Class.getName` and `jmap -histo` spell it.
    pub fn name(self, probe: &Probe<'_>) -> Result<Arc<str>> {
        probe.memo(memos::ClassNames, self, || {
            let mut name = external_name(&self.name_symbol(probe)?.text(probe)?);
            if name.is_empty() {
                return Err(Error::corrupt("a class", self.0));
            }
            if let Some(is_anonymous) = probe.meta()?.loader_data.is_anonymous
                && !name.starts_with('[')
                && probe.get(self.loader_data(probe)?, is_anonymous)? != 0
            {
                name = format!("{name}/{:#018x}", self.0.0);
            }
            Ok(name.into())
        })
    }

    pub fn shape(self, probe: &Probe<'_>) -> Result<Shape> {
        let helper = probe.get(self.0, probe.meta()?.klass.layout_helper)?;
        Shape::from_layout_helper(helper as i32).ok_or(Error::corrupt("a class", self.0))
    }

    pub fn is_array(self, probe: &Probe<'_>) -> Result<bool> {
        Ok(probe.get_int(self.0, probe.meta()?.klass.layout_helper)? < 0)
    }

    /// From JDK 28 on an array class has a subclass of the same name for each way to store its elements.
    pub fn is_array_variant(self, probe: &Probe<'_>) -> Result<bool> {
        let Some(superclass) = self.superclass(probe)? else { return Ok(false) };
        Ok(self.is_array(probe)? && superclass.name_symbol(probe)?.0 == self.name_symbol(probe)?.0)
    }

    pub fn superclass(self, probe: &Probe<'_>) -> Result<Option<Self>> {
        Ok(probe.get_ptr(self.0, probe.meta()?.klass.superclass)?.non_null().map(Self))
    }

    /// This class and its superclasses, nearest first.
    pub fn lineage(self, probe: &Probe<'_>) -> Result<Vec<Self>> {
        let chain = probe.list("a chain of superclasses", self.0, probe.meta()?.klass.superclass);
        let lineage: Vec<_> =
            chain.take(MAX_HIERARCHY_DEPTH + 1).map(|klass| klass.map(Self)).collect::<Result<_>>()?;
        Some(lineage)
            .filter(|it| it.len() <= MAX_HIERARCHY_DEPTH)
            .ok_or(Error::corrupt("a chain of superclasses", self.0))
    }

    /// Whether it is, or extends, the class of that name.
    pub fn extends(self, probe: &Probe<'_>, name: &'static str) -> Result<bool> {
        probe.memo(memos::Ancestry, (self, name), || {
            let names = self.lineage(probe)?.into_iter().map(|klass| klass.name(probe)).collect::<Result<Vec<_>>>()?;
            match names.last().map(|root| &**root) {
                Some("java.lang.Object") => Ok(names.iter().any(|it| **it == *name)),
                _ => Err(Error::corrupt("a chain of superclasses", self.0)),
            }
        })
    }

    /// With the VM's own bits above the low 16, up to JDK 21. An array has none.
    pub fn access_flags(self, probe: &Probe<'_>) -> Result<u32> {
        Ok(if self.is_array(probe)? { 0 } else { probe.get(self.0, probe.layout::<ClassAccess>()?.flags)? as u32 })
    }

    pub fn mirror(self, probe: &Probe<'_>) -> Result<Option<Object>> {
        if let Some(copied) = probe.copied() {
            return Ok(copied.heap.roots.links.classes.get(&self).map(|class| Object(class.mirror)));
        }
        probe.root(self.0, probe.meta()?.klass.mirror)
    }

    pub fn loader_data(self, probe: &Probe<'_>) -> Result<Addr> {
        probe.get_ptr(self.0, probe.meta()?.klass.loader_data)
    }

    /// `None` is the boot loader.
    pub fn loader(self, probe: &Probe<'_>) -> Result<Option<Object>> {
        if let Some(copied) = probe.copied() {
            return Ok(copied
                .heap
                .roots
                .links
                .classes
                .get(&self)
                .and_then(|class| class.loader.non_null())
                .map(Object));
        }
        probe.root(self.loader_data(probe)?, probe.meta()?.loader_data.loader)
    }

    /// Only for a class that is not an array, as are all that follow.
    pub fn pool(self, probe: &Probe<'_>) -> Result<Pool> {
        probe.get_ptr(self.0, probe.meta()?.klass.pool).map(Pool)
    }

    pub fn methods(self, probe: &Probe<'_>) -> Result<Vec<Method>> {
        let layout = &probe.meta()?.klass;
        let array = probe.get_ptr(self.0, layout.methods)?;
        let (count, ever) = (probe.meta_array(array, 8)?.0, layout.methods_ever.map(|it| probe.get(self.0, it)));
        if count > 2 * u64::from(u16::MAX) || count == 0 && ever.transpose()? > Some(0) {
            return Err(Error::corrupt("a list of methods", array));
        }
        Ok(probe.meta_pointers(array)?.into_iter().map(Method).collect())
    }

    pub fn init_state(self, probe: &Probe<'_>) -> Result<i64> {
        Ok(probe.u8(self.0.plus(probe.meta()?.klass.init_state.offset))?.into())
    }

    /// Whether it has been parsed and given its place in the hierarchy. An array class is, from its start.
    pub fn is_loaded(self, probe: &Probe<'_>) -> Result<bool> {
        Ok(self.is_array(probe)? || self.init_state(probe)? >= probe.meta()?.klass.state_loaded.0)
    }

    /// In the pool; 0 if the class names none.
    pub fn source_file_index(self, probe: &Probe<'_>) -> Result<u16> {
        Ok(match *probe.layout::<SourceFileIndex>()? {
            SourceFileIndex::InKlass(field) => probe.get(self.0, field)?,
            SourceFileIndex::InPool(field) => probe.get(self.pool(probe)?.0, field)?,
        } as u16)
    }

    pub fn source_file(self, probe: &Probe<'_>) -> Result<Option<Arc<str>>> {
        let read = || match self.source_file_index(probe)? {
            0 => Ok(None),
            index => Ok(Some(self.pool(probe)?.text(probe, index)?.into())),
        };
        probe.memo(memos::SourceFiles, self, read)
    }
}
