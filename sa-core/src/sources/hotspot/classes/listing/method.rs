//! Lists a method.

use types_db::layout::meta::MethodFrame;

use super::{Names, annotations, java, stack_map};
use crate::Result;
use crate::report::{
    BytecodeInstruction, ExceptionHandler, LineNumber, LocalVariableRange, MethodCode, MethodDefinition,
    MethodParameter, Methods,
};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::definition::MethodParts;
use crate::sources::hotspot::meta::{Constant, Instruction, Instructions, Restorer, find_methods};

pub fn matching(probe: &Probe<'_>, typed: &str) -> Result<Methods> {
    let mut methods = Vec::new();
    for method in find_methods(probe, typed)? {
        methods.extend(probe.row("method", method.0, || {
            let pool = method.pool(probe)?;
            list(Names { probe, pool }, &MethodParts::read(probe, method, &Restorer::new(probe, pool)?)?)
        })?);
    }
    methods.sort_by(|a, b| (&a.method, &a.descriptor).cmp(&(&b.method, &b.descriptor)));
    Ok(Methods { methods })
}

pub(super) fn list(names: Names<'_, '_>, parts: &MethodParts) -> Result<MethodDefinition> {
    let (probe, method) = (names.probe, parts.method);
    let name = method.name(probe)?;
    let (class, throws) = (name.holder.name(probe)?, names.all(&parts.tables.checked_exceptions)?);
    let parameter = |&[name, access]: &[u16; 2]| {
        Ok(MethodParameter { name: names.optional(name)?, flags: java::FIELD.names(access) })
    };
    Ok(MethodDefinition {
        method: name.qualified.clone(),
        descriptor: name.descriptor.clone(),
        declaration: java::method_declaration(parts.access, &class, &name.name, &name.descriptor, &throws),
        class,
        flags: java::METHOD.names(parts.access),
        address: method.0,
        profiled: method.profile(probe)?.is_some(),
        compiled: method.code_blob(probe)?.is_some(),
        throws,
        parameters: parts.tables.parameters.iter().flatten().map(parameter).collect::<Result<_>>()?,
        attributes: names.attributes(&parts.common)?,
        parameter_annotations: annotations::of_parameters(names, &parts.parameter_annotations)?,
        default_value: annotations::default_value(names, &parts.default_value)?,
        code: (!parts.code.is_empty()).then(|| code(names, parts)).transpose()?,
    })
}

fn code(names: Names<'_, '_>, parts: &MethodParts) -> Result<MethodCode> {
    let probe = names.probe;
    let handlers = parts.tables.handlers.iter().map(|it| {
        Ok(ExceptionHandler { start: it.start, end: it.end, target: it.target, class: names.optional(it.class_index)? })
    });
    let locals = parts.tables.locals.iter().map(|local| {
        Ok(LocalVariableRange {
            start: local.start,
            length: local.length,
            slot: local.slot,
            name: names.get(local.name_index)?,
            descriptor: names.get(local.descriptor_index)?,
            signature: names.optional(local.signature_index)?,
        })
    });
    Ok(MethodCode {
        max_stack: parts.max_stack,
        max_locals: parts.max_locals,
        argument_slots: probe.get(parts.method.const_method(probe)?, probe.layout::<MethodFrame>()?.parameter_slots)?
            as u16,
        instructions: Instructions::new(&parts.code).map(|it| instruction(names, &it)).collect::<Result<_>>()?,
        exception_table: handlers.collect::<Result<_>>()?,
        lines: parts.lines.iter().map(|start| LineNumber { bci: start.bci, line: start.line }).collect(),
        locals: locals.collect::<Result<_>>()?,
        stack_map: stack_map::frames(names, &parts.stack_map)?,
    })
}

fn instruction(names: Names<'_, '_>, instruction: &Instruction) -> Result<BytecodeInstruction> {
    let constant = instruction.pool_index();
    let class = match constant.map(|index| names.pool.constant(names.probe, index)).transpose()? {
        Some(Constant::Class(_)) => constant,
        Some(Constant::Member { class, .. }) => Some(class),
        _ => None,
    };
    Ok(BytecodeInstruction {
        bci: instruction.bci,
        opcode: [instruction.mnemonic(), if instruction.is_wide { "_w" } else { "" }].concat(),
        operands: instruction.operand_text(names.probe, names.pool)?,
        constant,
        class: class.map(|index| names.get(index)).transpose()?,
    })
}
