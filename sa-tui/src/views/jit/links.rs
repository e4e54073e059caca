//! The pages about one method, and the words and tones that they share.

use sa_core::report::{CodeKind, CodeScope, CompiledMethod, Morphism};

use crate::doc::Link;
use crate::views::prelude::*;

const PAGES: [(&str, &str); 4] =
    [("method", "bytecode"), ("mdo", "profile"), ("nmethods", "compiled code"), ("annotate", "line by line")];

/// One overload, as a METHOD argument.
pub fn exact(method: &str, descriptor: &str) -> String {
    format!("{method}{descriptor}")
}

/// Links to every page about a method, with that of the view `first` in front.
pub fn to_method(first: &str, method: &str, descriptor: &str, bci: Option<u32>) -> Vec<Link> {
    let mut pages = PAGES;
    pages.sort_by_key(|(view, _)| *view != first);
    let link = |(view, label): (&str, &str)| {
        let command = Command::new(view).arg(exact(method, descriptor));
        Link::new(label, bci.filter(|_| view != "nmethods").into_iter().fold(command, |it, bci| it.option("bci", bci)))
    };
    let class = method.rsplit_once("::").map(|(class, _)| Link::new("class", Command::new("class").arg(class)));
    pages.into_iter().map(link).chain(class).collect()
}

/// The same pages as neighbours of the view `own`.
pub fn relate_method(doc: &mut Doc, own: &str, method: &str, descriptor: &str) {
    doc.related.extend(to_method(own, method, descriptor, None).into_iter().filter(|link| link.command.view() != own));
}

pub fn method_row(cells: impl IntoIterator<Item = Cell>, first: &str, method: &str, descriptor: &str) -> Row {
    let mut row = Row::new(cells).key(exact(method, descriptor));
    row.links = to_method(first, method, descriptor, None);
    row
}

pub fn to_code(code: &CompiledMethod) -> Vec<Link> {
    let Some((method, descriptor)) = code.method.as_ref().zip(code.descriptor.as_ref()) else { return Vec::new() };
    let by_id = |label, view| Link::new(label, Command::new(view).arg(code.compile_id));
    let own = [by_id("machine code", "disasm"), by_id("inlining", "inlining")];
    own.into_iter().chain(to_method("method", method, descriptor, None)).collect()
}

pub fn tier(level: u8) -> Cell {
    Cell::id(level).tone(match level {
        0 => kind_tone(CodeKind::Native),
        1 => kind_tone(CodeKind::Simple),
        2 | 3 => kind_tone(CodeKind::Profiling),
        _ => kind_tone(CodeKind::Optimised),
    })
}

pub fn kind_tone(kind: CodeKind) -> Tone {
    match kind {
        CodeKind::Optimised => Tone::Good,
        CodeKind::Profiling => Tone::Kind(0),
        CodeKind::Simple => Tone::Kind(2),
        CodeKind::Native => Tone::Kind(3),
        CodeKind::Retired => Tone::Warn,
        CodeKind::Interpreter => Tone::Kind(4),
        CodeKind::Adapter => Tone::Kind(5),
        _ => Tone::Kind(6),
    }
}

pub fn morphism_tone(morphism: Morphism) -> Tone {
    match morphism {
        Morphism::Monomorphic => Tone::Good,
        Morphism::Bimorphic => Tone::Warn,
        _ => Tone::Bad,
    }
}

/// `java.util.List::size` is `List::size`.
pub fn without_package(name: &str) -> &str {
    name.rsplit_once('.').filter(|_| !name.starts_with('[')).map_or(name, |(_, simple)| simple)
}

/// An instruction in few columns: `invokeinterface java.util.List::size()I` is `invokeinterface List::size`.
pub fn brief_bytecode(text: &str) -> String {
    match text.split_once(' ') {
        Some((mnemonic, callee)) if mnemonic.starts_with("invoke") => {
            format!("{mnemonic} {}", without_package(callee.split_once('(').map_or(callee, |(name, _)| name)))
        }
        Some((mnemonic @ ("checkcast" | "instanceof" | "new"), class)) => {
            format!("{mnemonic} {}", without_package(class))
        }
        _ => text.to_owned(),
    }
}

/// `Cart::add:12 < Shop::buy:40`
pub fn call_chain(callers: &[CodeScope]) -> String {
    let place = |it: &CodeScope| format!("{}{}", it.method, it.line.map(|line| format!(":{line}")).unwrap_or_default());
    callers.iter().map(place).collect::<Vec<_>>().join(" < ")
}
