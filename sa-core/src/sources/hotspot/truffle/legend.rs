//! Which bit of a generated node's state stands for which specialization.
//!
//! Only comments in the generated source say so, but the bytecode shows it: a method `…AndSpecialize` sets a
//! specialization's bit last of all, and then calls the method that bears `@Specialization`.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Result;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::listing;
use crate::sources::hotspot::memos;
use crate::sources::hotspot::meta::{
    ClassesByName, Constant, Instruction, JavaField, Klass, MemberRef, Method, Operand, Pool, opcode,
};

const ANNOTATION: &str = "@com.oracle.truffle.api.dsl.Specialization";

#[derive(Clone, Copy, PartialEq)]
struct Bit {
    /// Which of the state fields.
    word: usize,
    mask: u64,
}

/// One list for each operation: a node has one, and the exports of a library have one for each message.
#[derive(Default)]
pub struct Legend(Vec<Vec<(Bit, String)>>);

impl Legend {
    pub fn of(probe: &Probe<'_>, klass: Klass, states: &[Rc<JavaField>], classes: &ClassesByName) -> Result<Self> {
        let mut operations = Vec::new();
        for method in klass.methods(probe)? {
            if method.simple_name(probe)?.ends_with("AndSpecialize") {
                operations.push(calls_after_bits(probe, method, states, classes)?);
            }
        }
        operations.sort_by_key(|calls| calls.first().map(|(bit, _)| (bit.word, bit.mask)));
        let name = |(bit, call): &(Bit, MemberRef)| match call.class.as_deref().filter(|_| operations.len() > 1) {
            Some(class) => (*bit, format!("{}.{}", class.rsplit(['.', '$']).next().unwrap_or(class), call.name)),
            None => (*bit, call.name.clone()),
        };
        Ok(Self(operations.iter().map(|calls| calls.iter().map(name).collect()).collect()))
    }

    fn active_by_operation<'a>(&'a self, bits: &'a [u64]) -> impl Iterator<Item = impl Iterator<Item = &'a String>> {
        let is_set = |bit: &Bit| bits.get(bit.word).is_some_and(|word| word & bit.mask != 0);
        self.0.iter().map(move |named| named.iter().filter(move |(bit, _)| is_set(bit)).map(|(_, name)| name))
    }

    pub fn active(&self, bits: &[u64]) -> Vec<String> {
        self.active_by_operation(bits).flatten().cloned().collect()
    }

    /// The most specializations that any one operation has active.
    pub fn most_active(&self, bits: &[u64]) -> usize {
        self.active_by_operation(bits).map(Iterator::count).max().unwrap_or(0)
    }
}

fn calls_after_bits(
    probe: &Probe<'_>,
    method: Method,
    states: &[Rc<JavaField>],
    classes: &ClassesByName,
) -> Result<Vec<(Bit, MemberRef)>> {
    let (pool, code) = (method.pool(probe)?, method.instructions(probe)?);
    let (mut word_in_local, mut last_set, mut calls) = (FxHashMap::default(), None, Vec::new());
    for (position, instruction) in code.iter().enumerate() {
        let following = |steps: usize| code.get(position + steps);
        match (instruction.opcode, instruction.pool_index()) {
            (opcode::GETFIELD, Some(index)) => {
                let field = pool.member(probe, index)?;
                let word = states.iter().position(|state| state.name == field.name);
                if let Some(local) = following(1).and_then(Instruction::stored_int) {
                    word_in_local.insert(local, word);
                }
            }
            (opcode::INVOKEVIRTUAL..=opcode::INVOKESTATIC, Some(index)) if last_set.is_some() => {
                let call = pool.member(probe, index)?;
                if call.name.ends_with("AndSpecialize") {
                    // The bit was an exclusion.
                    last_set = None;
                } else if is_specialization(probe, &call, classes)? {
                    let bit = last_set.take().filter(|bit| calls.iter().all(|(known, _)| known != bit));
                    calls.extend(bit.map(|bit| (bit, call)));
                }
            }
            _ => {
                let word = instruction.loaded_int().and_then(|local| *word_in_local.get(&local)?);
                if let (Some(word), Some(operand), Some(opcode::IOR)) =
                    (word, following(1), following(2).map(|it| it.opcode))
                {
                    let mask = int_constant(probe, pool, operand)?.filter(|mask| mask.is_power_of_two());
                    last_set = mask.map(|mask| Bit { word, mask: mask.into() }).or(last_set);
                }
            }
        }
    }
    Ok(calls)
}

fn int_constant(probe: &Probe<'_>, pool: Pool, instruction: &Instruction) -> Result<Option<u32>> {
    Ok(match (instruction.opcode, &instruction.operand) {
        (opcode::ICONST_0..=opcode::ICONST_5, _) => Some((instruction.opcode - opcode::ICONST_0).into()),
        (_, Operand::Integer(value)) => Some(*value as u32),
        (opcode::LDC | opcode::LDC_W, Operand::Constant(index)) => match pool.constant(probe, *index)? {
            Constant::Integer(value) => Some(value as u32),
            _ => None,
        },
        _ => None,
    })
}

fn is_specialization(probe: &Probe<'_>, call: &MemberRef, classes: &ClassesByName) -> Result<bool> {
    let Some(class) = call.class.as_ref().and_then(|name| classes.get(name).first()) else { return Ok(false) };
    for klass in class.lineage(probe)? {
        if declared_specializations(probe, klass)?
            .contains(&(call.name.as_str().into(), call.descriptor.as_str().into()))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Each by its name and descriptor.
type Declared = FxHashSet<(Arc<str>, Arc<str>)>;

fn declared_specializations(probe: &Probe<'_>, klass: Klass) -> Result<Rc<Declared>> {
    probe.memo(memos::Specializations, klass, || {
        let mut declared = Declared::default();
        for method in klass.methods(probe)? {
            if listing::annotations_of(probe, method)?.iter().any(|it| it.split('(').next() == Some(ANNOTATION)) {
                let name = method.name(probe)?;
                declared.insert((name.name.clone(), name.descriptor.clone()));
            }
        }
        Ok(Rc::new(declared))
    })
}
