//! A method as its class file has it.

use std::sync::Arc;

use super::Attributes;
use crate::Addr;

report! {
    /// Methods with their bytecode.
    pub struct Methods {
        /// Those that matched.
        pub methods: Vec<MethodDefinition>,
    }

    /// A method, with the VM's rewriting undone.
    pub struct MethodDefinition {
        /// As in `java.lang.String::hashCode`.
        pub method: Arc<str>,
        /// As in `(I)J`.
        pub descriptor: Arc<str>,
        /// The class that declares it.
        pub class: Arc<str>,
        /// As Java would declare it, without generics.
        pub declaration: String,
        /// As in `ACC_PUBLIC`.
        pub flags: Vec<&'static str>,
        /// Of the VM's `Method`.
        pub address: Addr,
        /// Whether the VM keeps a profile of it.
        pub profiled: bool,
        /// Whether calls enter compiled code.
        pub compiled: bool,
        /// The checked exceptions that it declares.
        pub throws: Vec<String>,
        /// Where the class was compiled with `-parameters`.
        pub parameters: Vec<MethodParameter>,
        /// Its generic signature and annotations.
        #[serde(flatten)]
        pub attributes: Attributes,
        /// The annotations of each parameter.
        pub parameter_annotations: Vec<Vec<String>>,
        /// Of an annotation's element.
        pub default_value: Option<String>,
        /// An abstract or native method has none.
        pub code: Option<MethodCode>,
    }

    /// An entry of `MethodParameters`.
    pub struct MethodParameter {
        /// The compiler may give none.
        pub name: Option<String>,
        /// As in `ACC_FINAL`.
        pub flags: Vec<&'static str>,
    }

    /// A `Code` attribute.
    pub struct MethodCode {
        /// The most slots on the operand stack.
        pub max_stack: u16,
        /// The slots for local variables.
        pub max_locals: u16,
        /// The slots that the arguments take, `this` included.
        pub argument_slots: u16,
        /// In order.
        pub instructions: Vec<BytecodeInstruction>,
        /// In the order in which they are tried.
        pub exception_table: Vec<ExceptionHandler>,
        /// The `LineNumberTable`.
        pub lines: Vec<LineNumber>,
        /// The `LocalVariableTable` and the `LocalVariableTypeTable`.
        pub locals: Vec<LocalVariableRange>,
        /// The `StackMapTable`. The VM may drop it where it does not verify the class.
        pub stack_map: Vec<StackMapFrame>,
    }

    /// One instruction of bytecode.
    pub struct BytecodeInstruction {
        /// Its offset in the method.
        pub bci: u32,
        /// As javap spells it.
        pub opcode: String,
        /// With pool entries resolved.
        pub operands: String,
        /// The pool entry that it uses.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub constant: Option<u16>,
        /// The class that it names, or whose member it does.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub class: Option<String>,
    }

    /// An entry of an exception table.
    pub struct ExceptionHandler {
        /// The first bci that it covers.
        pub start: u16,
        /// The first that it does not.
        pub end: u16,
        /// The handler's bci.
        pub target: u16,
        /// What it catches; none means anything.
        pub class: Option<String>,
    }

    /// Where the code of a source line starts.
    pub struct LineNumber {
        /// The first instruction.
        pub bci: u32,
        /// The line.
        pub line: u32,
    }

    /// A local variable, and where it has a value.
    pub struct LocalVariableRange {
        /// The first bci.
        pub start: u16,
        /// In bytes of code.
        pub length: u16,
        /// Its slot in the frame.
        pub slot: u16,
        /// Its name.
        pub name: String,
        /// Its type.
        pub descriptor: String,
        /// Its generic type.
        pub signature: Option<String>,
    }

    /// An entry of a `StackMapTable`.
    pub struct StackMapFrame {
        /// Where it applies.
        pub bci: u32,
        /// `same`, `same_locals_1_stack_item`, `chop`, `append` or `full_frame`.
        pub kind: &'static str,
        /// How many locals a `chop` frame drops.
        pub chopped: u8,
        /// The types of the locals that it adds, or of all for a `full_frame`.
        pub locals: Vec<String>,
        /// The types on the stack.
        pub stack: Vec<String>,
    }
}
