//! What a compilation allocates. Each allocation that is kept calls the VM on its slow path. One that is reached in the
//! bytecode and has no such call was removed.

use super::inlining::{Node, Tree, records_of};
use super::verdict::{Judge, Site};
use crate::report::{Allocation, Allocations, CodeScope, Disassembly, MachineInstruction};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::code::NMethod;
use crate::sources::hotspot::mdo::Record;
use crate::sources::hotspot::meta::{Method, opcode};
use crate::{Addr, Result};

/// Parts of the names of the slow paths of C1, C2 and Graal.
const SLOW_PATHS: [&str; 6] =
    ["new_instance", "new_array", "new_type_array", "new_object_array", "new_multi_array", "multianewarray"];
const BOXES: [&str; 7] = ["Byte", "Character", "Short", "Integer", "Long", "Float", "Double"];
/// In instructions.
const LONGEST_PATH: usize = 64;
/// The loads and the comparison before the branch that leaves a fast path.
const BUMP: usize = 4;
/// Callees that leave no trace in the code are small, and not deeply nested.
const DEEPEST_TRACELESS: usize = 4;
const MOST_TRACELESS: usize = 10_000;

pub fn read(probe: &Probe<'_>, nmethod: &NMethod, code: &Disassembly) -> Result<Allocations> {
    let mut allocations = Vec::<Allocation>::new();
    for new in (0..code.instructions.len()).filter_map(|index| kept(code, index)) {
        // Loops are peeled and unrolled, which copies their allocations.
        match allocations.iter_mut().find(|it| it.scopes == new.scopes && it.class == new.class) {
            Some(known) => known.code.extend(new.code),
            None => allocations.push(new),
        }
    }
    // C1 removes none.
    if nmethod.level == 4 {
        let tree = Tree::read(probe, nmethod)?;
        let judge = Judge::new(probe, nmethod, &tree)?;
        let mut search = Search { probe, judge, tree: &tree, kept: &allocations, removed: Vec::new() };
        search.run(nmethod.method)?;
        let removed = search.removed;
        allocations.extend(removed);
    }
    Ok(Allocations { nmethod: nmethod.summary(probe)?, others: Vec::new(), samples: None, allocations })
}

fn boxed_class(scope: &CodeScope) -> Option<&str> {
    let (class, arguments) = scope.bytecode.as_deref()?.strip_prefix("invokestatic ")?.split_once("::valueOf(")?;
    (BOXES.contains(&class.strip_prefix("java.lang.")?) && !arguments.starts_with('L')).then_some(class)
}

fn new_class(scope: &CodeScope) -> Option<String> {
    match scope.bytecode.as_deref()?.split_once(' ')? {
        ("new", class) => Some(class.to_owned()),
        ("newarray" | "anewarray", element) => Some(format!("{element}[]")),
        ("multianewarray", operands) => Some(operands.split(',').next()?.to_owned()),
        _ => None,
    }
}

/// `scopes` are innermost first. A box counts for the call of `valueOf`, however that is compiled.
fn allocation(
    scopes: &[CodeScope],
    class: impl FnOnce() -> Option<String>,
    code: Vec<[Addr; 2]>,
) -> Option<Allocation> {
    let boxing = scopes.iter().take(2).position(|scope| boxed_class(scope).is_some());
    let scopes = scopes.get(boxing.unwrap_or(0)..)?;
    let own = scopes.first()?;
    Some(Allocation {
        class: boxed_class(own).map(str::to_owned).or_else(|| new_class(own)).or_else(class)?,
        method: own.method.clone(),
        line: own.line,
        eliminated: code.is_empty(),
        boxing: boxing.is_some(),
        scopes: scopes.to_vec(),
        code,
        samples: None,
    })
}

fn kept(code: &Disassembly, index: usize) -> Option<Allocation> {
    let (before, [call, after @ ..]) = code.instructions.split_at_checked(index)? else { return None };
    let has_note = |start: &str, parts: &[&str]| {
        call.notes.iter().any(|note| note.starts_with(start) && parts.iter().any(|part| note.contains(part)))
    };
    let calls_for_box = has_note("static_call", &[""]) && call.scopes.first().and_then(boxed_class).is_some();
    if !has_note("runtime_call", &SLOW_PATHS) && !calls_for_box {
        return None;
    }
    let slow = before.iter().rev().take(LONGEST_PATH).take_while(|it| it.target.is_none() && it.callee.is_none());
    let start = slow.clone().last().map_or(call.address, |it| it.address);
    // An intrinsic, such as `clone`, has no bytecode that names the class. The call takes it as an argument.
    let argument = || {
        let class = slow.clone().flat_map(|it| &it.notes).find_map(|note| note.strip_prefix("metadata "));
        Some(class.map_or("(chosen at run time)".to_owned(), crate::base::text::external_name))
    };
    let fast = fast_path(code, start..=call.address, after).filter(|_| !calls_for_box);
    allocation(&call.scopes, argument, fast.into_iter().chain([[call.address; 2]]).collect())
}

/// It branches to the slow path when the thread's buffer is full, and ends where that jumps back to.
fn fast_path(
    code: &Disassembly,
    slow: std::ops::RangeInclusive<Addr>,
    after: &[MachineInstruction],
) -> Option<[Addr; 2]> {
    let branch = code.instructions.iter().position(|it| it.target.is_some_and(|target| slow.contains(&target)))?;
    let rejoins = after.iter().take(LONGEST_PATH).find_map(|it| code.index_of(it.target?));
    let last = rejoins.filter(|end| (branch + 1..branch + LONGEST_PATH).contains(end)).map_or(branch, |end| end - 1);
    let address = |index| code.instructions.get(index).map(|it: &MachineInstruction| it.address);
    Some([address(branch.saturating_sub(BUMP))?, address(last)?])
}

struct Search<'a, 'vm> {
    probe: &'a Probe<'vm>,
    judge: Judge<'a, 'vm>,
    tree: &'a Tree,
    kept: &'a [Allocation],
    removed: Vec<Allocation>,
}

/// One method, at one place in the compilation.
struct Visit<'a> {
    method: Method,
    /// `None` if the code has no trace of it.
    node: Option<&'a Node>,
    callers: Vec<CodeScope>,
    traceless_depth: usize,
}

impl<'a> Search<'a, '_> {
    fn run(&mut self, method: Method) -> Result<()> {
        let mut pending = vec![Visit { method, node: self.tree.0.first(), callers: Vec::new(), traceless_depth: 0 }];
        for _ in 0..self.tree.0.len() + MOST_TRACELESS {
            let Some(visit) = pending.pop() else { return Ok(()) };
            pending.extend(self.probe.row("method", visit.method.0, || self.look_into(&visit))?.unwrap_or_default());
        }
        self.probe.warn("allocations", "the compilation has too many calls, so removed allocations may be missing");
        Ok(())
    }

    /// Gives the callees that are still to be looked into.
    fn look_into(&mut self, visit: &Visit<'a>) -> Result<Vec<Visit<'a>>> {
        let (probe, method, mut callees) = (self.probe, visit.method, Vec::new());
        let records = records_of(probe, method)?;
        // A method that was never profiled is taken to run whole.
        let counted: Vec<&Record> = records.iter().filter(|it| it.total().is_some()).collect();
        let has_counts = counted.iter().any(|it| it.total() > Some(0));
        for instruction in method.instructions(probe)? {
            let (bci, is_call) = (instruction.bci, opcode::is_invoke(instruction.opcode));
            if !is_call && !matches!(instruction.opcode, opcode::NEW..=opcode::ANEWARRAY | opcode::MULTIANEWARRAY) {
                continue;
            }
            let scopes = [vec![method.scope_at(probe, bci as i32)?], visit.callers.clone()].concat();
            // The next record lies in the same straight run of bytecode, or ends it.
            let record = counted.iter().copied().find(|it| it.bci >= bci).filter(|_| has_counts);
            let is_reached = record.is_none_or(|it| it.total() > Some(0));
            let inlined = visit.node.and_then(|node| node.inlined.get(&bci));
            let is_called = visit.node.is_some_and(|node| node.called.contains(&bci));
            if self.kept.iter().any(|it| it.scopes == scopes) {
                continue;
            }
            let into = |method, node, traceless_depth| Visit { method, node, callers: scopes.clone(), traceless_depth };
            if !is_call || scopes.first().and_then(boxed_class).is_some() {
                // A box that only ever came from the JDK's cache was not compiled, and so not removed.
                let is_cached = is_call && inlined.is_some();
                self.removed.extend(allocation(&scopes, || None, Vec::new()).filter(|_| is_reached && !is_cached));
            } else if let Some(inlined) = inlined {
                let nodes = inlined.iter().filter_map(|index| self.tree.0.get(*index));
                callees.extend(nodes.map(|node| into(node.method, Some(node), 0)));
            } else if let Some(index) = instruction
                .pool_index()
                .filter(|_| is_reached && !is_called && visit.traceless_depth < DEEPEST_TRACELESS)
            {
                let member = method.pool(probe)?.member(probe, index)?;
                let record = record.filter(|it| it.bci == bci);
                let site = Site {
                    callers: &[method],
                    opcode: instruction.opcode,
                    member: &member,
                    record,
                    is_uncounted: false,
                };
                callees.extend(self.judge.callee(&site)?.map(|callee| into(callee, None, visit.traceless_depth + 1)));
            }
        }
        Ok(callees)
    }
}
