//! Why a JVM died (`utilities/vmError.hpp`). Its error handler ends in an abort, so the fault itself is in a signal
//! frame further up the stack.

use std::sync::Arc;

use nix::libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};

use super::describe::{Describer, Identity};
use super::other_threads;
use crate::process::arch::{Arch, Registers};
use crate::process::{FatalSignal, Selection, Tid};
use crate::report::{Crash, RegisterValue, Signal, StackFrame, Syntax, ThreadOptions};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::stack::native_frames::{self, SIGNAL_FRAME};
use crate::sources::hotspot::stack::{Activation, Sample, Stack, Trace};
use crate::{Addr, Result};

const SI_USER: i32 = 0;

/// The address of `VMError`'s record of the first thread that failed.
struct FirstError(Option<Addr>);

/// The thread that brought the JVM down. A signal from another process, as for a core on request, is no crash.
pub fn failed_thread(probe: &Probe<'_>) -> Option<Tid> {
    let names = ["_ZN7VMError16_first_error_tidE", "_ZN7VMError15first_error_tidE"];
    let find = || Ok(FirstError(names.iter().find_map(|name| probe.local_symbol(name).ok())));
    let recorded = probe.vm.constant(find).ok()?.0.and_then(|addr| Tid::try_from(probe.u64(addr).ok()?).ok());
    let recorded = recorded.filter(|tid| probe.target().task(*tid).is_some());
    recorded.or_else(|| fatal_signal(probe).map(|signal| signal.tid))
}

fn fatal_signal(probe: &Probe<'_>) -> Option<FatalSignal> {
    let is_fatal = |number| [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS].contains(&number);
    probe.target().dump()?.signal.filter(|signal| is_fatal(signal.number) && signal.code != SI_USER)
}

/// `java_thread` is the failed thread's structure, if it is a Java thread.
pub fn read(probe: &Probe<'_>, tid: Tid, java_thread: Option<Addr>, options: &ThreadOptions) -> Result<Crash> {
    let mut crash = Crash { tid, ..Crash::default() };
    (crash.message, crash.source) = message(probe).unwrap_or_default();
    if options.never_stop && probe.target().live().is_some() {
        return Ok(crash);
    }
    let (stack, trace) = match java_thread {
        Some(addr) => java_stack(probe, tid, addr, options, &mut crash.frames)?,
        None => other_threads::trace(probe, tid).inspect(|(_, trace)| crash.frames = other_threads::frames(trace))?,
    };
    native_frames::name_all(probe, vec![&mut crash.frames])?;

    // The handler may fault in its turn, so the oldest signal frame is the one.
    let handled = trace.frames.iter().rev().find_map(|frame| match &frame.activation {
        Activation::Signal(signal) => {
            let word = |index| stack.word(signal.info.words(index));
            let (number, code, fault_address) = (word(0)? as i32, word(1)? as i32, Addr(word(2)?));
            Some((FatalSignal { number, code, fault_address, tid }, Some(signal.registers)))
        }
        _ => None,
    });
    let unhandled =
        || Some((fatal_signal(probe)?, probe.target().task(tid)?.registers)).filter(|_| crash.message.is_none());
    if let Some((signal, registers)) = handled.or_else(unhandled) {
        if handled.is_none() && signal.number == SIGABRT {
            warn_if_handler_is_hidden(probe, &trace);
        }
        describe_fault(probe, signal, registers, &mut crash);
    }
    let is_handler =
        |it: &Arc<StackFrame>| &*it.method == SIGNAL_FRAME || it.method.starts_with("VMError::report_and_die");
    crash.frames.drain(..crash.frames.iter().rposition(is_handler).map_or(0, |last| last + 1));
    Ok(crash)
}

/// The way from an abort to a signal frame leads through libraries, the C library first.
fn warn_if_handler_is_hidden(probe: &Probe<'_>, trace: &Trace) {
    let foreign = trace.frames.iter().take_while(|frame| matches!(frame.activation, Activation::Foreign));
    let mut libraries = foreign.map(|frame| probe.library_at(frame.at.pc));
    let lacking = libraries.find(|it| it.as_ref().is_none_or(|it| it.unwind_tables(probe.target()).is_none()));
    if let Some(library) = lacking {
        let name = library.map_or("a library".into(), |library| library.name.clone());
        probe.warn(
            "crash",
            format_args!(
                "the SIGABRT may be that of the JVM's error handler, and not the fault: the stack cannot be unwound \
                 without {name}; give a copy of the crashed machine's root with --sysroot"
            ),
        );
    }
}

fn java_stack(
    probe: &Probe<'_>,
    tid: Tid,
    addr: Addr,
    options: &ThreadOptions,
    frames: &mut Vec<Arc<StackFrame>>,
) -> Result<(Stack<'static>, Trace)> {
    let pause = probe.pause(Selection::Only(&[tid]))?;
    probe.forget();
    let sample = Sample::of_held(probe, addr, pause.registers(tid))?;
    drop(pause);
    let (trace, identity) = (sample.trace(probe, true)?, Identity::of_platform(probe, &sample.thread)?);
    let mut describer = Describer::new(&ThreadOptions { native: true, ..options.clone() });
    let described = describer.platform(probe, identity, &sample, &trace)?;
    frames
        .extend(described.mounted.into_iter().flat_map(|mounted| mounted.thread.frames).chain(described.thread.frames));
    Ok((sample.stack, trace))
}

fn describe_fault(probe: &Probe<'_>, signal: FatalSignal, registers: Option<Registers>, crash: &mut Crash) {
    let arch = probe.target().arch();
    crash.signal = Some(Signal::new(signal.number, signal.tid).name);
    crash.signal_code = code_name(signal).map(String::from);
    // With any other code the signal was sent, and the field is the sender's.
    crash.fault_address = (signal.code > 0).then_some(signal.fault_address);
    let Some(registers) = registers else { return };
    let named = arch.named_registers(&registers).into_iter();
    crash.registers = named.map(|(name, value)| RegisterValue { name, value: Addr(value) }).collect();
    crash.pc = Some(registers.pc);
    crash.instruction = probe.array::<16>(registers.pc).ok().and_then(|code| instruction(arch, &code, registers.pc));
}

fn instruction(arch: Arch, code: &[u8], pc: Addr) -> Option<String> {
    Some(arch.decode(code, pc, &[], Syntax::Intel).ok()?.into_iter().next()?.text)
}

fn code_name(signal: FatalSignal) -> Option<&'static str> {
    let names: &[&str] = match (signal.number, signal.code) {
        (_, SI_USER) => return Some("SI_USER"),
        (_, -6) => return Some("SI_TKILL"),
        (_, 128) => return Some("SI_KERNEL"),
        (SIGSEGV, _) => &["SEGV_MAPERR", "SEGV_ACCERR"],
        (SIGBUS, _) => &["BUS_ADRALN", "BUS_ADRERR", "BUS_OBJERR"],
        (SIGILL, _) => &["ILL_ILLOPC", "ILL_ILLOPN", "ILL_ILLADR", "ILL_ILLTRP", "ILL_PRVOPC"],
        (SIGFPE, _) => &["FPE_INTDIV", "FPE_INTOVF", "FPE_FLTDIV"],
        _ => &[],
    };
    names.get(usize::try_from(signal.code).ok()? - 1).copied()
}

/// What the VM said when it gave up, and where in its source.
fn message(probe: &Probe<'_>) -> Result<(Option<String>, Option<String>)> {
    let member = |name: &str| probe.local_symbol(&format!("_ZN7VMError{}{name}E", name.len()));
    let [message, detail, file, line] = match member("_message") {
        Ok(message) => {
            [probe.pointer(message)?, member("_detail_msg")?, probe.pointer(member("_filename")?)?, member("_lineno")?]
        }
        // JDK 8 keeps them in an object.
        Err(_) => {
            let error = probe.pointer(member("first_error")?)?;
            [
                probe.pointer(error.words(1))?,
                probe.pointer(error.words(2))?,
                probe.pointer(error.words(7))?,
                error.words(8),
            ]
        }
    };
    let text = |addr: Addr| probe.c_string(addr).ok().filter(|text| !text.is_empty());
    let message =
        [message, detail].into_iter().filter_map(text).reduce(|message, detail| format!("{message}: {detail}"));
    let source = text(file).zip(probe.i32(line).ok());
    Ok((message, source.map(|(file, line)| format!("{}:{line}", file.rsplit('/').next().unwrap_or(&file)))))
}
