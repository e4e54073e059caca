//! The arguments and variables of a frame.

use std::sync::Arc;

use types_db::layout::jit::DissolvedFieldOrder;
use types_db::layout::meta::MethodLocals;

use super::slot_kinds::{self, Kind, UNKNOWN};
use super::values::Dissolved;
use super::{Activation, JavaFrame, Values};
use crate::model::{Object, Value};
use crate::report::Local;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::code::{LocationKind, ScopeValue};
use crate::sources::hotspot::memos;
use crate::sources::hotspot::meta::{Klass, Method, descriptor};
use crate::{Error, Result};

const ACC_STATIC: u32 = 0x8;

/// A local that has a value at some bytecode.
#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub slot: u16,
    pub descriptor: String,
}

impl Variable {
    pub fn type_code(&self) -> u8 {
        self.descriptor.bytes().next().unwrap_or_default()
    }

    /// A long or a double is in the second of its two slots.
    fn value_slot(&self) -> u16 {
        self.slot.saturating_add(slot_kinds::is_wide(self.type_code()).into())
    }
}

fn kind_of(descriptor: &str) -> Kind {
    match descriptor.bytes().next() {
        Some(b'Z' | b'B' | b'C' | b'S') => b'I',
        Some(b'[') => b'L',
        other => other.unwrap_or(UNKNOWN),
    }
}

/// `None` for a malformed descriptor, from which the slots after the fault cannot be told.
fn parameters(descriptor: &str) -> Option<Vec<&str>> {
    let (parameters, result) = descriptor::split(descriptor);
    let is_type = |it: &&str| it.trim_start_matches('[').starts_with(['Z', 'B', 'C', 'S', 'I', 'J', 'F', 'D', 'L']);
    let is_whole = descriptor == format!("({}){result}", parameters.concat());
    (is_whole && parameters.iter().all(is_type)).then_some(parameters)
}

fn arguments(probe: &Probe<'_>, method: Method) -> Result<Vec<Variable>> {
    let name = method.name(probe)?;
    let mut arguments = Vec::new();
    if method.access_flags(probe)? & ACC_STATIC == 0 {
        let descriptor = format!("L{};", name.holder.name(probe)?.replace('.', "/"));
        arguments.push(Variable { name: "this".into(), slot: 0, descriptor });
    }
    let parameters = parameters(&name.descriptor).ok_or(Error::corrupt("the descriptor of the method", method.0))?;
    for (index, descriptor) in parameters.into_iter().enumerate() {
        let slot = arguments.last().map_or(0, |last| last.value_slot().saturating_add(1));
        arguments.push(Variable { name: format!("arg{index}"), slot, descriptor: descriptor.into() });
    }
    Ok(arguments)
}

/// The class file's variables where it lists them, else every slot whose kind the bytecode tells. In slot order.
pub fn variables(probe: &Probe<'_>, method: Method, bci: Option<u32>) -> Result<Arc<[Variable]>> {
    probe.memo(memos::LocalSlots, (method, bci), || {
        let Some(bci) = bci else { return Ok(arguments(probe, method)?.into()) };
        let (tables, pool) = (method.tables(probe)?, method.pool(probe)?);
        if tables.locals.is_empty() {
            return Ok(typed_slots(probe, method, bci)?.into());
        }
        let mut live: Vec<_> = tables.locals.iter().filter(|local| local.is_live_at(bci)).collect();
        live.sort_by_key(|local| local.slot);
        let named = live.into_iter().map(|local| {
            let (name, descriptor) = (pool.text(probe, local.name_index)?, pool.text(probe, local.descriptor_index)?);
            Ok(Variable { name, slot: local.slot, descriptor })
        });
        named.collect()
    })
}

/// Every slot whose kind the bytecode tells, the unnamed ones that the compiler adds too.
pub fn typed_slots(probe: &Probe<'_>, method: Method, bci: u32) -> Result<Vec<Variable>> {
    let arguments = arguments(probe, method)?;
    let argument = |slot: u16| arguments.iter().find(|argument| argument.slot == slot);
    let count = probe.get(method.const_method(probe)?, probe.layout::<MethodLocals>()?.count)? as u16;
    let at_entry = (0..count).map(|slot| argument(slot).map_or(UNKNOWN, |it| kind_of(&it.descriptor))).collect();
    let kinds = slot_kinds::kinds_at(&method.bytecode(probe)?, &method.tables(probe)?.handlers, at_entry, bci);
    let known = (0..count).zip(kinds.unwrap_or_default()).filter(|(_, kind)| *kind != UNKNOWN);
    let variable = |(slot, kind)| match argument(slot).filter(|it| kind_of(&it.descriptor) == kind) {
        Some(argument) => argument.clone(),
        None => Variable { name: format!("slot{slot}"), slot, descriptor: char::from(kind).into() },
    };
    Ok(known.map(variable).collect())
}

/// The locals of the frame's Java method at `depth`.
pub fn read(values: Values<'_, '_>, frame: JavaFrame, depth: usize) -> Result<Vec<Local>> {
    let probe = values.probe;
    let kept = match &values.frame.activation {
        Activation::Compiled(site) => {
            site.desc.and(site.scopes.get(depth)).map(|it| site.debug.locals(it)).transpose()?
        }
        _ => None,
    };
    let read = |variable: &Variable| {
        let Variable { name, slot, descriptor } = variable.clone();
        let local = Local { name, slot, descriptor, value: None, object: None, class: None, scalar_replaced: false };
        let kept = kept.as_ref().and_then(|kept| kept.get(usize::from(variable.value_slot())));
        let value = match (&values.frame.activation, kept) {
            (Activation::Interpreted { .. }, _) => Some(interpreted(values, variable)?),
            (Activation::Compiled(site), Some(ScopeValue::Object(id))) => match values.dissolved(site, *id)? {
                Dissolved::Fields(klass, fields) => return dissolved(values, klass, &fields, local),
                Dissolved::Allocated(kept) => compiled(values, kept, b'L')?,
            },
            (_, Some(kept)) => compiled(values, *kept, variable.type_code())?,
            _ => None,
        };
        // The collector does not keep a reference up to date once the method has no more use for it.
        let object = value.and_then(Value::as_object);
        let class = object.map(|object| object.klass(probe)?.name(probe)).transpose();
        Ok(match (class, value.map(|value| value.summary(probe)).transpose()) {
            (Ok(class), Ok(value)) => Local { value, object: object.map(|object| object.0), class, ..local },
            _ => local,
        })
    };
    variables(probe, frame.method, frame.bci)?.iter().map(read).collect()
}

/// The objects in those locals, as far as they can be read.
pub fn objects(values: Values<'_, '_>, frame: JavaFrame, depth: usize) -> Vec<Object> {
    let object = |value: Result<Value>| value.ok()?.as_object();
    match &values.frame.activation {
        Activation::Interpreted { .. } => {
            let variables = variables(values.probe, frame.method, frame.bci).unwrap_or_default();
            let references = variables.iter().filter(|it| matches!(it.type_code(), b'L' | b'['));
            references.filter_map(|variable| object(interpreted(values, variable))).collect()
        }
        Activation::Compiled(site) => {
            let kept = site
                .desc
                .and(site.scopes.get(depth))
                .and_then(|scope| site.debug.locals(scope).ok())
                .unwrap_or_default();
            kept.iter().filter_map(|kept| values.reference(*kept).ok()??).collect()
        }
        _ if frame.method.access_flags(values.probe).is_ok_and(|flags| flags & ACC_STATIC == 0) => {
            values.native_receiver().ok().flatten().into_iter().collect()
        }
        _ => Vec::new(),
    }
}

fn primitive(bits: u64, type_code: u8) -> Value {
    match type_code {
        b'Z' => Value::Boolean(bits as u8 != 0),
        b'C' => Value::Char(bits as u16),
        b'J' => Value::Integer(bits as i64),
        b'F' => Value::Float(f32::from_bits(bits as u32)),
        b'D' => Value::Double(f64::from_bits(bits)),
        _ => Value::Integer((bits as i32).into()),
    }
}

fn interpreted(values: Values<'_, '_>, variable: &Variable) -> Result<Value> {
    let (addr, word) = values.interpreted_local(variable.value_slot())?;
    Ok(match variable.type_code() {
        b'L' | b'[' => Value::Reference(values.resolve(addr, word)?),
        type_code => primitive(word, type_code),
    })
}

fn compiled(values: Values<'_, '_>, kept: ScopeValue, type_code: u8) -> Result<Option<Value>> {
    if matches!(type_code, b'L' | b'[') {
        return Ok(values.reference(kept)?.map(Value::Reference));
    }
    let bits = match kept {
        ScopeValue::At(location) => values.word(location.slot).and_then(|(_, word)| match location.kind {
            LocationKind::FloatInDouble => Some((f64::from_bits(word) as f32).to_bits().into()),
            LocationKind::Normal | LocationKind::IntInLong | LocationKind::Long | LocationKind::Double => Some(word),
            _ => None,
        }),
        ScopeValue::Int(value) => Some(value as u64).filter(|_| !slot_kinds::is_wide(type_code)),
        ScopeValue::Long(value) => Some(value as u64),
        ScopeValue::Double(value) => Some(value.to_bits()),
        _ => None,
    };
    Ok(bits.map(|bits| primitive(bits, type_code)))
}

/// Shown as its class and its fields, such as `Point {x=1, y=2}`.
fn dissolved(values: Values<'_, '_>, klass: Klass, kept: &[ScopeValue], local: Local) -> Result<Local> {
    let probe = values.probe;
    let mut fields = Vec::new();
    for holder in klass.lineage(probe)?.into_iter().rev() {
        fields.extend(holder.fields(probe)?.iter().filter(|it| !it.is_static && !it.info.is_injected).cloned());
    }
    if *probe.layout::<DissolvedFieldOrder>()? == DissolvedFieldOrder::ByOffset {
        fields.sort_by_key(|field| field.info.offset);
    }
    let mut kept = kept.iter();
    let texts = fields.iter().map(|field| {
        let value = kept.nth(slot_kinds::is_wide(field.type_code()).into())?;
        let text = compiled(values, *value, field.type_code()).ok().flatten().and_then(|it| it.summary(probe).ok());
        Some(format!("{}={}", field.name, text.as_deref().unwrap_or("?")))
    });
    // Where the values do not line up with the fields, the class is all that is certain.
    let texts = texts.collect::<Option<Vec<_>>>().filter(|texts| kept.len() == 0 && !texts.is_empty());
    let class = klass.name(probe)?;
    let value = texts.map_or_else(|| class.to_string(), |texts| format!("{class} {{{}}}", texts.join(", ")));
    Ok(Local { value: Some(value), class: Some(class), scalar_replaced: true, ..local })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malformed_descriptor_has_no_parameters() {
        assert_eq!(parameters("(J[La/B;)V"), Some(vec!["J", "[La/B;"]));
        for malformed in ["", "(I", "I)V", "(ILa/B)V", "(I?J)V", "(I[)V"] {
            assert_eq!(parameters(malformed), None, "{malformed}");
        }
    }
}
