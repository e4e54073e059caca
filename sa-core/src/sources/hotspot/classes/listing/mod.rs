//! Turns a class into the report that lists it, with every index resolved.

mod annotations;
mod fields;
mod java;
pub mod method;
mod stack_map;

use super::definition::{Common, Definition};
use crate::Result;
use crate::analysis::library::is_box;
use crate::report::{
    Attributes, BootstrapMethod, ClassDefinition, InnerClass, LoadedClass, PoolEntry, RecordComponent,
};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Constant, Instruction, Klass, MemberKind, Method, Pool, descriptor, opcode};

/// Resolves the indexes of one pool.
#[derive(Clone, Copy)]
struct Names<'a, 'vm> {
    probe: &'a Probe<'vm>,
    pool: Pool,
}

impl Names<'_, '_> {
    /// Any entry, as text.
    fn get(self, index: u16) -> Result<String> {
        self.pool.describe(self.probe, index)
    }

    fn optional(self, index: u16) -> Result<Option<String>> {
        (index != 0).then(|| self.get(index)).transpose()
    }

    fn all(self, indexes: &[u16]) -> Result<Vec<String>> {
        indexes.iter().map(|index| self.get(*index)).collect()
    }

    fn attributes(self, common: &Common) -> Result<Attributes> {
        Ok(Attributes {
            signature: self.optional(common.signature_index)?,
            annotations: annotations::of_declaration(self, &common.annotations)?,
            type_annotations: annotations::of_types(self, &common.type_annotations)?,
        })
    }
}

/// A method's annotations that are visible at run time, as Java writes them.
pub fn annotations_of(probe: &Probe<'_>, method: Method) -> Result<Vec<String>> {
    let [own, ..] = method.read_tables(probe)?.annotations;
    annotations::of_declaration(Names { probe, pool: method.pool(probe)? }, &probe.meta_bytes(own)?)
}

/// Static values are read last and apart, since only they must be read between collections.
pub fn classes(probe: &Probe<'_>, loaded: Vec<LoadedClass>) -> Result<Vec<ClassDefinition>> {
    let mut classes = Vec::new();
    probe.budget.begin("Reading classes", loaded.len() as u64);
    for class in loaded {
        classes.extend(probe.class_row(&class.name, Klass(class.address), || list(probe, &class))?);
        probe.budget.advance(1)?;
    }
    fields::add_static_values(probe, &mut classes)?;
    Ok(classes)
}

fn list(probe: &Probe<'_>, loaded: &LoadedClass) -> Result<ClassDefinition> {
    let klass = Klass(loaded.address);
    let mut class = ClassDefinition {
        loaded: loaded.clone(),
        declaration: descriptor::java_type(&loaded.name),
        major_version: None,
        minor_version: None,
        flags: Vec::new(),
        superclass: klass.superclass(probe)?.map(|superclass| superclass.name(probe)).transpose()?,
        interfaces: Vec::new(),
        source_file: None,
        debug_extension: None,
        attributes: Attributes::default(),
        constant_pool: Vec::new(),
        fields: Vec::new(),
        layout: Vec::new(),
        methods: Vec::new(),
        inner_classes: Vec::new(),
        enclosing_method: None,
        nest_host: None,
        nest_members: Vec::new(),
        permitted_subclasses: Vec::new(),
        record_components: None,
        bootstrap_methods: Vec::new(),
    };
    if !klass.is_array(probe)? {
        let definition = Definition::read(probe, klass)?;
        let names = Names { probe, pool: definition.pool };
        add_members(&mut class, names, &definition)?;
        add_attributes(&mut class, names, &definition)?;
    }
    Ok(class)
}

fn add_members(class: &mut ClassDefinition, names: Names<'_, '_>, definition: &Definition) -> Result<()> {
    let probe = names.probe;
    (class.major_version, class.minor_version) = (Some(definition.major_version), Some(definition.minor_version));
    class.flags = java::CLASS.names(definition.access);
    class.interfaces = definition.interfaces.iter().map(|it| it.name(probe)).collect::<Result<_>>()?;
    class.declaration = java::class_declaration(class, definition.access);
    class.constant_pool = constant_pool(names, &definition.constants)?;
    class.fields = fields::list(names, definition)?;
    if let Some(size) = class.loaded.instance_size {
        class.layout = fields::layout(probe, definition.klass, size)?;
    }
    for parts in &definition.methods {
        class.methods.extend(probe.row("method", parts.method.0, || method::list(names, parts))?);
    }
    Ok(())
}

fn add_attributes(class: &mut ClassDefinition, names: Names<'_, '_>, definition: &Definition) -> Result<()> {
    class.source_file = names.optional(definition.source_file_index)?.map(Into::into);
    class.debug_extension = definition.debug_extension.as_ref().map(|it| simd_cesu8::mutf8::decode_lossy(it).into());
    class.attributes = names.attributes(&definition.common)?;
    for [inner, outer, name, access] in definition.inner_classes.iter().copied() {
        class.inner_classes.push(InnerClass {
            class: names.get(inner)?,
            outer: names.optional(outer)?,
            name: names.optional(name)?,
            flags: java::CLASS.names(access),
        });
    }
    if let Some([outer, method]) = definition.enclosing_method {
        let method = names.optional(method)?.map(|method| format!("::{method}"));
        class.enclosing_method = Some(names.get(outer)? + &method.unwrap_or_default());
    }
    class.nest_host = names.optional(definition.nest_host_index)?;
    class.nest_members = names.all(&definition.nest_members)?;
    class.permitted_subclasses = names.all(&definition.permitted_subclasses)?;
    if let Some(components) = &definition.record_components {
        let listed = class.record_components.insert(Vec::new());
        for component in components {
            listed.push(RecordComponent {
                name: names.get(component.name_index)?,
                descriptor: names.get(component.descriptor_index)?,
                attributes: names.attributes(&component.common)?,
            });
        }
    }
    for (handle, arguments) in &definition.bootstrap_methods {
        class.bootstrap_methods.push(BootstrapMethod { method: names.get(*handle)?, arguments: names.all(arguments)? });
    }
    Ok(())
}

fn constant_pool(names: Names<'_, '_>, constants: &[Constant]) -> Result<Vec<PoolEntry>> {
    let mut entries = Vec::new();
    for (index, constant) in (0..=u16::MAX).zip(constants) {
        let (kind, parts) = match *constant {
            Constant::Unused => continue,
            Constant::Utf8(_) => ("Utf8", vec![]),
            Constant::Integer(_) => ("Integer", vec![]),
            Constant::Float(_) => ("Float", vec![]),
            Constant::Long(_) => ("Long", vec![]),
            Constant::Double(_) => ("Double", vec![]),
            Constant::Class(_) => ("Class", vec![]),
            Constant::String(_) => ("String", vec![]),
            Constant::Member { kind, class, name_and_type } => {
                let kind = match kind {
                    MemberKind::Field => "Fieldref",
                    MemberKind::Method => "Methodref",
                    MemberKind::InterfaceMethod => "InterfaceMethodref",
                };
                (kind, vec![class, name_and_type])
            }
            Constant::NameAndType { name, descriptor } => ("NameAndType", vec![name, descriptor]),
            Constant::MethodHandle { member, .. } => ("MethodHandle", vec![member]),
            Constant::MethodType { descriptor } => ("MethodType", vec![descriptor]),
            Constant::Dynamic { name_and_type, .. } => ("Dynamic", vec![name_and_type]),
            Constant::InvokeDynamic { name_and_type, .. } => ("InvokeDynamic", vec![name_and_type]),
        };
        entries.push(PoolEntry { index, kind, parts, value: names.get(index)? });
    }
    Ok(entries)
}

pub fn annotations_of_class(probe: &Probe<'_>, klass: Klass) -> Result<Vec<String>> {
    let definition = Definition::read(probe, klass)?;
    annotations::of_declaration(Names { probe, pool: definition.pool }, &definition.common.annotations)
}

/// A lambda's class has one method of its own, which calls the body and perhaps boxes and unboxes around that.
pub fn lambda_target(probe: &Probe<'_>, klass: Klass) -> Result<Option<String>> {
    let pool = klass.pool(probe)?;
    for method in klass.methods(probe)? {
        if !["<init>", "get$Lambda", "writeReplace"].contains(&method.simple_name(probe)?.as_str()) {
            let is_call = |it: &Instruction| (opcode::INVOKEVIRTUAL..=opcode::INVOKEINTERFACE).contains(&it.opcode);
            for index in method.instructions(probe)?.into_iter().filter(is_call).filter_map(|it| it.pool_index()) {
                let member = pool.member(probe, index)?;
                if let Some(class) = member.class.filter(|class| !is_box(class)) {
                    return Ok(Some(format!("{class}::{}", member.name)));
                }
            }
        }
    }
    Ok(None)
}
