//! Frames and locks as thread dumps spell them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Addr;
use crate::base::text::after;
use crate::report::{FrameKind, LockedObject, StackFrame};

/// Equal lines share one frame.
#[derive(Default)]
pub struct Frames(FxHashMap<String, Arc<StackFrame>>);

impl Frames {
    /// From jstack's `a.B.c(module@1/B.java:7)`, or a stack trace's `loader/module@1/a.B.c(B.java:7)`.
    pub fn get(&mut self, text: &str) -> Option<Arc<StackFrame>> {
        if let Some(frame) = self.0.get(text) {
            return Some(frame.clone());
        }
        let frame = Arc::new(parse(text)?);
        self.0.insert(text.to_owned(), frame.clone());
        Some(frame)
    }
}

fn parse(text: &str) -> Option<StackFrame> {
    let (path, place) = text.strip_suffix(')')?.rsplit_once('(')?;
    let (class, method) = path.rsplit_once('.')?;
    // The slash of a hidden class is followed by a number.
    let is_prefix_end =
        |(at, _): &(usize, &str)| !class.get(at + 1..).is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()));
    let (prefix, class) =
        class.rmatch_indices('/').find(is_prefix_end).map_or(("", class), |(at, _)| class.split_at(at));
    let (module, place) = place.rsplit_once('/').unwrap_or((prefix, place));
    let module = module.rsplit('/').next().filter(|module| !module.is_empty());
    let (file, line) = place.rsplit_once(':').map_or((place, None), |(file, line)| (file, line.parse().ok()));
    let is_native = file == "Native Method";
    Some(StackFrame {
        method: format!("{}::{method}", class.trim_start_matches('/')).into(),
        kind: if is_native { FrameKind::Native } else { FrameKind::Unknown },
        file: (!is_native && !["Unknown Source", "Redefined", ""].contains(&file)).then(|| file.into()),
        line,
        module: module.map(Into::into),
        ..StackFrame::default()
    })
}

/// From `<0x12> (a java.lang.Class for Shop)`. A dissolved object has words in place of its address.
pub fn lock(text: &str) -> Option<LockedObject> {
    let class = after(text, "(a ")?.trim_end_matches([')', ',']);
    let (class, mirror_of) = class.split_once(" for ").map_or((class, None), |(class, it)| (class, Some(it.into())));
    Some(LockedObject { object: address(text), class: class.into(), mirror_of })
}

/// The first number that starts with `0x`.
pub fn address(text: &str) -> Option<Addr> {
    let digits = after(text, "0x")?.split(|c: char| !c.is_ascii_hexdigit()).next()?;
    Addr(u64::from_str_radix(digits, 16).ok()?).non_null()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_frame_gives_its_parts() {
        for (text, method, module, line) in [
            ("a.B.c(B.java:7)", "a.B::c", None, Some(7)),
            ("a.B.<init>(java.base@17.0.1/B.java:7)", "a.B::<init>", Some("java.base@17.0.1"), Some(7)),
            ("java.base/a.B.c(Native Method)", "a.B::c", Some("java.base"), None),
            ("app//a.B.c(B.java)", "a.B::c", None, None),
            ("app/shop@1.0/a.B$$Lambda/0x10.run(Unknown Source)", "a.B$$Lambda/0x10::run", Some("shop@1.0"), None),
            ("B$$Lambda$1/12345.run(Unknown Source)", "B$$Lambda$1/12345::run", None, None),
            ("BTest.has two words(B.kt:3)", "BTest::has two words", None, Some(3)),
        ] {
            let frame = parse(text).unwrap();
            assert_eq!((&*frame.method, frame.module.as_deref(), frame.line), (method, module, line), "{text}");
        }
    }
}
