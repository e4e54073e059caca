//! An nmethod's inlining tree. Its scopes say what was inlined, its relocations what is still called, and the bytecode
//! what has left no trace.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::verdict::{Judge, Site};
use crate::report::{Call, CallFate, CallOutcome, Inlining};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::code::{DebugInfo, NMethod, RelocationKind};
use crate::sources::hotspot::mdo::{Record, uncounted};
use crate::sources::hotspot::memos;
use crate::sources::hotspot::meta::{Method, opcode};
use crate::{Addr, Result};

/// One method, at one place in the tree.
pub(super) struct Node {
    pub method: Method,
    code_size: u64,
    /// Indexes of nodes, by the bci of their call. A bimorphic call has two.
    pub inlined: BTreeMap<u32, Vec<usize>>,
    /// The bcis where a call remains.
    pub called: Vec<u32>,
}

pub(super) struct Tree(pub Vec<Node>);

impl Node {
    fn new(method: Method) -> Self {
        Self { method, code_size: 0, inlined: BTreeMap::new(), called: Vec::new() }
    }
}

impl Tree {
    pub fn read(probe: &Probe<'_>, nmethod: &NMethod) -> Result<Self> {
        let (debug, mut tree) = (DebugInfo::read(probe, nmethod)?, Self(vec![Node::new(nmethod.method)]));
        let calls = nmethod.relocations(probe)?.into_iter().filter(|it| matches!(it.kind, RelocationKind::JavaCall(_)));
        let returns: Vec<Addr> = calls.filter_map(|call| Some(debug.covering(call.addr)?.pc)).collect();
        let mut covered = nmethod.blob.code.start;
        for desc in &debug.pcs {
            let (mut node, mut bci) = (0, None);
            for scope in debug.scopes(probe, *desc)?.iter().rev() {
                node = bci.map_or(node, |bci| tree.child(node, bci, scope.method));
                bci = Some(scope.bci.max(0) as u32);
                tree.0.get_mut(node).into_iter().for_each(|node| node.code_size += desc.pc.since(covered));
            }
            covered = desc.pc;
            if let Some(node) = tree.0.get_mut(node).filter(|_| returns.binary_search(&desc.pc).is_ok()) {
                node.called.extend(bci);
            }
        }
        Ok(tree)
    }

    fn child(&mut self, parent: usize, bci: u32, method: Method) -> usize {
        let siblings = self.0.get(parent).and_then(|parent| parent.inlined.get(&bci)).into_iter().flatten();
        let known = siblings.copied().find(|index| self.0.get(*index).is_some_and(|node| node.method == method));
        known.unwrap_or_else(|| {
            let index = self.0.len();
            self.0.push(Node::new(method));
            self.0.get_mut(parent).into_iter().for_each(|parent| parent.inlined.entry(bci).or_default().push(index));
            index
        })
    }
}

pub fn read(probe: &Probe<'_>, nmethod: &NMethod) -> Result<Inlining> {
    let tree = Tree::read(probe, nmethod)?;
    let judge = Judge::new(probe, nmethod, &tree)?;
    let (mut calls, mut callers) = (Vec::new(), vec![nmethod.method]);
    let mut pending = tree.0.first().map_or(Ok(Vec::new()), |root| calls_in(probe, &judge, &tree, root, &callers))?;
    while let Some((call, inlined)) = pending.pop() {
        if let Some(node) = inlined {
            callers.truncate(call.depth as usize);
            callers.push(node.method);
            let inner = || calls_in(probe, &judge, &tree, node, &callers);
            pending.extend(probe.row("method", &call.method, inner)?.unwrap_or_default());
        }
        calls.push(call);
    }
    let bytecode_size = nmethod.method.code_range(probe)?.1;
    Ok(Inlining { nmethod: nmethod.summary(probe)?, others: Vec::new(), samples: None, bytecode_size, calls })
}

pub(super) fn records_of(probe: &Probe<'_>, method: Method) -> Result<Rc<[Record]>> {
    probe.memo(memos::ProfileRecords, method, || {
        Ok(method.data(probe)?.map_or(Ok(Vec::new()), |data| data.records(probe))?.into())
    })
}

/// Last first, each with its node if it was inlined. `callers` ends with the node's own method.
fn calls_in<'t>(
    probe: &Probe<'_>,
    judge: &Judge<'_, '_>,
    tree: &'t Tree,
    node: &Node,
    callers: &[Method],
) -> Result<Vec<(Call, Option<&'t Node>)>> {
    let method = node.method;
    let records = records_of(probe, method)?;
    let uncounted = uncounted(probe, method, &records)?;
    // A profile with no count at all does not tell which calls are made.
    let has_counts = records.iter().any(|record| record.total() > Some(0));
    let mut calls = Vec::new();
    for instruction in method.instructions(probe)?.into_iter().filter(|it| opcode::is_invoke(it.opcode)) {
        let (bci, Some(index)) = (instruction.bci, instruction.pool_index()) else { continue };
        let member = method.pool(probe)?.member(probe, index)?;
        let record = records.iter().find(|record| record.bci == bci && record.total().is_some());
        let is_uncounted = uncounted.contains_key(&bci);
        let record = record.filter(|_| has_counts && !is_uncounted);
        let site = Site { callers, opcode: instruction.opcode, member: &member, record, is_uncounted };
        let call = Call {
            depth: callers.len() as u32,
            bci,
            line: method.line_at(probe, bci)?,
            method: format!("{}::{}", member.class.as_deref().unwrap_or("invokedynamic"), member.name).into(),
            descriptor: member.descriptor.as_str().into(),
            bytecode_size: None,
            outcome: if node.called.contains(&bci) { CallOutcome::Called } else { CallOutcome::Gone },
            fate: CallFate::Called,
            samples: None,
            logged_reason: None,
            code_size: None,
            count: record.and_then(Record::total),
            morphism: site.receivers().and_then(|receivers| receivers.morphism()),
            inferred_reason: None,
        };
        let of = |callee: Method| {
            let (name, bytecode_size) = (callee.name(probe)?, Some(callee.code_range(probe)?.1));
            Ok(Call {
                method: name.qualified.clone(),
                descriptor: name.descriptor.clone(),
                bytecode_size,
                ..call.clone()
            })
        };
        let inlined = node.inlined.get(&bci);
        for child in inlined.into_iter().flatten().filter_map(|index| tree.0.get(*index)) {
            let named: Result<Call> = of(child.method);
            calls.push((
                Call {
                    outcome: CallOutcome::Inlined,
                    fate: CallFate::Inlined,
                    code_size: Some(child.code_size),
                    ..named?
                },
                Some(child),
            ));
        }
        if inlined.is_none() || call.outcome == CallOutcome::Called {
            let callee = judge.callee(&site)?.filter(|_| inlined.is_none());
            let (fate, reason) = match call.outcome {
                CallOutcome::Called if inlined.is_some() => {
                    (call.fate, "for receivers other than the inlined ones".into())
                }
                CallOutcome::Called => (call.fate, judge.why_called(&site, callee)?),
                _ => judge.why_gone(&site, callee)?,
            };
            let named = callee.map_or_else(|| Ok(call.clone()), of)?;
            calls.push((Call { fate, inferred_reason: Some(reason), ..named }, None));
        }
    }
    calls.reverse();
    Ok(calls)
}
