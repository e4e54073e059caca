//! The stack lines of a javacore.

use super::leading_hex;
use crate::Addr;
use crate::base::text::{after, class_name, leading_number};
use crate::process::native::symbols::demangle;
use crate::report::{FrameKind, LockedObject, NativeCode, StackFrame};

/// From `at a/B.c(B.java:7(Compiled Code))`, `(Native Method)` or `(Bytecode PC:12)`.
pub fn java(text: &str) -> StackFrame {
    let text = text.strip_prefix("at").unwrap_or(text).trim_start();
    let (path, place) = text.split_once('(').unwrap_or((text, ""));
    let is_compiled = place.contains("(Compiled Code)");
    let place = place.split("(Compiled Code)").next().unwrap_or_default().trim_end_matches(')');
    let (file, number) = place.rsplit_once(':').map_or((place, None), |(file, it)| (file, it.parse().ok()));
    let has_source = !["Native Method", "Bytecode PC", "Missing Method", "No Source", ""].contains(&file);
    let method = path.rsplit_once('.').filter(|(class, _)| !class.is_empty());
    StackFrame {
        method: method.map_or("??".to_owned(), |(class, name)| format!("{}::{name}", class_name(class))).into(),
        kind: match file {
            "Native Method" => FrameKind::Native,
            _ if is_compiled => FrameKind::Compiled,
            _ => FrameKind::Interpreted,
        },
        file: has_source.then(|| file.into()),
        line: number.filter(|_| has_source),
        bci: number.filter(|_| file == "Bytecode PC"),
        ..StackFrame::default()
    }
}

/// From `symbol+0x12 (file.c:305, 0x7F00 [library+0x25312])`, of which only the address is always there.
pub fn native(text: &str) -> Option<StackFrame> {
    let (symbol, place) = text.rsplit_once('(')?;
    let (source, place) = place.split_once(", ").unwrap_or(("", place));
    let (file, line) = source.rsplit_once(':').unzip();
    let (library, offset) = after(place, "[").and_then(|module| module.rsplit_once('+')).unzip();
    let library = library.filter(|library| *library != "<unknown>");
    let symbol = symbol.rsplit_once("+0x").map_or(symbol, |(name, _)| name).trim();
    Some(StackFrame {
        method: if symbol.is_empty() { "??".into() } else { demangle(symbol).into() },
        file: file.map(Into::into),
        line: line.and_then(leading_number).and_then(|line| line.try_into().ok()),
        code: Some(NativeCode {
            address: Addr(leading_hex(place)?),
            library: library.map(Into::into),
            offset: library.and(offset).and_then(leading_hex),
            inlined: false,
        }),
        ..StackFrame::default()
    })
}

/// From text that starts with `a/B@0x1234`.
pub fn object(text: &str) -> Option<LockedObject> {
    let (class, address) = text.split_whitespace().next()?.split_once('@')?;
    let object = leading_hex(address.split('/').next()?).map(Addr);
    Some(LockedObject { object, class: class_name(class).into(), mirror_of: None })
}
