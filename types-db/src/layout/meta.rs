//! Classes, methods, constant pools and symbols, as far as every view needs them.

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
        first_subclass: Field = "Klass::_subklass",
        next_sibling: Field = "Klass::_next_sibling",
        access_flags: Field = "Klass::_access_flags",
        mirror: Field = "Klass::_java_mirror",
        loader_data: Field = "InstanceKlass::_class_loader_data",
        pool: Field = "InstanceKlass::_constants",
        methods: Field = "InstanceKlass::_methods",
        init_state: Field = "InstanceKlass::_init_state",
        array_class: Field = "InstanceKlass::_array_klasses",
        higher_dimension: Field = "ArrayKlass::_higher_dimension",
        source_file: SourceFileIndex,
        state_loaded: Const = "InstanceKlass::loaded",
        /// The first element of the VM's array of well-known classes.
        object_class: Static = "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]"
            | "SystemDictionary::_well_known_klasses[SystemDictionary::Object_klass_knum]",
        /// Holds the offset of the `Klass*` inside a `java.lang.Class`.
        mirror_klass_offset: Static = "java_lang_Class::_klass_offset",
    }

    LoaderData {
        first: Static = "ClassLoaderDataGraph::_head",
        next: Field = "ClassLoaderData::_next",
        loader: Field = "ClassLoaderData::_class_loader",
        is_anonymous: Option<Field> = "ClassLoaderData::_is_anonymous",
        /// JDK 8 exports neither this nor `next_class`.
        first_class: Option<Field> = "ClassLoaderData::_klasses",
        next_class: Option<Field> = "Klass::_next_link",
    }

    Method {
        const_method: Field = "Method::_constMethod",
        access_flags: Field = "Method::_access_flags",
        profile: Field = "Method::_method_data",
        counters: Field = "Method::_method_counters",
        code: Field = "Method::_code",
        const_header: Size = "ConstMethod",
        const_words: Field = "ConstMethod::_constMethod_size",
        const_flags: Field = "ConstMethod::_flags._flags" | "ConstMethod::_flags",
        pool: Field = "ConstMethod::_constants",
        code_size: Field = "ConstMethod::_code_size",
        name_index: Field = "ConstMethod::_name_index",
        descriptor_index: Field = "ConstMethod::_signature_index",
        max_locals: Field = "ConstMethod::_max_locals",
        max_stack: Field = "ConstMethod::_max_stack",
        parameter_slots: Field = "ConstMethod::_size_of_parameters",
        stack_map: Field = "ConstMethod::_stackmap_data",
        has_line_table: Const = "ConstMethodFlags::_misc_has_linenumber_table" | "ConstMethod::_has_linenumber_table",
    }

    ConstantPool {
        header: Size = "ConstantPool",
        length: Field = "ConstantPool::_length",
        tags: Field = "ConstantPool::_tags",
        holder: Field = "ConstantPool::_pool_holder",
        cache: Field = "ConstantPool::_cache",
        /// Without it (JDK 8), a class entry holds a pointer and not the index of a name.
        resolved_classes: Option<Field> = "ConstantPool::_resolved_klasses",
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
#[derive(Clone, Copy, Debug)]
pub enum FieldEncoding {
    /// Six u2 values a field.
    Array { array: Field, java_count: Field },
    /// Variable-length integers (JDK-8292818, JDK 21).
    Stream(Field),
}

impl Layout for FieldEncoding {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        match Field::lookup(db, "InstanceKlass::_fieldinfo_stream") {
            Some(stream) => Ok(Self::Stream(stream)),
            None => Ok(Self::Array {
                array: Field::any_of(db, &["InstanceKlass::_fields"])?,
                java_count: Field::any_of(db, &["InstanceKlass::_java_fields_count"])?,
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::{self, resolves_everywhere};

    #[test]
    fn every_release_describes_its_classes() {
        resolves_everywhere!(Meta);
    }

    #[test]
    fn widths_and_handles_follow_the_release() {
        let (old, new) = (Klass::resolve(&stored::db(8)).unwrap(), Klass::resolve(&stored::db(25)).unwrap());
        assert_eq!((old.access_flags.width, old.mirror.is_oop_handle), (4, false));
        assert_eq!((new.access_flags.width, new.mirror.is_oop_handle), (2, true));
    }
}
