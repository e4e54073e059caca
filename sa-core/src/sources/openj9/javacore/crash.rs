//! The fault or abort that made the VM write a javacore.

use std::sync::Arc;

use super::threads::Entry;
use super::{Javacore, leading_hex};
use crate::Addr;
use crate::report::{Crash, NativeCode, RegisterValue, Signal, StackFrame};

const FATAL_EVENTS: [&str; 3] = ["\"gpf\"", "\"abort\"", "\"traceassert\""];
/// The program counter's name on x86, AArch64 and POWER.
const PROGRAM_COUNTERS: [&str; 4] = ["rip", "eip", "pc", "nip"];

impl Javacore {
    /// `current` is the thread that wrote the javacore.
    pub(super) fn crash(&self, current: Option<&Entry<'_>>) -> Option<Crash> {
        let trigger = self.trigger().filter(|trigger| FATAL_EVENTS.iter().any(|event| trigger.contains(event)))?;
        let registers = self.values("2XHREGISTER").filter_map(|line| {
            let (name, value) = line.split_once(':')?;
            // Floating-point registers go on with their value in brackets.
            let value = leading_hex(value).filter(|_| !value.contains('('))?;
            Some(RegisterValue { name: name.to_lowercase(), value: Addr(value) })
        });
        let registers: Vec<_> = registers.collect();
        let pc = registers.iter().find(|it| PROGRAM_COUNTERS.contains(&it.name.as_str())).map(|it| it.value);
        let signal = self.signal_name();
        let thread = current.map(|entry| &entry.thread);
        let java_frames = thread.into_iter().flat_map(|thread| thread.frames.iter().cloned());
        Some(Crash {
            message: signal.is_none().then(|| trigger.to_owned()),
            signal,
            fault_address: self.detail("1XHEXCPCODE", "InaccessibleAddress").and_then(leading_hex).map(Addr),
            tid: thread.and_then(|thread| thread.tid).unwrap_or_default(),
            thread: thread.map(|thread| thread.name.clone()),
            pc,
            registers,
            frames: pc.map(|pc| self.faulting_frame(pc)).into_iter().chain(java_frames).collect(),
            ..Crash::default()
        })
    }

    pub(super) fn signal(&self) -> Option<Signal> {
        let (number, name) = self.signal_number().zip(self.signal_name())?;
        Some(Signal { number, name, tid: self.entries().iter().find(|entry| entry.is_current)?.thread.tid? })
    }

    fn signal_number(&self) -> Option<i32> {
        leading_hex(self.detail("1XHEXCPCODE", "Signal_Number")?)?.try_into().ok()
    }

    fn signal_name(&self) -> Option<String> {
        let Some(number) = self.signal_number() else {
            return self.detail("1XHEXCPCODE", "ExceptionCode").map(|code| format!("exception 0x{code}"));
        };
        // Of the fatal signals, only SIGBUS has another number outside Linux.
        let is_linux = self.value("2XHOSLEVEL").is_some_and(|os| os.contains("Linux"));
        Some(if number == 10 && !is_linux { "SIGBUS".to_owned() } else { Signal::new(number, 0).name })
    }

    fn faulting_frame(&self, pc: Addr) -> Arc<StackFrame> {
        let detail = |name| self.detail("1XHEXCPMODULE", name);
        let base = detail("Module_base_address").and_then(leading_hex);
        let code = NativeCode {
            address: pc,
            library: detail("Module").and_then(|path| path.rsplit(['/', '\\']).next()).map(Into::into),
            offset: base.and_then(|base| pc.0.checked_sub(base)),
            inlined: false,
        };
        let method = detail("Symbol").or(detail("Compiled method")).unwrap_or("??");
        StackFrame { method: method.into(), code: Some(code), ..StackFrame::default() }.into()
    }

    /// From the line `name: value` with this tag.
    fn detail<'a>(&'a self, tag: &'a str, name: &str) -> Option<&'a str> {
        self.values(tag).find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
    }
}
