//! Gathers what a class file said from the many places where the VM keeps it (`oops/instanceKlass.hpp`).
//!
//! Numbers that end in `_index` are indexes into the class's pool, and 0 means none.

use std::sync::Arc;

use types_db::Field;
use types_db::layout::classes::definition::{self as layout, BootstrapTable};
use types_db::layout::meta::{MethodFrame, MethodLocals};

use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Constant, FieldInfo, Klass, LineStart, Method, MethodTables, Pool, Restorer};
use crate::{Addr, Error, Result};

/// The flags that a class file can give a class, and a method.
const CLASS_FLAGS: u32 = 0x7631;
const METHOD_FLAGS: u32 = 0x1dff;
const FIRST_VERSION_WITH_NESTS: u16 = 55;

pub struct Definition {
    pub klass: Klass,
    pub pool: Pool,
    pub constants: Vec<Constant>,
    pub major_version: u16,
    pub minor_version: u16,
    pub access: u16,
    pub superclass: Option<Klass>,
    pub interfaces: Vec<Klass>,
    pub source_file_index: u16,
    pub debug_extension: Option<Vec<u8>>,
    pub common: Common,
    /// Injected fields come last.
    pub fields: Vec<(FieldInfo, Common)>,
    pub methods: Vec<MethodParts>,
    /// The indexes of the inner class, the outer class and the name, then the flags.
    pub inner_classes: Vec<[u16; 4]>,
    /// The indexes of the class and of the method.
    pub enclosing_method: Option<[u16; 2]>,
    pub nest_host_index: u16,
    pub nest_members: Vec<u16>,
    pub permitted_subclasses: Vec<u16>,
    pub record_components: Option<Vec<Component>>,
    pub bootstrap_methods: Vec<BootstrapMethod>,
}

/// The index of its handle, and those of its arguments.
pub type BootstrapMethod = (u16, Vec<u16>);

/// The attributes that any declaration can have. Annotations are the bodies of their attributes, or empty.
#[derive(Default)]
pub struct Common {
    pub signature_index: u16,
    pub annotations: Vec<u8>,
    pub type_annotations: Vec<u8>,
}

pub struct Component {
    pub name_index: u16,
    pub descriptor_index: u16,
    pub common: Common,
}

pub struct MethodParts {
    pub method: Method,
    pub access: u16,
    pub name_index: u16,
    pub descriptor_index: u16,
    pub max_stack: u16,
    pub max_locals: u16,
    /// Empty for an abstract or native method.
    pub code: Vec<u8>,
    pub lines: Vec<LineStart>,
    pub tables: MethodTables,
    pub common: Common,
    /// The body of the attribute, or empty, as are the two that follow.
    pub stack_map: Vec<u8>,
    pub parameter_annotations: Vec<u8>,
    pub default_value: Vec<u8>,
}

impl MethodParts {
    pub fn read(probe: &Probe<'_>, method: Method, restorer: &Restorer<'_, '_>) -> Result<Self> {
        let (layout, constant) = (&probe.meta()?.method, method.const_method(probe)?);
        let frame = probe.layout::<MethodFrame>()?;
        let number = |field| probe.get(constant, field).map(|value| value as u16);
        let tables = method.read_tables(probe)?;
        let [annotations, parameters, types, default] = tables.annotations.map(|array| probe.meta_bytes(array));
        Ok(Self {
            method,
            access: (method.access_flags(probe)? & METHOD_FLAGS) as u16,
            name_index: number(layout.name_index)?,
            descriptor_index: number(layout.descriptor_index)?,
            max_stack: number(frame.max_stack)?,
            max_locals: number(probe.layout::<MethodLocals>()?.count)?,
            code: restorer.bytecode(method)?,
            lines: method.read_line_table(probe)?,
            common: Common {
                signature_index: tables.generic_signature_index,
                annotations: annotations?,
                type_annotations: types?,
            },
            tables,
            stack_map: probe.meta_bytes(probe.get_ptr(constant, frame.stack_map)?)?,
            parameter_annotations: parameters?,
            default_value: default?,
        })
    }
}

impl Definition {
    pub fn read(probe: &Probe<'_>, klass: Klass) -> Result<Self> {
        probe.with_checked(|layout: &Arc<layout::Definition>| {
            let definition = Self::read_unchecked(probe, layout, klass)?;
            definition.check(probe)?;
            Ok(definition)
        })
    }

    fn read_unchecked(probe: &Probe<'_>, layout: &layout::Definition, klass: Klass) -> Result<Self> {
        let pool = klass.pool(probe)?;
        let numbers = layout.numbers;
        let number = |field| probe.get(if numbers.are_in_pool { pool.0 } else { klass.0 }, field).map(|it| it as u16);
        let pointer = |field: Option<Field>| field.map_or(Ok(Addr::NULL), |field| probe.get_ptr(klass.0, field));
        let annotations = probe.get_ptr(klass.0, layout.annotations)?.non_null();
        let annotated = |field| annotations.map_or(Ok(Addr::NULL), |base| probe.get_ptr(base, field));
        let major_version = number(numbers.major_version)?;
        if major_version >= FIRST_VERSION_WITH_NESTS && layout.nest_host.is_none() {
            return Err(Error::Missing("InstanceKlass::_nest_host_index"));
        }
        let inner = probe.meta_u16s(probe.get_ptr(klass.0, layout.inner_classes)?)?;
        let (inner_classes, enclosing_method) = inner.as_chunks();
        let debug_extension = probe.get_ptr(klass.0, layout.debug_extension)?.non_null();
        Ok(Self {
            klass,
            pool,
            constants: pool.constants(probe)?,
            major_version,
            minor_version: number(numbers.minor_version)?,
            access: (klass.access_flags(probe)? & CLASS_FLAGS) as u16,
            superclass: klass.superclass(probe)?,
            interfaces: probe.meta_pointers(pointer(Some(layout.interfaces))?)?.into_iter().map(Klass).collect(),
            source_file_index: klass.source_file_index(probe)?,
            debug_extension: debug_extension.map(|text| c_bytes(probe, text)).transpose()?,
            common: Common {
                signature_index: number(numbers.generic_signature_index)?,
                annotations: probe.meta_bytes(annotated(layout.class_annotations)?)?,
                type_annotations: probe.meta_bytes(annotated(layout.class_type_annotations)?)?,
            },
            fields: fields(
                probe,
                klass,
                annotated(layout.field_annotations)?,
                annotated(layout.field_type_annotations)?,
            )?,
            methods: methods(probe, klass, pool)?,
            inner_classes: inner_classes.to_vec(),
            enclosing_method: enclosing_method.try_into().ok().filter(|indexes| *indexes != [0, 0]),
            nest_host_index: layout.nest_host.map_or(Ok(0), |field| probe.get(klass.0, field))? as u16,
            nest_members: probe.meta_u16s(pointer(layout.nest_members)?)?,
            permitted_subclasses: probe.meta_u16s(pointer(layout.permitted_subclasses)?)?,
            record_components: components(probe, pointer(layout.record_components)?)?,
            bootstrap_methods: bootstrap_methods(probe, pool, layout.bootstrap_methods)?,
        })
    }

    /// Checks what was read through inferred fields, and that the class was not linked or redefined meanwhile.
    fn check(&self, probe: &Probe<'_>) -> Result<()> {
        let constant = |index: u16| self.constants.get(usize::from(index));
        let host = Some(&self.nest_host_index).filter(|index| **index != 0);
        let mut classes = self.nest_members.iter().chain(&self.permitted_subclasses).chain(host);
        let components = self.record_components.iter().flatten();
        let texts = components.flat_map(|it| [it.name_index, it.descriptor_index, it.common.signature_index]);
        let meta = probe.meta()?;
        let is_sound = classes.all(|index| matches!(constant(*index), Some(Constant::Class(_))))
            && texts.filter(|index| *index != 0).all(|index| matches!(constant(index), Some(Constant::Utf8(_))))
            && probe.get_fresh(self.klass.0, meta.klass.pool)? == self.pool.0.0
            && probe.get_fresh(self.pool.0, meta.pool.cache)? == probe.get(self.pool.0, meta.pool.cache)?;
        if is_sound { Ok(()) } else { Err(Error::corrupt("a class", self.klass.0)) }
    }
}

/// The bytes before a NUL, which are modified UTF-8.
fn c_bytes(probe: &Probe<'_>, start: Addr) -> Result<Vec<u8>> {
    const LONGEST: u64 = 16 << 20;
    (0..LONGEST).map(|at| probe.u8(start.plus(at))).take_while(|byte| !matches!(byte, Ok(0))).collect()
}

fn fields(probe: &Probe<'_>, klass: Klass, annotations: Addr, types: Addr) -> Result<Vec<(FieldInfo, Common)>> {
    let (annotations, types) = (probe.meta_pointers(annotations)?, probe.meta_pointers(types)?);
    let of = |arrays: &[Addr], index: usize| probe.meta_bytes(arrays.get(index).copied().unwrap_or_default());
    let annotate = |(index, info): (usize, FieldInfo)| {
        let signature_index = info.generic_signature_index;
        Ok((
            info,
            Common { signature_index, annotations: of(&annotations, index)?, type_annotations: of(&types, index)? },
        ))
    };
    klass.field_infos(probe)?.into_iter().enumerate().map(annotate).collect()
}

fn methods(probe: &Probe<'_>, klass: Klass, pool: Pool) -> Result<Vec<MethodParts>> {
    let (restorer, mut methods) = (Restorer::new(probe, pool)?, Vec::new());
    for method in klass.methods(probe)? {
        if method.pool(probe)? != pool {
            return Err(Error::corrupt("a list of methods", klass.0));
        }
        if !method.is_overpass(probe)? {
            methods.push(MethodParts::read(probe, method, &restorer)?);
        }
    }
    // The VM sorts them by the addresses of their names, which differ from run to run.
    methods.sort_by_key(|it| (it.lines.first().map(|start| start.line), it.name_index, it.descriptor_index));
    Ok(methods)
}

fn components(probe: &Probe<'_>, array: Addr) -> Result<Option<Vec<Component>>> {
    /// Beside a signature: the annotations of the declaration and of its type, visible or not.
    const MOST_ATTRIBUTES: u16 = 4;
    let read = |at: Addr| {
        let layout = probe.layout::<layout::RecordComponent>()?;
        let annotations = probe.meta_bytes(probe.get_ptr(at, layout.annotations)?)?;
        let type_annotations = probe.meta_bytes(probe.get_ptr(at, layout.type_annotations)?)?;
        // Some releases put a count of attributes before the signature's index; the others have padding after it.
        let following = |words: u64| probe.u16(at.plus(layout.descriptor_index.offset + 2 * words));
        let signature_index = match (following(1)?, following(2)?) {
            (first, 0) if first > MOST_ATTRIBUTES => first,
            (_, second) => second,
        };
        Ok(Component {
            name_index: probe.get(at, layout.name_index)? as u16,
            descriptor_index: probe.get(at, layout.descriptor_index)? as u16,
            common: Common { signature_index, annotations, type_annotations },
        })
    };
    array.non_null().map(|array| probe.meta_pointers(array)?.into_iter().map(read).collect()).transpose()
}

fn bootstrap_methods(probe: &Probe<'_>, pool: Pool, table: BootstrapTable) -> Result<Vec<BootstrapMethod>> {
    let entries = match table {
        BootstrapTable::Joined(operands) => joined_entries(&probe.meta_u16s(probe.get_ptr(pool.0, operands)?)?),
        BootstrapTable::Split { positions, entries } => {
            let (count, first) = probe.meta_array(probe.get_ptr(pool.0, positions)?, 4)?;
            let positions = probe.bytes(first, 4 * count)?;
            let positions = positions.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes) as usize);
            entries_at(positions, &probe.meta_u16s(probe.get_ptr(pool.0, entries)?)?)
        }
    };
    entries.ok_or(Error::corrupt("a table of bootstrap methods", pool.0))
}

/// The array starts with the 32-bit position of each entry, so the first of those also gives their number.
fn joined_entries(operands: &[u16]) -> Option<Vec<BootstrapMethod>> {
    let position = |[low, high]: &[u16; 2]| usize::from(*low) | usize::from(*high) << 16;
    let positions = operands.get(..operands.first_chunk().map_or(0, position))?;
    entries_at(positions.as_chunks().0.iter().map(position), operands)
}

fn entries_at(positions: impl Iterator<Item = usize>, words: &[u16]) -> Option<Vec<BootstrapMethod>> {
    let mut unclaimed = words.len();
    let entry = |position| {
        let ([handle, count], rest) = words.get(position..)?.split_first_chunk()?;
        unclaimed = unclaimed.checked_sub(usize::from(*count))?;
        Some((*handle, rest.get(..usize::from(*count))?.to_vec()))
    };
    positions.map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bootstrap_methods_are_found_through_their_positions() {
        assert_eq!(joined_entries(&[]), Some(vec![]));
        assert_eq!(joined_entries(&[4, 0, 6, 0, 7, 0, 8, 2, 9, 10]), Some(vec![(7, vec![]), (8, vec![9, 10])]));
        assert_eq!(joined_entries(&[2, 0, 7, 3, 9]), None);
    }
}
