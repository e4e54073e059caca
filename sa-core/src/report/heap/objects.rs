//! Single objects, and other things that have an address.

use super::Rows;
use crate::Addr;

report! {
    /// The instances of some classes.
    pub struct Objects {
        /// How many there are.
        pub instances: u64,
        /// Their own size, in all.
        pub bytes: u64,
        /// Whether instances of subclasses and implementations count, as they do for an abstract class or an interface.
        pub with_subtypes: bool,
        /// Largest first, then by address.
        pub objects: Rows<ObjectSummary>,
    }

    /// An object in a list.
    pub struct ObjectSummary {
        /// Where it was. A collection may move it.
        pub address: Addr,
        /// Its class.
        pub class: String,
        /// Its own size.
        pub size: u64,
        /// A short form of its value, or else its first fields. In a long list, only the first thousand objects have this.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub value: Option<String>,
        /// Of a running JVM: its class and address in a form that later commands check, as in `Shop@0x7f…/gc12`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub handle: Option<String>,
    }

    /// An object, a class's static fields, a primitive value or a structure of the VM.
    pub struct Inspection {
        /// Which of these it is.
        pub kind: InspectedKind,
        /// The class, the primitive type or the C++ type. A null has none.
        pub class: Option<String>,
        /// Where it lies.
        pub address: Option<Addr>,
        /// Its own size.
        pub size: Option<u64>,
        /// What it stands for.
        pub value: FieldValue,
        /// The same as Java would write it.
        pub text: Option<String>,
        /// Inherited ones first.
        pub fields: Vec<InspectedField>,
        /// The number of elements in an array or a collection.
        pub length: Option<u64>,
        /// The first of them, named by index, or in a map by key.
        pub elements: Vec<InspectedField>,
        /// Of a running JVM: its class and address in a form that later commands check, as in `Shop@0x7f…/gc12`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub handle: Option<String>,
    }

    /// What was inspected.
    #[derive(Copy, PartialEq, Eq)]
    #[serde(rename_all = "kebab-case")]
    pub enum InspectedKind {
        /// An instance or an array.
        Object,
        /// A class, with its static fields.
        Class,
        /// A primitive value, or null.
        Value,
        /// A structure of the VM.
        Vm,
        /// Raw words.
        Memory,
    }

    /// A field, an element or an entry.
    pub struct InspectedField {
        /// The field's name, the index, or the key.
        pub name: String,
        /// The declared type of a field.
        #[serde(rename = "type")]
        pub type_name: Option<String>,
        /// Its value.
        pub value: FieldValue,
        /// The same as Java would write it.
        pub text: String,
        /// What it refers to.
        pub address: Option<Addr>,
        /// The class or C++ type of that.
        pub class: Option<String>,
        /// The key of a map's entry.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub key_address: Option<Addr>,
        /// Of a running JVM: its class and address in a form that later commands check, as in `Shop@0x7f…/gc12`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub handle: Option<String>,
    }

    /// A value. A box is what it holds, and a string its text, up to a limit; any other object is a short description.
    #[derive(PartialEq)]
    #[serde(untagged)]
    pub enum FieldValue {
        /// A null reference, or a value that could not be read.
        Null,
        /// A boolean.
        Bool(bool),
        /// A byte, short, int or long.
        Integer(i64),
        /// A finite float or double.
        Float(f64),
        /// Anything else.
        Text(String),
    }

    /// What lies at an address.
    pub struct Whereabouts {
        /// The address that was asked about.
        pub address: Addr,
        /// What it belongs to.
        pub kind: AddressKind,
        /// The class of the object, or the name of the class, method, code, thread, symbol or file.
        pub name: Option<String>,
        /// Where that starts.
        pub start: Option<Addr>,
        /// The field or element of an object.
        pub field: Option<String>,
        /// The space or kind of region in the heap, the kind of code, or the library.
        pub within: Option<String>,
        /// The class of an object, a `Klass`, or the class that declares the method.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub class: Option<String>,
        /// The method of a `Method`, a `MethodData` or compiled code.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub method: Option<String>,
        /// That method's descriptor.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub descriptor: Option<String>,
    }

    /// What an address belongs to.
    #[derive(Copy, PartialEq, Eq)]
    #[serde(rename_all = "kebab-case")]
    pub enum AddressKind {
        /// A Java object.
        Object,
        /// The heap, where no object was found.
        Heap,
        /// A `Klass`.
        Class,
        /// A `Method`.
        Method,
        /// A `MethodData`.
        Profile,
        /// The code cache.
        Code,
        /// A `JavaThread`.
        Thread,
        /// A Java thread's stack.
        Stack,
        /// A native library or another mapped file.
        Library,
        /// Other memory, such as the C heap or metaspace.
        Memory,
        /// Nothing.
        Unmapped,
    }

    /// Strings that match a pattern.
    pub struct Strings {
        /// How many strings were searched.
        pub searched: u64,
        /// How many match.
        pub matches: u64,
        /// By address.
        pub strings: Vec<FoundString>,
    }

    /// One string.
    pub struct FoundString {
        /// The `String` object.
        pub address: Addr,
        /// In UTF-16 units.
        pub length: u64,
        /// Its text. Of a long one, the part around the first match.
        pub text: String,
        /// Of a running JVM: its class and address in a form that later commands check, as in `Shop@0x7f…/gc12`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub handle: Option<String>,
    }

    /// Strings that have the same text.
    pub struct Duplicates {
        /// How many strings there are in all.
        pub strings: u64,
        /// The bytes that one copy of each text would save.
        pub wasted: u64,
        /// Most waste first.
        pub duplicates: Vec<Duplicate>,
    }

    /// The copies of one text.
    pub struct Duplicate {
        /// The text, or its start.
        pub text: String,
        /// In UTF-16 units.
        pub length: u64,
        /// How many strings have it.
        pub copies: u64,
        /// The bytes of all the strings but one, and of all their arrays but one.
        pub wasted: u64,
        /// One of the strings.
        pub address: Addr,
        /// Of a running JVM: its class and address in a form that later commands check, as in `Shop@0x7f…/gc12`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub handle: Option<String>,
    }

    /// A heap dump that was written.
    pub struct HeapDump {
        /// Instances and arrays in it.
        pub objects: u64,
        /// Classes in it.
        pub classes: u64,
        /// Its size.
        pub bytes: u64,
    }
}
