//! The functions of a guest language. To the JVM, all that Truffle compiles is one method of the call target's class.

use crate::Result;
use crate::analysis::library::peek::Peek;
use crate::report::{CodeState, GuestFunction};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::code::NMethod;

const COMPILED_ROOT: &str = "CallTarget::profiledPERoot";
const DEEPEST_TREE: usize = 2000;
const LONGEST_NAME: u64 = 200;
const LONGEST_SOURCE: i64 = 1 << 22;

impl NMethod {
    /// `None` for code that is not Truffle's, and where its call target cannot be told.
    pub fn guest(&self, probe: &Probe<'_>) -> Option<GuestFunction> {
        if self.state == CodeState::Dead || !self.method.name(probe).ok()?.qualified.ends_with(COMPILED_ROOT) {
            return None;
        }
        let read = || Ok(self.call_target(probe)?.and_then(of_call_target));
        probe.if_whole(|| probe.between_collections(read)).ok()??
    }

    /// It is among the code's constants, with the targets that it calls. One that was invalidated has forgotten its code.
    fn call_target<'a>(&self, probe: &'a Probe<'_>) -> Result<Option<Peek<'a>>> {
        let mut targets = Vec::new();
        for slot in self.sections(probe)?.oop_slots() {
            let object = probe.resolve_from_stack(probe.u64(slot)?)?.map(|it| it.peek(probe));
            targets.extend(object.filter(|it| it.is_like(".OptimizedCallTarget")));
        }
        let is_ours = |it: &Peek<'_>| it.number("installedCode.address").ok() == Some(self.blob.addr.0 as i64);
        Ok(targets.iter().copied().find(is_ours).or(targets.first().copied().filter(|_| targets.len() == 1)))
    }
}

fn of_call_target(target: Peek<'_>) -> Option<GuestFunction> {
    let root = target.maybe("rootNode")?;
    // The root of a running loop wraps a node of the function.
    of_node(root.maybe("osrNode|loopNode").unwrap_or(root))
}

/// The function whose tree holds `node`. Each language has fields of its own for what Truffle asks of it by calls.
pub fn of_node(node: Peek<'_>) -> Option<GuestFunction> {
    let root = node.chain("parent", DEEPEST_TREE).pop().filter(|it| it.is_like(".nodes.RootNode"))?;
    let names = ["name", "functionData.name", "sharedMethodInfo.name", "callTarget.nameCache"];
    let name = names.into_iter().find_map(|path| text(root.maybe(path)?).filter(|name| !name.is_empty()))?;
    let section = root.maybe("sourceSection");
    let source = root.maybe("source").or_else(|| section?.maybe("source"));
    let line = root.number("co.startLine").ok().or_else(|| first_line(section?));
    Some(GuestFunction {
        // A name that Truffle made up ends with the hash of an object.
        name: name.split_once(" at ").map_or(&*name, |(start, _)| start.trim_start_matches('<')).into(),
        source: source.and_then(|it| it.maybe("key.name")?.text()),
        line: line.and_then(|line| u32::try_from(line).ok()).filter(|line| *line > 0),
    })
}

fn first_line(section: Peek<'_>) -> Option<i64> {
    section.number("startLine").ok().or_else(|| {
        let start = section.number("charIndex").ok().filter(|start| (0..LONGEST_SOURCE).contains(start))?;
        let content = section.maybe("source.key.content").filter(|it| it.is("java.lang.String"))?;
        let before = content.object.string_prefix(content.reader, start as u64).ok()?;
        Some(before.matches('\n').count() as i64 + 1)
    })
}

/// A `String`, or a `TruffleString`: a part of an array of bytes, with one, two or four for each character.
fn text(string: Peek<'_>) -> Option<String> {
    string.text().or_else(|| {
        let (data, stride) = (string.maybe("data")?, string.count("stride").ok().filter(|it| *it <= 2)?);
        let (bytes, start) = (data.object.elements(data.reader).ok()?, string.count("offset").ok()?);
        let byte = |at: u64| Some(u32::from(bytes.get(data.reader, start + at).ok()?.as_integer()? as u8));
        let character = |index: u64| {
            let code = (0..1 << stride).map(|at| Some(byte((index << stride) + at)? << (8 * at))).sum::<Option<u32>>();
            Some(char::from_u32(code?).unwrap_or(char::REPLACEMENT_CHARACTER))
        };
        (0..string.count("length").ok()?.min(LONGEST_NAME)).map(character).collect()
    })
}
