//! Names what compiled code reads and writes: the thread's fields, an object's header and its fields, and the idioms that
//! these belong to.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use types_db::{Place, TypeDb};

use super::loop_summary::checks_a_range;
use super::{DebugInfo, NMethod};
use crate::Result;
use crate::process::arch::operand::Operand;
use crate::report::{Disassembly, MachineInstruction};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{ClassesByName, Method, opcode};
use crate::sources::hotspot::oop::ObjectFormat;

/// How many instructions may lie between a load and the test that it is for.
const NEAR: usize = 5;
/// Collectors keep their part of a thread in a union, whose offsets only JVMCI's constants give.
const BARRIERS: [(&str, &str); 3] = [
    ("UseG1GC", "G1ThreadLocalData::"),
    ("UseZGC", "ZThreadLocalData::"),
    ("UseShenandoahGC", "ShenandoahThreadLocalData::"),
];

/// By offset.
struct ThreadFields(BTreeMap<i64, String>);

fn thread_fields(probe: &Probe<'_>) -> Result<ThreadFields> {
    fn members<'a>(db: &'a TypeDb, name: &str) -> impl Iterator<Item = (i64, &'a str, &'a str)> + use<'a> {
        db.lineage(name).flat_map(|(_, info)| &info.fields).filter_map(|field| match field.place {
            Place::Offset(offset) => {
                Some((offset as i64, &*field.name, field.type_name.as_deref().unwrap_or_default()))
            }
            Place::Static(_) => None,
        })
    }
    let (db, mut fields) = (&probe.vm.db, BTreeMap::new());
    for (offset, name, kind) in members(db, "JavaThread") {
        fields.insert(offset, format!("thread.{name}"));
        for (distance, member, _) in members(db, kind) {
            let idiom = if name == "_tlab" { ": TLAB bump" } else { "" };
            fields.insert(offset.wrapping_add(distance), format!("thread.{name}.{member}{idiom}"));
        }
    }
    for (flag, owner) in BARRIERS {
        let is_used = matches!(probe.flag(flag)?, Some(crate::report::FlagValue::Bool(true)));
        for (name, _) in db.constants().filter(|_| is_used) {
            let member = name.strip_prefix(owner).and_then(|it| it.strip_suffix("_offset"));
            fields.extend(db.constant(name).zip(member.map(|member| format!("thread.{member}: GC barrier"))));
        }
    }
    Ok(ThreadFields(fields))
}

/// The instance fields that a method's bytecode names, by offset. `None` where two lie at one.
fn java_fields(probe: &Probe<'_>, method: Method) -> Result<FxHashMap<i64, Option<String>>> {
    let (classes, mut fields) = (ClassesByName::of(probe)?, FxHashMap::<_, Option<String>>::default());
    let accesses =
        method.instructions(probe)?.into_iter().filter(|it| matches!(it.opcode, opcode::GETFIELD | opcode::PUTFIELD));
    for index in accesses.filter_map(|it| it.pool_index()) {
        let member = method.pool(probe)?.member(probe, index)?;
        let Some((class, [klass])) = member.class.as_deref().map(|class| (class, classes.get(class))) else { continue };
        if let Some(field) = klass.find_field(probe, &member.name)? {
            let name = Some(format!("{class}.{}", member.name));
            let known = fields.entry(field.info.offset.into()).or_insert(name.clone());
            known.take_if(|known| Some(&*known) != name.as_ref());
        }
    }
    Ok(fields)
}

pub fn add(probe: &Probe<'_>, nmethod: &NMethod, code: &mut Disassembly) -> Result<()> {
    let (thread, debug) = (probe.vm.constant(|| thread_fields(probe))?, DebugInfo::read(probe, nmethod)?);
    let (length_offset, mut fields, mut names) =
        (ObjectFormat::of(probe)?.array_length_offset() as i64, FxHashMap::default(), Vec::new());
    let has_note =
        |it: &MachineInstruction, word: &str| it.notes.iter().any(|note| note.split(' ').next() == Some(word));
    let tests_a_class = |it: &MachineInstruction| it.text.starts_with("cmp") && has_note(it, "metadata");
    for (index, it) in code.instructions.iter().enumerate() {
        let next = || code.instructions.iter().skip(index).take(NEAR);
        let bytecode = it
            .scopes
            .first()
            .filter(|_| !it.approximate)
            .and_then(|scope| scope.bytecode.as_deref())
            .unwrap_or_default();
        // AArch64 loads a class into a register before it compares.
        let is_for_class = || next().any(|it| has_note(it, "metadata")) && next().any(|it| it.text.starts_with("cmp"));
        let name = match Operand::of(&it.text)
            .filter(|operand| !operand.is_on_stack() && !it.text.starts_with("lea") && it.normalized != "nop")
        {
            _ if it.text.contains("scas") => Some("secondary-supers scan".to_owned()),
            _ if tests_a_class(it) => Some("type check".to_owned()),
            Some(operand) if operand.is_in_thread() => thread.0.get(&operand.offset).cloned().or_else(|| {
                next()
                    .any(|it| has_note(it, "poll") || has_note(it, "poll_return"))
                    .then(|| "thread's safepoint poll".to_owned())
            }),
            Some(operand) if operand.offset < length_offset => is_for_class().then(|| "class word".to_owned()),
            Some(operand)
                if operand.offset == length_offset
                    && (bytecode.contains("arraylength")
                        || bytecode.get(1..).is_some_and(|it| ["aload", "astore"].contains(&it))
                        || next().any(|it| checks_a_range(code, it))) =>
            {
                Some("array length".to_owned())
            }
            Some(operand) => match debug
                .covering(it.address)
                .map(|desc| debug.scopes(probe, desc))
                .transpose()?
                .and_then(|all| all.first().copied())
            {
                Some(scope) if it.address < nmethod.stubs => {
                    if let Entry::Vacant(new) = fields.entry(scope.method) {
                        new.insert(java_fields(probe, scope.method)?);
                    }
                    let name = fields
                        .get(&scope.method)
                        .and_then(|it: &FxHashMap<_, Option<String>>| it.get(&operand.offset)?.as_ref());
                    name.map(|name| if bytecode.contains(name.as_str()) { name.clone() } else { format!("~{name}") })
                }
                _ => None,
            },
            None => None,
        };
        names.push(name);
    }
    code.instructions.iter_mut().zip(names).for_each(|(it, name)| it.touches = name);
    Ok(())
}
