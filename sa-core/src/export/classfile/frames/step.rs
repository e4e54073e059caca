//! What one instruction does to the types in a frame. Numbers are opcodes, in the order of JVMS chapter 7.

use std::rc::Rc;

use super::merge::{Certainty, Demands};
use super::{Frame, Type, array_of, class_in, element_of};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::definition::{Definition, MethodParts};
use crate::sources::hotspot::meta::{Constant, Instruction, Operand, descriptor, opcode};
use crate::{Error, Result};

/// The order in which families of opcodes go through the primitive types.
fn numeric(position: u8) -> Type {
    match position % 4 {
        0 => Type::Int,
        1 => Type::Long,
        2 => Type::Float,
        _ => Type::Double,
    }
}

fn slots(value: &Type) -> usize {
    1 + usize::from(value.is_wide())
}

impl Frame {
    pub fn push(&mut self, value: Type) {
        let second_half = value.is_wide().then_some(Type::Top);
        self.stack.push(value);
        self.stack.extend(second_half);
    }

    /// Takes slots off the stack, and gives the deepest of them.
    fn pop(&mut self, count: usize) -> Option<Type> {
        let start = self.stack.len().checked_sub(count)?;
        Some(self.stack.drain(start..).next().unwrap_or(Type::Top))
    }

    fn replace(&mut self, count: usize, result: Type) -> Option<()> {
        self.pop(count).map(|_| self.push(result))
    }

    fn store(&mut self, local: usize, count: usize) -> Option<()> {
        let value = self.pop(count)?;
        self.locals.get_mut(local..local + count)?.fill(Type::Top);
        *self.locals.get_mut(local)? = value;
        if let Some(overlapped) = self.locals.get_mut(local.wrapping_sub(1)).filter(|before| before.is_wide()) {
            *overlapped = Type::Top;
        }
        Some(())
    }

    /// Copies the top `count` slots to below the `skipped` ones under them.
    fn duplicate(&mut self, count: usize, skipped: usize) -> Option<()> {
        let start = self.stack.len().checked_sub(count + skipped)?;
        let copy = self.stack.get(start + skipped..)?.to_vec();
        self.stack.splice(start..start, copy);
        Some(())
    }

    /// The instructions that need no pool entry and ask for no particular class.
    fn step(&mut self, instruction: &Instruction) -> Option<()> {
        let op = instruction.opcode;
        let size = |position| slots(&numeric(position));
        match (op, &instruction.operand) {
            (0 | 116..=119 | 132 | 145..=147 | 167 | 172..=177 | 200, _) => Some(()),
            (1, _) => self.replace(0, Type::Reference(Rc::default())),
            (2..=8 | 16 | 17, _) => self.replace(0, Type::Int),
            (9 | 10, _) => self.replace(0, Type::Long),
            (11..=13, _) => self.replace(0, Type::Float),
            (14 | 15, _) => self.replace(0, Type::Double),
            (21..=25, Operand::Local(local)) => self.replace(0, self.locals.get(usize::from(*local))?.clone()),
            (26..=45, _) => self.replace(0, self.locals.get(usize::from((op - 26) % 4))?.clone()),
            (46..=49, _) => self.replace(2, numeric(op - 46)),
            (50, _) => {
                let Type::Reference(arrays) = self.pop(2)? else { return None };
                let elements =
                    arrays.iter().map(|array| element_of(array).map(str::to_owned)).collect::<Option<_>>()?;
                self.replace(0, Type::Reference(Rc::new(elements)))
            }
            (51..=53 | 149 | 150, _) => self.replace(2, Type::Int),
            (54..=58, Operand::Local(local)) => self.store((*local).into(), size(op - 54)),
            (59..=78, _) => self.store(((op - 59) % 4).into(), size((op - 59) / 4)),
            (79..=82, _) => self.pop(2 + size(op - 79)).map(drop),
            (83..=86, _) => self.pop(3).map(drop),
            (87 | 120..=125 | 153..=158 | 170 | 171 | 194 | 195 | 198 | 199, _) => self.pop(1).map(drop),
            (88 | 159..=166, _) => self.pop(2).map(drop),
            (89..=94, _) => self.duplicate(1 + usize::from((op - 89) / 3), ((op - 89) % 3).into()),
            (95, _) => self.duplicate(1, 1).and_then(|()| self.pop(1)).map(drop),
            (96..=115, _) => self.pop(size(op - 96)).map(drop),
            (126..=131, _) => self.pop(size(op % 2)).map(drop),
            // Each type converts to the other three, in order.
            (133..=144, _) => {
                let (from, nth) = ((op - 133) / 3, (op - 133) % 3);
                self.replace(size(from), numeric(nth + u8::from(nth >= from)))
            }
            (148 | 151 | 152, _) => self.replace(4, Type::Int),
            (188, Operand::Primitive(name)) => {
                let letter = "ZCFDBSIJ".chars().find(|letter| descriptor::java_type(&letter.to_string()) == *name)?;
                self.replace(1, Type::named(&format!("[{letter}")))
            }
            (190 | 193, _) => self.replace(1, Type::Int),
            _ => None,
        }
    }
}

/// A field, a method or a dynamic constant, with its class's internal name.
struct Member {
    class: Option<String>,
    is_constructor: bool,
    descriptor: String,
}

pub struct Machine<'a, 'vm> {
    probe: &'a Probe<'vm>,
    class: &'a Definition,
    own_name: &'a str,
    code: &'a [u8],
    result: String,
    pub demands: Demands,
}

impl<'a, 'vm> Machine<'a, 'vm> {
    pub fn new(
        probe: &'a Probe<'vm>,
        class: &'a Definition,
        own_name: &'a str,
        method: &'a MethodParts,
    ) -> Result<Self> {
        let result = descriptor::split(&class.pool.text(probe, method.descriptor_index)?).1.to_owned();
        Ok(Self { probe, class, own_name, code: &method.code, result, demands: Demands::default() })
    }

    fn constant(&self, index: u16) -> Constant {
        self.class.constants.get(usize::from(index)).copied().unwrap_or(Constant::Unused)
    }

    pub fn class_at(&self, index: u16) -> Result<String> {
        match self.constant(index) {
            Constant::Class(name) => name.text(self.probe),
            _ => Err(Error::corrupt("a constant pool", self.class.pool.0)),
        }
    }

    fn member(&self, index: u16) -> Result<Member> {
        let class =
            if let Constant::Member { class, .. } = self.constant(index) { Some(self.class_at(class)?) } else { None };
        let member = self.class.pool.member(self.probe, index)?;
        Ok(Member { class, is_constructor: member.name == "<init>", descriptor: member.descriptor })
    }

    /// False where the instruction cannot apply to the frame.
    pub fn step(&mut self, frame: &mut Frame, instruction: &Instruction) -> Result<bool> {
        let (op, index) = (instruction.opcode, instruction.pool_index().unwrap_or(0));
        let done = match (op, &instruction.operand) {
            (18..=20, _) => self.loaded(index)?.map(|value| frame.push(value)),
            (176, _) => self.consume(frame, &self.result.clone()),
            (178..=186, _) => self.access(frame, op, &self.member(index)?)?,
            (187, _) => frame.replace(0, Type::Uninitialized(instruction.bci)),
            (189, _) => frame.replace(1, Type::named(&array_of(&self.class_at(index)?))),
            (191, _) => frame.pop(1).map(|thrown| self.demands.add(&thrown, "java/lang/Throwable", Certainty::Class)),
            (192, _) => frame.replace(1, Type::named(&self.class_at(index)?)),
            (_, Operand::MultiArray { dimensions, .. }) => {
                frame.replace((*dimensions).into(), Type::named(&self.class_at(index)?))
            }
            _ => frame.step(instruction),
        };
        Ok(done.is_some())
    }

    fn loaded(&self, index: u16) -> Result<Option<Type>> {
        Ok(Some(match self.constant(index) {
            Constant::Integer(_) => Type::Int,
            Constant::Float(_) => Type::Float,
            Constant::Long(_) => Type::Long,
            Constant::Double(_) => Type::Double,
            Constant::String(_) => Type::named("java/lang/String"),
            Constant::Class(_) => Type::named("java/lang/Class"),
            Constant::MethodHandle { .. } => Type::named("java/lang/invoke/MethodHandle"),
            Constant::MethodType { .. } => Type::named("java/lang/invoke/MethodType"),
            _ => return Ok(Type::of(&self.member(index)?.descriptor)),
        }))
    }

    /// Pops a value that is passed, stored or returned as `descriptor`.
    fn consume(&mut self, frame: &mut Frame, descriptor: &str) -> Option<()> {
        let value = frame.pop(slots(&Type::of(descriptor)?))?;
        class_in(descriptor).into_iter().for_each(|class| self.demands.add(&value, class, Certainty::MaybeInterface));
        Some(())
    }

    fn access(&mut self, frame: &mut Frame, op: u8, member: &Member) -> Result<Option<()>> {
        let (inputs, output) = match op {
            opcode::GETSTATIC | opcode::GETFIELD => (Vec::new(), member.descriptor.as_str()),
            _ if opcode::is_invoke(op) => descriptor::split(&member.descriptor),
            _ => (vec![member.descriptor.as_str()], "V"),
        };
        if inputs.iter().rev().try_for_each(|input| self.consume(frame, input)).is_none() {
            return Ok(None);
        }
        if matches!(op, opcode::GETFIELD..=opcode::INVOKESPECIAL | opcode::INVOKEINTERFACE) {
            let Some(receiver) = frame.pop(1) else { return Ok(None) };
            match (op, &member.class) {
                _ if member.is_constructor => self.initialize(frame, &receiver)?,
                (opcode::INVOKEINTERFACE, _) | (_, None) => {}
                (opcode::INVOKESPECIAL, _) => self.demands.add(&receiver, self.own_name, Certainty::Class),
                (_, Some(class)) => self.demands.add(&receiver, class, Certainty::Class),
            }
        }
        Type::of(output).into_iter().for_each(|value| frame.push(value));
        Ok(Some(()))
    }

    fn initialize(&self, frame: &mut Frame, object: &Type) -> Result<()> {
        let made = match object {
            Type::Uninitialized(bci) => {
                self.class_at(Instruction::decode(self.code, *bci).and_then(|new| new.pool_index()).unwrap_or(0))?
            }
            _ => self.own_name.to_owned(),
        };
        let copies = frame.locals.iter_mut().chain(&mut frame.stack).filter(|slot| *slot == object);
        copies.for_each(|slot| *slot = Type::named(&made));
        Ok(())
    }
}
