//! Where a class keeps the rest of what its class file said.

use crate::{Const, Field, Layout, Missing, Resolve, TypeDb, layout};

layout! {
    Definition {
        numbers: ClassNumbers,
        interfaces: Field = "InstanceKlass::_local_interfaces",
        inner_classes: Field = "InstanceKlass::_inner_classes",
        debug_extension: Field = "InstanceKlass::_source_debug_extension",
        nest_members: Option<Field> = "InstanceKlass::_nest_members" in (11..),
        nest_host: Option<Field> = "InstanceKlass::_nest_host_index" in (11..),
        permitted_subclasses: Option<Field> = "InstanceKlass::_permitted_subclasses" in (17..),
        record_components: Option<Field> = "InstanceKlass::_record_components" in (17..),
        bootstrap_methods: BootstrapTable,
        annotations: Field = "InstanceKlass::_annotations",
        class_annotations: Field = "Annotations::_class_annotations",
        class_type_annotations: Field = "Annotations::_class_type_annotations",
        field_annotations: Field = "Annotations::_fields_annotations",
        field_type_annotations: Field = "Annotations::_fields_type_annotations",
    }

    RecordComponent {
        annotations: Field = "RecordComponent::_annotations",
        type_annotations: Field = "RecordComponent::_type_annotations",
        name_index: Field = "RecordComponent::_name_index",
        descriptor_index: Field = "RecordComponent::_descriptor_index",
    }

    ClassStates {
        linked: Const = "InstanceKlass::linked",
        initializing: Const = "InstanceKlass::being_initialized",
        initialized: Const = "InstanceKlass::fully_initialized",
        failed: Const = "InstanceKlass::initialization_error",
    }
}

/// The class file's version and the index of its generic signature.
#[derive(Clone, Copy, Debug)]
pub struct ClassNumbers {
    /// They moved from the class to its pool in JDK 15.
    pub are_in_pool: bool,
    pub major_version: Field,
    pub minor_version: Field,
    pub generic_signature_index: Field,
}

impl Layout for ClassNumbers {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(Self {
            are_in_pool: db.has_field("ConstantPool::_major_version"),
            major_version: Field::any_of(db, &["ConstantPool::_major_version", "InstanceKlass::_major_version"])?,
            minor_version: Field::any_of(db, &["ConstantPool::_minor_version", "InstanceKlass::_minor_version"])?,
            generic_signature_index: Field::any_of(
                db,
                &["ConstantPool::_generic_signature_index", "InstanceKlass::_generic_signature_index"],
            )?,
        })
    }
}

/// Where a pool keeps its bootstrap methods, and the position of each among them.
#[derive(Clone, Copy, Debug)]
pub enum BootstrapTable {
    /// The positions lead the same array.
    Joined(Field),
    /// From JDK 26, and in later updates of 25.
    Split { positions: Field, entries: Field },
}

impl Layout for BootstrapTable {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        let Some(table) = Field::lookup(db, "ConstantPool::_bsm_entries") else {
            return Field::any_of(db, &["ConstantPool::_operands"]).map(Self::Joined);
        };
        Ok(Self::Split {
            positions: table.then(Field::any_of(db, &["BSMAttributeEntries::_offsets"])?),
            entries: table.then(Field::any_of(db, &["BSMAttributeEntries::_bootstrap_methods"])?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::{self, resolves_everywhere};

    #[test]
    fn every_release_describes_its_definitions() {
        resolves_everywhere!(Definition);
        resolves_everywhere!(ClassStates);
        assert!([17, 27].into_iter().all(|release| RecordComponent::resolve(&stored::db(release)).is_ok()));
    }

    #[test]
    fn nests_and_records_come_with_their_releases() {
        let offsets = [8, 11, 17, 21, 25].map(|release| {
            let layout = Definition::resolve(&stored::db(release)).unwrap();
            (layout.nest_host.map(|field| field.offset), layout.record_components.is_some())
        });
        assert_eq!(
            offsets,
            [(None, false), (Some(256), false), (Some(304), true), (Some(296), true), (Some(296), true)]
        );
    }
}
