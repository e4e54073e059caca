//! A class as its class file has it, and as the VM has laid it out.

use std::sync::Arc;

use super::{LoadedClass, MethodDefinition};
use crate::Addr;

report! {
    /// Classes in full.
    pub struct ClassDefinitions {
        /// Those that matched.
        pub classes: Vec<ClassDefinition>,
    }

    /// All that the VM keeps of a class.
    pub struct ClassDefinition {
        /// Its name, loader, source and state.
        #[serde(flatten)]
        pub loaded: LoadedClass,
        /// As Java would declare it, without generics.
        pub declaration: String,
        /// Of the class file. An array has none.
        pub major_version: Option<u16>,
        /// Of the class file. An array has none.
        pub minor_version: Option<u16>,
        /// As in `ACC_PUBLIC`.
        pub flags: Vec<&'static str>,
        /// Only `java.lang.Object` has none.
        pub superclass: Option<Arc<str>>,
        /// Those that it names itself.
        pub interfaces: Vec<Arc<str>>,
        /// The `SourceFile` attribute.
        pub source_file: Option<Arc<str>>,
        /// The `SourceDebugExtension` attribute.
        pub debug_extension: Option<String>,
        /// Its generic signature and annotations.
        #[serde(flatten)]
        pub attributes: Attributes,
        /// With the numbering of the class file. The VM may have appended entries.
        pub constant_pool: Vec<PoolEntry>,
        /// Those that it declares, then those that the VM injects.
        pub fields: Vec<FieldDefinition>,
        /// Every byte of an instance, in order.
        pub layout: Vec<InstancePart>,
        /// In source order: the VM does not keep that of the class file.
        pub methods: Vec<MethodDefinition>,
        /// The `InnerClasses` attribute.
        pub inner_classes: Vec<InnerClass>,
        /// Of a local or anonymous class: `Class::method(descriptor)`, or the class alone.
        pub enclosing_method: Option<String>,
        /// The `NestHost` attribute.
        pub nest_host: Option<String>,
        /// The `NestMembers` attribute.
        pub nest_members: Vec<String>,
        /// Of a sealed class.
        pub permitted_subclasses: Vec<String>,
        /// Only a record has them.
        pub record_components: Option<Vec<RecordComponent>>,
        /// The `BootstrapMethods` attribute.
        pub bootstrap_methods: Vec<BootstrapMethod>,
    }

    /// What classes, fields, methods and record components all can have.
    #[derive(Default)]
    pub struct Attributes {
        /// The generic signature.
        pub signature: Option<String>,
        /// Those that are visible at run time, as Java writes them.
        pub annotations: Vec<String>,
        /// Those on the types in the declaration, each with its target.
        pub type_annotations: Vec<String>,
    }

    /// An entry of a constant pool.
    pub struct PoolEntry {
        /// Its number.
        pub index: u16,
        /// As javap spells it: `Utf8`, `Methodref` and so on.
        pub kind: &'static str,
        /// The entries that it is made of.
        pub parts: Vec<u16>,
        /// With those resolved.
        pub value: String,
    }

    /// A field.
    pub struct FieldDefinition {
        /// Its name.
        pub name: String,
        /// Its type.
        pub descriptor: String,
        /// As Java would declare it, without generics.
        pub declaration: String,
        /// As in `ACC_PUBLIC`.
        pub flags: Vec<&'static str>,
        /// In an instance or, if it is static, in the `Class` object.
        pub offset: u32,
        /// Whether the VM added it.
        pub injected: bool,
        /// The `ConstantValue` attribute.
        pub constant_value: Option<String>,
        /// What a static field holds now.
        pub value: Option<String>,
        /// The object that a static field refers to.
        pub object: Option<Addr>,
        /// Its generic signature and annotations.
        #[serde(flatten)]
        pub attributes: Attributes,
    }

    /// A run of bytes in an instance.
    pub struct InstancePart {
        /// Where it starts.
        pub offset: u32,
        /// How long it is.
        pub size: u32,
        /// `header`, `field` or `padding`.
        pub kind: &'static str,
        /// A field's type and name, as in `int java.lang.String.hash`.
        pub field: Option<String>,
    }

    /// An entry of `InnerClasses`.
    pub struct InnerClass {
        /// The inner class.
        pub class: String,
        /// The class that it is a member of.
        pub outer: Option<String>,
        /// Its name in the source; an anonymous class has none.
        pub name: Option<String>,
        /// As in `ACC_STATIC`.
        pub flags: Vec<&'static str>,
    }

    /// A component of a record.
    pub struct RecordComponent {
        /// Its name.
        pub name: String,
        /// Its type.
        pub descriptor: String,
        /// Its generic signature and annotations.
        #[serde(flatten)]
        pub attributes: Attributes,
    }

    /// What links a dynamic call site or constant.
    pub struct BootstrapMethod {
        /// The method handle.
        pub method: String,
        /// Its static arguments.
        pub arguments: Vec<String>,
    }
}
