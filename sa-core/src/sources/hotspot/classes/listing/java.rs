//! Descriptors and access flags, as Java and javap write them.

use crate::report::ClassDefinition;
use crate::sources::hotspot::meta::descriptor;

const ACC_VARARGS: u16 = 0x80;
const ACC_INTERFACE: u16 = 0x200;
const ACC_ABSTRACT: u16 = 0x400;

/// For each bit from the lowest on, its name in the specification and its keyword. Either may be empty.
pub struct Flags(&'static [(&'static str, &'static str)]);

const NONE: (&str, &str) = ("", "");
const PUBLIC: (&str, &str) = ("ACC_PUBLIC", "public");
const PRIVATE: (&str, &str) = ("ACC_PRIVATE", "private");
const PROTECTED: (&str, &str) = ("ACC_PROTECTED", "protected");
const STATIC: (&str, &str) = ("ACC_STATIC", "static");
const FINAL: (&str, &str) = ("ACC_FINAL", "final");
const SUPER: (&str, &str) = ("ACC_SUPER", "");
const SYNCHRONIZED: (&str, &str) = ("ACC_SYNCHRONIZED", "synchronized");
const VOLATILE: (&str, &str) = ("ACC_VOLATILE", "volatile");
const BRIDGE: (&str, &str) = ("ACC_BRIDGE", "");
const TRANSIENT: (&str, &str) = ("ACC_TRANSIENT", "transient");
const VARARGS: (&str, &str) = ("ACC_VARARGS", "");
const NATIVE: (&str, &str) = ("ACC_NATIVE", "native");
const INTERFACE: (&str, &str) = ("ACC_INTERFACE", "");
const ABSTRACT: (&str, &str) = ("ACC_ABSTRACT", "abstract");
const STRICT: (&str, &str) = ("ACC_STRICT", "strictfp");
const SYNTHETIC: (&str, &str) = ("ACC_SYNTHETIC", "");
const ANNOTATION: (&str, &str) = ("ACC_ANNOTATION", "");
const ENUM: (&str, &str) = ("ACC_ENUM", "");
const MANDATED: (&str, &str) = ("ACC_MANDATED", "");

/// Also for the entries of `InnerClasses`.
#[rustfmt::skip]
pub const CLASS: Flags = Flags(&[
    PUBLIC, PRIVATE, PROTECTED, STATIC, FINAL, SUPER, NONE, NONE, NONE, INTERFACE, ABSTRACT, NONE, SYNTHETIC, ANNOTATION,
    ENUM,
]);
/// Also for parameters.
#[rustfmt::skip]
pub const FIELD: Flags = Flags(&[
    PUBLIC, PRIVATE, PROTECTED, STATIC, FINAL, NONE, VOLATILE, TRANSIENT, NONE, NONE, NONE, NONE, SYNTHETIC, NONE, ENUM,
    MANDATED,
]);
#[rustfmt::skip]
pub const METHOD: Flags = Flags(&[
    PUBLIC, PRIVATE, PROTECTED, STATIC, FINAL, SYNCHRONIZED, BRIDGE, VARARGS, NATIVE, NONE, ABSTRACT, STRICT, SYNTHETIC,
]);

impl Flags {
    fn set(&self, access: u16) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.0.iter().enumerate().filter(move |(bit, _)| access >> bit & 1 == 1).map(|(_, flag)| *flag)
    }

    pub fn names(&self, access: u16) -> Vec<&'static str> {
        self.set(access).map(|(name, _)| name).filter(|name| !name.is_empty()).collect()
    }

    /// Each with a space after it.
    fn keywords(&self, access: u16) -> String {
        self.set(access).filter(|(_, word)| !word.is_empty()).flat_map(|(_, word)| [word, " "]).collect()
    }
}

pub fn class_declaration(class: &ClassDefinition, access: u16) -> String {
    let (access, noun, verb) = match access & ACC_INTERFACE {
        0 => (access, "class", "implements"),
        _ => (access & !ACC_ABSTRACT, "interface", "extends"),
    };
    let mut text = format!("{}{noun} {}", CLASS.keywords(access), class.loaded.name);
    if let Some(superclass) = class.superclass.as_deref().filter(|name| *name != "java.lang.Object") {
        text += &format!(" extends {superclass}");
    }
    if !class.interfaces.is_empty() {
        text += &format!(" {verb} {}", class.interfaces.join(", "));
    }
    text
}

pub fn field_declaration(access: u16, name: &str, descriptor: &str) -> String {
    format!("{}{} {name}", FIELD.keywords(access), descriptor::java_type(descriptor))
}

pub fn method_declaration(access: u16, class: &str, name: &str, descriptor: &str, throws: &[String]) -> String {
    let (parameters, result) = descriptor::split(descriptor);
    let mut parameters = parameters.into_iter().map(descriptor::java_type).collect::<Vec<_>>().join(", ");
    if let Some(stem) = parameters.strip_suffix("[]").filter(|_| access & ACC_VARARGS != 0) {
        parameters = format!("{stem}...");
    }
    let modifiers = METHOD.keywords(access);
    let throws = if throws.is_empty() { String::new() } else { format!(" throws {}", throws.join(", ")) };
    match name {
        "<clinit>" => "static {}".to_owned(),
        "<init>" => format!("{modifiers}{class}({parameters}){throws}"),
        _ => format!("{modifiers}{} {name}({parameters}){throws}", descriptor::java_type(result)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_bit_reads_by_what_it_is_on() {
        assert_eq!(field_declaration(0xc2, "x", "[[J"), "private volatile transient long[][] x");
        let method = method_declaration(0x89, "A", "of", "(I[La/B;)V", &["E".to_owned()]);
        assert_eq!(method, "public static void of(int, a.B...) throws E");
        assert_eq!(CLASS.names(0x2601), ["ACC_PUBLIC", "ACC_INTERFACE", "ACC_ABSTRACT", "ACC_ANNOTATION"]);
    }
}
