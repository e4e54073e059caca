//! Follows a method's control flow until the types at every branch target stop changing.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::merge::Demands;
use super::step::Machine;
use super::{Frame, Type};
use crate::Result;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::definition::{Definition, MethodParts};
use crate::sources::hotspot::meta::{Instruction, Instructions, Operand, descriptor};

const ACC_STATIC: u16 = 0x8;
/// Slots merged for one method. The largest that javac generates need a small part of this.
const MAX_WORK: usize = 50_000_000;
/// Slots kept for one method, at all its branch targets.
const MAX_SLOTS: usize = 4 << 20;

pub struct Solution {
    /// By bci.
    pub frames: BTreeMap<u32, Frame>,
    pub demands: Demands,
}

#[derive(Default)]
struct Flow {
    frames: BTreeMap<u32, Frame>,
    pending: BTreeSet<u32>,
    work: usize,
}

pub fn solve(probe: &Probe<'_>, class: &Definition, own_name: &str, method: &MethodParts) -> Result<Option<Solution>> {
    let mut machine = Machine::new(probe, class, own_name, method)?;
    let mut handlers = Vec::new();
    for handler in &method.tables.handlers {
        let caught = if handler.class_index == 0 {
            "java/lang/Throwable".into()
        } else {
            machine.class_at(handler.class_index)?
        };
        handlers.push((u32::from(handler.start)..handler.end.into(), u32::from(handler.target), Type::named(&caught)));
    }
    let code: BTreeMap<_, _> = Instructions::new(&method.code).map(|it| (it.bci, it)).collect();
    let joins: BTreeSet<_> = code.values().flat_map(targets).chain(handlers.iter().map(|it| it.1)).collect();
    let (mut flow, mut reached) = (Flow::default(), BTreeSet::new());
    let mut is_sound = flow.merge(0, &entry_frame(probe, class, own_name, method)?);
    while let Some(start) = flow.pending.pop_first().filter(|_| is_sound) {
        let Some(mut frame) = flow.frames.get(&start).filter(|_| code.contains_key(&start)).cloned() else {
            return Ok(None);
        };
        for (bci, instruction) in code.range(start..) {
            if *bci != start && joins.contains(bci) {
                is_sound &= flow.merge(*bci, &frame);
                break;
            }
            reached.insert(*bci);
            // Releases differ in whether a handler must accept the locals before an instruction, or those after it.
            let throw = |flow: &mut Flow, frame: &Frame| {
                flow.work += handlers.len();
                let mut covering = handlers.iter().filter(|(range, ..)| range.contains(bci));
                covering.all(|(_, target, caught)| {
                    flow.merge(*target, &Frame { locals: frame.locals.clone(), stack: vec![caught.clone()] })
                })
            };
            is_sound = is_sound
                && throw(&mut flow, &frame)
                && machine.step(&mut frame, instruction)?
                && throw(&mut flow, &frame);
            is_sound = is_sound && targets(instruction).into_iter().all(|target| flow.merge(target, &frame));
            if !is_sound || !falls_through(instruction) {
                break;
            }
        }
        probe.budget.check()?;
    }
    flow.frames.retain(|bci, _| joins.contains(bci));
    Ok((is_sound && reached.len() == code.len()).then_some(Solution { frames: flow.frames, demands: machine.demands }))
}

fn entry_frame(probe: &Probe<'_>, class: &Definition, own_name: &str, method: &MethodParts) -> Result<Frame> {
    let mut frame = Frame { locals: Vec::new(), stack: Vec::new() };
    if method.access & ACC_STATIC == 0 {
        let is_constructor = class.superclass.is_some() && class.pool.text(probe, method.name_index)? == "<init>";
        frame.push(if is_constructor { Type::UninitializedThis } else { Type::named(own_name) });
    }
    let descriptor = class.pool.text(probe, method.descriptor_index)?;
    descriptor::split(&descriptor).0.into_iter().filter_map(Type::of).for_each(|parameter| frame.push(parameter));
    std::mem::swap(&mut frame.locals, &mut frame.stack);
    frame.locals.resize(method.max_locals.into(), Type::Top);
    Ok(frame)
}

fn targets(instruction: &Instruction) -> Vec<u32> {
    match &instruction.operand {
        Operand::Target(target) => vec![*target],
        Operand::Switch { cases, default } => cases.iter().map(|(_, target)| *target).chain([*default]).collect(),
        _ => Vec::new(),
    }
}

/// All do but `goto`, the switches, the returns and `athrow`.
fn falls_through(instruction: &Instruction) -> bool {
    !matches!(instruction.opcode, 167 | 170..=177 | 191 | 200)
}

impl Flow {
    /// False if the stacks do not fit together, or there has been too much work.
    fn merge(&mut self, bci: u32, incoming: &Frame) -> bool {
        let slots = incoming.locals.len() + incoming.stack.len();
        self.work += 1 + slots;
        let known = self.frames.entry(bci).or_insert_with(|| {
            self.pending.insert(bci);
            incoming.clone()
        });
        let pairs = known.locals.iter_mut().zip(&incoming.locals).chain(known.stack.iter_mut().zip(&incoming.stack));
        for (slot, other) in pairs {
            *slot = match (&*slot, other) {
                (Type::Reference(names), Type::Reference(more)) if more.is_subset(names) => continue,
                (Type::Reference(names), Type::Reference(more)) => Type::Reference(Rc::new(&**names | &**more)),
                (own, other) if own == other || *own == Type::Top => continue,
                _ => Type::Top,
            };
            self.pending.insert(bci);
        }
        known.stack.len() == incoming.stack.len() && self.work < MAX_WORK && self.frames.len() * slots < MAX_SLOTS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_widest_frame_is_kept_at_only_so_many_branch_targets() {
        let (mut flow, frame) = (Flow::default(), Frame { locals: vec![Type::Int; 1 << 16], stack: Vec::new() });
        assert_eq!((0..1000).take_while(|bci| flow.merge(*bci, &frame)).count(), 63);
    }
}
