//! Finds the instructions in all loaded code that allocate a class, use a field or call a method.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::is_of_the_jdk;
use crate::base::pattern::{ClassPattern, MethodPattern, Pattern};
use crate::model::{Class, ObjectReader, primitive_name};
use crate::report::{Use, UseKind, Uses};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{
    ClassesByName, Constant, Instruction, Instructions, Klass, MemberKind, Method, Operand, Pool, Restorer,
    find_methods, named_classes, opcode, receiver,
};
use crate::{Error, Result};

/// The starts of the names of the methods by which collections grow.
const ADDING: [&str; 9] = ["add", "put", "offer", "push", "compute", "merge", "append", "set", "[]="];

/// A field or a method: its name and descriptor, and the class that declares it.
struct Member {
    holder: Klass,
    name: String,
    descriptor: String,
}

enum Wanted {
    /// By name.
    Classes(FxHashSet<String>),
    Members(Vec<Member>),
}

pub fn read(probe: &Probe<'_>, typed: &str) -> Result<Uses> {
    let (wanted, mut uses) = (Wanted::find(probe, typed.trim())?, Vec::new());
    let classes = named_classes(probe)?;
    probe.budget.begin("Reading bytecode", classes.len() as u64);
    for (klass, name) in classes.iter().filter(|(_, name)| !name.starts_with('[')) {
        probe.budget.advance(1)?;
        uses.extend(probe.class_row(name, *klass, || wanted.uses_in(probe, *klass))?.into_iter().flatten());
    }
    uses.sort_by(|a, b| (&a.method, &a.descriptor, a.bci).cmp(&(&b.method, &b.descriptor, b.bci)));
    // Several loaders may have the same class.
    uses.dedup_by(|a, b| (&a.method, &a.descriptor, a.bci, a.line) == (&b.method, &b.descriptor, b.bci, b.line));
    Ok(Uses { uses })
}

impl Wanted {
    /// A class if one has that name, else a field, else a method.
    fn find(probe: &Probe<'_>, typed: &str) -> Result<Self> {
        let all = named_classes(probe)?;
        let classes = ClassPattern::new(typed).select(&all, |(_, name)| name);
        if !classes.is_empty() {
            return Ok(Self::Classes(classes.into_iter().map(|(_, name)| name.to_string()).collect()));
        }
        let (mut members, mut field_names) = (Vec::new(), Vec::new());
        for (class, name) in MethodPattern::new(typed).readings.iter().take(1).filter(|_| !typed.contains('(')) {
            for (klass, _) in class.select(&all, |(_, name)| name) {
                for declaring in klass.lineage(probe)? {
                    for field in declaring.fields(probe)?.iter().filter(|field| !field.is_injected) {
                        let member = Member {
                            holder: declaring,
                            name: field.name.clone(),
                            descriptor: field.descriptor.clone(),
                        };
                        if name.matches(&field.name) { members.push(member) } else { field_names.push(member.name) }
                    }
                }
            }
        }
        // `Shop::total` is the method, if there is a field of that name too.
        let methods = (members.is_empty() || typed.contains("::")).then(|| find_methods(probe, typed));
        match methods {
            Some(Ok(methods)) => {
                let member = |method: Method| {
                    method.name(probe).map(|it| Member {
                        holder: it.holder,
                        name: it.name.to_string(),
                        descriptor: it.descriptor.to_string(),
                    })
                };
                methods.into_iter().map(member).collect::<Result<_>>().map(Self::Members)
            }
            Some(Err(Error::NoMatch(no_method))) if members.is_empty() => {
                let name = typed.rsplit(['.', ':', '#']).next().unwrap_or(typed);
                Err(match typed.contains(['.', ':', '#']) && !field_names.is_empty() {
                    true => Error::NoMatch(format!(
                        "{no_method}. And {}",
                        Pattern::new(name).no_match("field", field_names)
                    )),
                    false => ClassPattern::new(typed).no_match(all.iter().map(|(_, name)| name)),
                })
            }
            Some(Err(error)) if members.is_empty() => Err(error),
            _ => Ok(Self::Members(members)),
        }
    }

    fn uses_in(&self, probe: &Probe<'_>, klass: Klass) -> Result<Vec<Use>> {
        let (pool, mut uses) = (klass.pool(probe)?, Vec::new());
        let entries = self.entries(probe, pool)?;
        let wants_primitives =
            matches!(self, Self::Classes(names) if names.iter().any(|name| name.len() == 2 && name.starts_with('[')));
        if entries.is_empty() && !wants_primitives {
            return Ok(uses);
        }
        let restorer = Restorer::new(probe, pool)?;
        for method in klass.methods(probe)? {
            let code = restorer.bytecode(method)?;
            for instruction in Instructions::new(&code) {
                let Some((kind, target)) = self.judge(probe, pool, &entries, &instruction)? else { continue };
                let (name, bci) = (method.name(probe)?, instruction.bci);
                let then = (kind == UseKind::Read)
                    .then(|| receiver::use_of_result(probe, pool, &code, bci))
                    .transpose()?
                    .flatten();
                uses.push(Use {
                    method: name.qualified.clone(),
                    descriptor: name.descriptor.clone(),
                    file: klass.source_file(probe)?,
                    line: method.line_at(probe, bci)?,
                    bci,
                    kind,
                    target,
                    adds: then.as_ref().is_some_and(|then| ADDING.iter().any(|start| then.starts_with(start))),
                    then,
                });
            }
        }
        Ok(uses)
    }

    /// The entries of a pool that name what is wanted, and for each whether it surely does.
    fn entries(&self, probe: &Probe<'_>, pool: Pool) -> Result<FxHashMap<u16, bool>> {
        let (constants, mut found) = (pool.constants(probe)?, FxHashMap::default());
        for (index, constant) in (0..=u16::MAX).zip(&constants) {
            match (self, constant) {
                (Self::Classes(names), Constant::Class(_)) => {
                    let name = pool.class_name(probe, index)?;
                    found.extend((names.contains(&name) || names.contains(&array_of(&name))).then_some((index, true)));
                }
                (Self::Members(members), Constant::Member { kind, name_and_type, .. }) => {
                    let Some(Constant::NameAndType { name, .. }) = constants.get(usize::from(*name_and_type)) else {
                        continue;
                    };
                    let name = pool.text(probe, *name)?;
                    for member in members.iter().filter(|member| member.name == name) {
                        let named = pool.member(probe, index)?;
                        let class = named.class.filter(|_| named.descriptor == member.descriptor);
                        let is_sure =
                            class.map(|class| member.is_reached_from(probe, &class, *kind)).transpose()?.flatten();
                        is_sure.into_iter().for_each(|is_sure| *found.entry(index).or_default() |= is_sure);
                    }
                }
                _ => {}
            }
        }
        Ok(found)
    }

    fn judge(
        &self,
        probe: &Probe<'_>,
        pool: Pool,
        entries: &FxHashMap<u16, bool>,
        it: &Instruction,
    ) -> Result<Option<(UseKind, String)>> {
        let entry = it.pool_index().and_then(|index| Some((index, *entries.get(&index)?)));
        Ok(match (self, entry, it.opcode) {
            (Self::Classes(names), None, _) => {
                let Operand::Primitive(element) = it.operand else { return Ok(None) };
                array_of_primitive(element).filter(|name| names.contains(name)).map(|name| (UseKind::Allocate, name))
            }
            (Self::Classes(names), Some((index, _)), opcode::NEW | opcode::ANEWARRAY | opcode::MULTIANEWARRAY) => {
                let name = pool.class_name(probe, index)?;
                let made = if it.opcode == opcode::ANEWARRAY { array_of(&name) } else { name };
                names.contains(&made).then_some((UseKind::Allocate, made))
            }
            (Self::Members(_), Some((index, is_sure)), code) => {
                let kind = match code {
                    opcode::GETSTATIC | opcode::GETFIELD => UseKind::Read,
                    opcode::PUTSTATIC | opcode::PUTFIELD => UseKind::Write,
                    _ if is_sure => UseKind::Call,
                    opcode::INVOKEVIRTUAL | opcode::INVOKEINTERFACE => UseKind::MayCall,
                    _ => return Ok(None),
                };
                Some((kind, pool.member(probe, index)?.to_string()))
            }
            _ => None,
        })
    }
}

pub fn array_of(element: &str) -> String {
    if element.starts_with('[') { format!("[{element}") } else { format!("[L{element};") }
}

/// `int` gives `[I`.
pub fn array_of_primitive(element: &str) -> Option<String> {
    let code = b"ZCFDBSIJ".iter().find(|code| primitive_name(**code) == Some(element))?;
    Some(format!("[{}", char::from(*code)))
}

impl Member {
    /// Whether an instruction that names it in `class` surely means it, or may by dispatch. `None` if it cannot.
    fn is_reached_from(&self, probe: &Probe<'_>, class: &str, kind: MemberKind) -> Result<Option<bool>> {
        let by_name = ClassesByName::of(probe)?;
        for named in by_name.get(class) {
            for klass in supertypes(probe, *named)? {
                if klass == self.holder {
                    return Ok(Some(true));
                }
                if !klass.is_array(probe)? && self.is_declared_by(probe, klass, kind)? {
                    break;
                }
            }
        }
        // Every call of `Runnable.run` may be one of any class's, which says nothing.
        let may_dispatch = kind != MemberKind::Field && !is_of_the_jdk(class) && self.name != "<init>";
        let is_supertype = |klass: &Klass| by_name.get(class).contains(klass);
        Ok((may_dispatch && supertypes(probe, self.holder)?.iter().any(is_supertype)).then_some(false))
    }

    fn is_declared_by(&self, probe: &Probe<'_>, klass: Klass, kind: MemberKind) -> Result<bool> {
        if kind == MemberKind::Field {
            return Ok(klass.fields(probe)?.iter().any(|field| field.name == self.name));
        }
        let names = klass.methods(probe)?.iter().map(|method| method.name(probe)).collect::<Result<Vec<_>>>()?;
        Ok(names.iter().any(|it| *it.name == self.name && *it.descriptor == self.descriptor))
    }
}

/// The class, its superclasses, and then its interfaces: the order in which a name is resolved.
fn supertypes(probe: &Probe<'_>, klass: Klass) -> Result<Vec<Klass>> {
    let (mut all, mut done) = (if klass.is_array(probe)? { Vec::new() } else { klass.lineage(probe)? }, 0);
    while let Some(next) = all.get(done).copied() {
        for interface in ObjectReader::interfaces(probe, Class::from(next))?.into_iter().flatten().map(Klass::from) {
            all.extend((!all.contains(&interface)).then_some(interface));
        }
        done += 1;
    }
    Ok(all)
}
