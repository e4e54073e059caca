//! Computes the stack maps that a VM drops from classes it does not verify: those of the boot loader up to JDK 17, and
//! all under `-Xverify:none`. Without them, a class file of Java 7 or later fails verification.

mod flow;
mod merge;
mod step;

use std::collections::BTreeSet;
use std::rc::Rc;

use self::merge::Hierarchy;
use super::pool::PoolWriter;
use crate::Result;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::definition::{Definition, MethodParts};
use crate::sources::hotspot::meta::{Instructions, Operand};

/// Older class files fall back on the verifier that infers types.
const FIRST_VERSION_THAT_NEEDS_MAPS: u16 = 51;

/// The classes that a reference may have been declared or created as, by their internal names. Empty for `null`.
type Names = Rc<BTreeSet<String>>;

/// What one slot holds. The slot after a long or a double is `Top`.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Type {
    Top,
    Int,
    Float,
    Long,
    Double,
    UninitializedThis,
    /// Made by the `new` at this bci.
    Uninitialized(u32),
    Reference(Names),
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Frame {
    locals: Vec<Type>,
    stack: Vec<Type>,
}

pub fn is_missing(class: &Definition, method: &MethodParts) -> bool {
    let branches =
        || Instructions::new(&method.code).any(|it| matches!(it.operand, Operand::Target(_) | Operand::Switch { .. }));
    method.stack_map.is_empty()
        && class.major_version >= FIRST_VERSION_THAT_NEEDS_MAPS
        && (!method.tables.handlers.is_empty() || branches())
}

/// The body of a `StackMapTable`; `None` for code that is unreachable in part, or that could never verify.
pub fn compute(
    probe: &Probe<'_>,
    (class, suffix): (&Definition, &str),
    method: &MethodParts,
    pool: &mut PoolWriter,
) -> Result<Option<Vec<u8>>> {
    let own_name = class.klass.name_symbol(probe)?.text(probe)?;
    let Some(solution) = flow::solve(probe, class, &own_name, method)? else { return Ok(None) };
    let hierarchy = Hierarchy::new(probe, class.klass, &solution.demands)?;
    let mut out = (solution.frames.len() as u16).to_be_bytes().to_vec();
    let mut first_free = 0;
    for (bci, frame) in &solution.frames {
        const FULL_FRAME: u8 = 255;
        out.push(FULL_FRAME);
        out.extend(((bci - first_free) as u16).to_be_bytes());
        first_free = bci + 1;
        let mut locals = entries(&frame.locals);
        locals.truncate(locals.iter().rposition(|slot| **slot != Type::Top).map_or(0, |last| last + 1));
        for types in [locals, entries(&frame.stack)] {
            out.extend((types.len() as u16).to_be_bytes());
            for entry in types {
                let (tag, operand) = match entry {
                    Type::Top => (0, None),
                    Type::Int => (1, None),
                    Type::Float => (2, None),
                    Type::Double => (3, None),
                    Type::Long => (4, None),
                    Type::Reference(names) if names.is_empty() => (5, None),
                    Type::UninitializedThis => (6, None),
                    Type::Reference(names) => {
                        let name = hierarchy.common(names)?;
                        let name = if name == own_name { name + suffix } else { name };
                        (7, Some(pool.class(&simd_cesu8::mutf8::encode(&name))))
                    }
                    Type::Uninitialized(bci) => (8, Some(*bci as u16)),
                };
                out.push(tag);
                out.extend(operand.into_iter().flat_map(u16::to_be_bytes));
            }
        }
    }
    Ok(Some(out))
}

/// A stack map has one entry for both slots of a long or a double.
fn entries(slots: &[Type]) -> Vec<&Type> {
    let previous = [None].into_iter().chain(slots.iter().map(Some));
    slots
        .iter()
        .zip(previous)
        .filter(|(_, previous)| !previous.is_some_and(Type::is_wide))
        .map(|(slot, _)| slot)
        .collect()
}

impl Type {
    fn named(name: &str) -> Self {
        Self::Reference(Rc::new([name.to_owned()].into()))
    }

    /// `None` for `void`.
    fn of(descriptor: &str) -> Option<Self> {
        Some(match descriptor {
            "V" => return None,
            "F" => Self::Float,
            "J" => Self::Long,
            "D" => Self::Double,
            _ => class_in(descriptor).map_or(Self::Int, Self::named),
        })
    }

    fn is_wide(&self) -> bool {
        matches!(self, Self::Long | Self::Double)
    }
}

/// The name of the class that a descriptor stands for. That of an array class is its descriptor.
fn class_in(descriptor: &str) -> Option<&str> {
    if descriptor.starts_with('[') { Some(descriptor) } else { descriptor.strip_prefix('L')?.strip_suffix(';') }
}

fn array_of(class: &str) -> String {
    if class.starts_with('[') { format!("[{class}") } else { format!("[L{class};") }
}

/// The class of an array's elements, unless they are primitive.
fn element_of(array: &str) -> Option<&str> {
    class_in(array.strip_prefix('[')?)
}
