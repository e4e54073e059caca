//! Classes, methods, constant pools and symbols, as far as every view needs them, and what only some do.

use crate::{Const, Field, Layout, Missing, Resolve, Size, Static, TypeDb, Varint, layout};

layout! {
    Meta {
        symbol: Symbol,
        klass: Klass,
        loader_data: LoaderData,
        method: Method,
        pool: ConstantPool,
        fields: FieldEncoding,
        varint: Varint,
    }

    Symbol {
        length: Field = "Symbol::_length",
        body: Field = "Symbol::_body",
        /// The VM's own symbols, which name injected fields.
        vm_symbols: Static = "Symbol::_vm_symbols[0]" | "vmSymbols::_symbols[0]",
    }

    Klass {
        name: Field = "Klass::_name",
        layout_helper: Field = "Klass::_layout_helper",
        superclass: Field = "Klass::_super",
        mirror: Field = "Klass::_java_mirror",
        loader_data: Field = "InstanceKlass::_class_loader_data",
        pool: Field = "InstanceKlass::_constants",
        methods: Field = "InstanceKlass::_methods",
        methods_ever: Option<Field> = "InstanceKlass::_idnum_allocated_count" in (..),
        init_state: Field = "InstanceKlass::_init_state",
        state_loaded: Const = "InstanceKlass::loaded",
        /// The first element of the VM's array of well-known classes.
        object_class: Static = "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]"
            | "SystemDictionary::_well_known_klasses[SystemDictionary::Object_klass_knum]",
        /// Holds the offset of the `Klass*` inside a `java.lang.Class`.
        mirror_klass_offset: Static = "java_lang_Class::_klass_offset",
    }

    LoaderData {
        loader: Field = "ClassLoaderData::_class_loader",
        is_anonymous: Option<Field> = "ClassLoaderData::_is_anonymous" in (11..=11),
    }

    LoaderList {
        first: Static = "ClassLoaderDataGraph::_head",
        next: Field = "ClassLoaderData::_next",
        /// JDK 8 exports neither this nor `next_class`.
        first_class: Option<Field> = "ClassLoaderData::_klasses" in (11..),
        next_class: Option<Field> = "Klass::_next_link" in (11..),
        is_unloading: Option<Field> = "ClassLoaderData::_unloading" in (11..),
    }

    /// The way to every class where loaders do not list theirs.
    ClassTree {
        first_subclass: Field = "Klass::_subklass",
        next_sibling: Field = "Klass::_next_sibling",
        array_class: Field = "InstanceKlass::_array_klasses",
        higher_dimension: Field = "ArrayKlass::_higher_dimension",
    }

    /// JDK 8's table of all classes by name.
    Dictionary {
        instance: Static = "SystemDictionary::_dictionary",
        buckets: Field = "BasicHashtable<mtInternal>::_buckets",
        length: Field = "BasicHashtable<mtInternal>::_table_size",
        next: Field = "BasicHashtableEntry<mtInternal>::_next",
        class: Field = "IntptrHashtableEntry::_literal",
    }

    /// Only of a class that is no array.
    ClassAccess {
        flags: Field = "InstanceKlass::_access_flags",
    }

    MethodProfile {
        data: Field = "Method::_method_data",
        counters: Field = "Method::_method_counters",
    }

    MethodCode {
        nmethod: Field = "Method::_code",
    }

    MethodLocals {
        count: Field = "ConstMethod::_max_locals",
    }

    MethodFrame {
        max_stack: Field = "ConstMethod::_max_stack",
        parameter_slots: Field = "ConstMethod::_size_of_parameters",
        stack_map: Field = "ConstMethod::_stackmap_data",
    }

    Method {
        const_method: Field = "Method::_constMethod",
        access_flags: Field = "Method::_access_flags",
        const_header: Size = "ConstMethod",
        const_words: Field = "ConstMethod::_constMethod_size",
        const_flags: Field = "ConstMethod::_flags._flags" | "ConstMethod::_flags",
        pool: Field = "ConstMethod::_constants",
        code_size: Field = "ConstMethod::_code_size",
        name_index: Field = "ConstMethod::_name_index",
        descriptor_index: Field = "ConstMethod::_signature_index",
        has_line_table: Const = "ConstMethodFlags::_misc_has_linenumber_table" | "ConstMethod::_has_linenumber_table",
    }

    /// The numbers of the bits in a field's flags.
    FieldFlags {
        has_constant_value: Const = "FieldInfo::FieldFlags::_ff_initialized",
        is_injected: Const = "FieldInfo::FieldFlags::_ff_injected",
        has_generic_signature: Const = "FieldInfo::FieldFlags::_ff_generic",
        has_contention_group: Const = "FieldInfo::FieldFlags::_ff_contended",
        is_flat: Option<Const> = "FieldInfo::FieldFlags::_ff_flat" in (28..),
        has_null_marker: Option<Const> = "FieldInfo::FieldFlags::_ff_null_marker" in (28..),
    }

    ConstantPool {
        header: Size = "ConstantPool",
        length: Field = "ConstantPool::_length",
        tags: Field = "ConstantPool::_tags",
        holder: Field = "ConstantPool::_pool_holder",
        cache: Field = "ConstantPool::_cache",
        /// Without it (JDK 8), a class entry holds a pointer and not the index of a name.
        resolved_classes: Option<Field> = "ConstantPool::_resolved_klasses" in (11..),
    }
}

/// Which structure holds the pool index of a class's source file name.
#[derive(Clone, Copy, Debug)]
pub enum SourceFileIndex {
    InKlass(Field),
    InPool(Field),
}

impl Layout for SourceFileIndex {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Field::any_of(db, &["InstanceKlass::_source_file_name_index"])
            .map(Self::InKlass)
            .or_else(|_| Field::any_of(db, &["ConstantPool::_source_file_name_index"]).map(Self::InPool))
    }
}

/// How a class lists its fields.
#[derive(Clone, Debug)]
pub enum FieldEncoding {
    /// Six u2 values a field.
    Array { array: Field, java_count: Field },
    /// Variable-length integers (JDK-8292818, JDK 21).
    Stream(Field, FieldFlags),
}

impl Layout for FieldEncoding {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        match Field::lookup(db, "InstanceKlass::_fieldinfo_stream") {
            Some(stream) => Ok(Self::Stream(stream, FieldFlags::resolve(db)?)),
            None => Ok(Self::Array {
                array: Field::any_of(db, &["InstanceKlass::_fields"])?,
                java_count: Field::any_of(db, &["InstanceKlass::_java_fields_count"])?,
            }),
        }
    }

    fn gaps(db: &TypeDb) -> Vec<Missing> {
        FieldFlags::gaps(db)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::{self, resolves_everywhere};

    #[test]
    fn every_release_describes_its_classes() {
        resolves_everywhere!(Meta, LoaderList, ClassTree, ClassAccess, SourceFileIndex);
        resolves_everywhere!(MethodProfile, MethodCode, MethodLocals, MethodFrame);
    }

    #[test]
    fn widths_and_handles_follow_the_release() {
        let facts = |release| {
            let db = stored::db(release);
            (ClassAccess::resolve(&db).unwrap().flags.width, Klass::resolve(&db).unwrap().mirror.is_oop_handle)
        };
        assert_eq!([8, 25].map(facts), [(4, false), (2, true)]);
    }
}
