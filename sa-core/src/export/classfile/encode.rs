//! The layout of a class file (JVMS chapter 4).

use super::frames;
use super::pool::PoolWriter;
use crate::Result;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::definition::{Common, Definition, MethodParts};
use crate::sources::hotspot::meta::{Klass, LocalVariable};

const MAGIC: [u8; 4] = [0xca, 0xfe, 0xba, 0xbe];

/// The class file, with `suffix` after the class's own name. A warning names each method that will not verify.
pub fn class(probe: &Probe<'_>, mut class: Definition, suffix: &str) -> Result<Vec<u8>> {
    let mut pool = PoolWriter::new(probe, &class, suffix)?;
    let mut methods = std::mem::take(&mut class.methods);
    for method in methods.iter_mut().filter(|method| frames::is_missing(&class, method)) {
        match frames::compute(probe, (&class, suffix), method, &mut pool)? {
            Some(stack_map) => method.stack_map = stack_map,
            None => {
                let name = &method.method.name(probe)?.qualified;
                probe.warn(
                    "stack map",
                    format_args!("{name} will not verify: its stack map is gone, and cannot be computed"),
                );
            }
        }
    }
    encode(probe, &Definition { methods, ..class }, suffix, pool)
}

fn encode(probe: &Probe<'_>, class: &Definition, suffix: &str, pool: PoolWriter) -> Result<Vec<u8>> {
    let mut out = Writer { bytes: Vec::new(), pool, attributes: 0 };
    let name = |klass: Klass| klass.name_symbol(probe)?.bytes(probe);
    let this = out.pool.class(&[&name(class.klass)?, suffix.as_bytes()].concat());
    let superclass = class.superclass.map(name).transpose()?.map_or(0, |name| out.pool.class(&name));
    let interfaces = class.interfaces.iter().map(|it| Ok(out.pool.class(&name(*it)?))).collect::<Result<Vec<_>>>()?;
    out.numbers(&[class.access, this, superclass]);
    out.list(&interfaces);
    out.table(class.fields.iter().filter(|(info, _)| !info.is_injected), |out, (info, common)| {
        out.numbers(&[info.access, info.name_index, info.descriptor_index]);
        out.attributes(|out| {
            out.index_attribute("ConstantValue", info.constant_value_index);
            out.common_attributes(common);
        });
    });
    out.table(&class.methods, Writer::method);
    out.attributes(|out| out.class_attributes(class));
    let (minor, major) = (class.minor_version.to_be_bytes(), class.major_version.to_be_bytes());
    Ok([&MAGIC[..], &minor, &major, &out.pool.finish()?, &out.bytes].concat())
}

/// Writes all that follows the pool.
struct Writer {
    bytes: Vec<u8>,
    pool: PoolWriter,
    /// How many the innermost list of attributes has so far.
    attributes: u16,
}

impl Writer {
    fn class_attributes(&mut self, class: &Definition) {
        self.common_attributes(&class.common);
        self.index_attribute("SourceFile", class.source_file_index);
        self.raw_attribute("SourceDebugExtension", class.debug_extension.as_deref().unwrap_or_default());
        if let Some(indexes) = class.enclosing_method {
            self.attribute("EnclosingMethod", |out| out.numbers(&indexes));
        }
        self.index_attribute("NestHost", class.nest_host_index);
        self.table_attribute("NestMembers", class.nest_members.iter().map(|index| [*index]));
        self.table_attribute("PermittedSubclasses", class.permitted_subclasses.iter().map(|index| [*index]));
        if let Some(components) = &class.record_components {
            self.attribute("Record", |out| {
                out.table(components, |out, component| {
                    out.numbers(&[component.name_index, component.descriptor_index]);
                    out.attributes(|out| out.common_attributes(&component.common));
                });
            });
        }
        if !class.bootstrap_methods.is_empty() {
            self.attribute("BootstrapMethods", |out| {
                out.table(&class.bootstrap_methods, |out, (handle, arguments)| {
                    out.numbers(&[*handle]);
                    out.list(arguments);
                });
            });
        }
        self.table_attribute("InnerClasses", class.inner_classes.iter().copied());
    }

    fn method(&mut self, method: &MethodParts) {
        self.numbers(&[method.access, method.name_index, method.descriptor_index]);
        self.attributes(|out| {
            if !method.code.is_empty() {
                out.attribute("Code", |out| out.code(method));
            }
            out.table_attribute("Exceptions", method.tables.checked_exceptions.iter().map(|index| [*index]));
            if let Some(parameters) = &method.tables.parameters {
                out.attribute("MethodParameters", |out| {
                    out.bytes.push(parameters.len() as u8);
                    out.numbers(parameters.as_flattened());
                });
            }
            out.raw_attribute("AnnotationDefault", &method.default_value);
            out.common_attributes(&method.common);
            out.raw_attribute("RuntimeVisibleParameterAnnotations", &method.parameter_annotations);
        });
    }

    fn code(&mut self, method: &MethodParts) {
        self.numbers(&[method.max_stack, method.max_locals]);
        self.bytes.extend((method.code.len() as u32).to_be_bytes());
        self.bytes.extend_from_slice(&method.code);
        self.table(&method.tables.handlers, |out, it| out.numbers(&[it.start, it.end, it.target, it.class_index]));
        self.attributes(|out| {
            out.table_attribute("LineNumberTable", method.lines.iter().map(|it| [it.bci as u16, it.line as u16]));
            let row = |it: &LocalVariable, type_index| [it.start, it.length, it.name_index, type_index, it.slot];
            let locals = method.tables.locals.iter();
            out.table_attribute("LocalVariableTable", locals.clone().map(|it| row(it, it.descriptor_index)));
            let generic = locals.filter(|local| local.signature_index != 0);
            out.table_attribute("LocalVariableTypeTable", generic.map(|it| row(it, it.signature_index)));
            out.raw_attribute("StackMapTable", &method.stack_map);
        });
    }

    fn common_attributes(&mut self, common: &Common) {
        self.index_attribute("Signature", common.signature_index);
        self.raw_attribute("RuntimeVisibleAnnotations", &common.annotations);
        self.raw_attribute("RuntimeVisibleTypeAnnotations", &common.type_annotations);
    }

    fn numbers(&mut self, numbers: &[u16]) {
        self.bytes.extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
    }

    fn list(&mut self, numbers: &[u16]) {
        self.table(numbers, |out, number| out.numbers(&[*number]));
    }

    /// Leaves room for a count or a length, which `write` gives once it has written what follows.
    fn prefixed<const N: usize>(&mut self, write: impl FnOnce(&mut Self) -> [u8; N]) {
        let start = self.bytes.len();
        self.bytes.extend([0; N]);
        let prefix = write(self);
        self.bytes.splice(start..start + N, prefix);
    }

    fn table<T>(&mut self, rows: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        self.prefixed(|out| (rows.into_iter().map(|row| write(out, row)).count() as u16).to_be_bytes());
    }

    fn attributes(&mut self, write: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.attributes);
        self.prefixed(|out| {
            write(out);
            std::mem::replace(&mut out.attributes, outer).to_be_bytes()
        });
    }

    fn attribute(&mut self, name: &str, write: impl FnOnce(&mut Self)) {
        let name = self.pool.text(name.as_bytes());
        self.numbers(&[name]);
        self.attributes += 1;
        self.prefixed(|out| {
            let start = out.bytes.len();
            write(out);
            ((out.bytes.len() - start) as u32).to_be_bytes()
        });
    }

    // Each of these three leaves out an attribute that would say nothing.

    fn raw_attribute(&mut self, name: &str, body: &[u8]) {
        if !body.is_empty() {
            self.attribute(name, |out| out.bytes.extend_from_slice(body));
        }
    }

    fn index_attribute(&mut self, name: &str, index: u16) {
        if index != 0 {
            self.attribute(name, |out| out.numbers(&[index]));
        }
    }

    fn table_attribute<const N: usize>(&mut self, name: &str, rows: impl Iterator<Item = [u16; N]>) {
        let mut rows = rows.peekable();
        if rows.peek().is_some() {
            self.attribute(name, |out| out.table(rows, |out, row| out.numbers(&row)));
        }
    }
}
