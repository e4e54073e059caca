//! `-XX:+LogCompilation` (`compiler/compileLog.hpp`). It is XML with one element on each line, and never whole while its
//! JVM runs, so it is read by lines.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use super::statistics::Statistics;
use super::{Compilation, names};
use crate::base::text::{self, after};
use crate::report::{CallFate, Inlining};
use crate::{Budget, Error, Result};

/// No compiler inlines deeper.
const DEEPEST: usize = 1024;

fn element(line: &str) -> &str {
    line.strip_prefix('<').and_then(|rest| rest.split([' ', '>']).next()).unwrap_or_default()
}

fn attribute(line: &str, name: &str) -> Option<String> {
    let value = after(line, &format!(" {name}='"))?.split('\'').next()?;
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&apos;", "'"), ("&quot;", "\""), ("&amp;", "&")];
    Some(entities.iter().fold(value.to_owned(), |text, (entity, plain)| text.replace(entity, plain)))
}

fn number(line: &str, name: &str) -> Option<u32> {
    attribute(line, name)?.parse().ok()
}

/// Counts compilations. Installed code is logged in the order of time, and failures later, with their thread's tasks.
#[derive(Default)]
pub struct Parser {
    pub has_header: bool,
    pub records: u64,
    task: String,
    failure: Option<String>,
}

impl Parser {
    /// Whether the line belongs to such a log.
    pub fn line(&mut self, line: &str, tally: &mut Statistics) -> bool {
        self.has_header |= line.starts_with("<hotspot_log ");
        match element(line) {
            _ if !self.has_header => return line.starts_with("<?xml"),
            "nmethod" => self.count(line, None, tally),
            "make_not_entrant" => tally.made_not_entrant += u64::from(!line.contains("zombie='1'")),
            "task" => (self.task, self.failure) = (line.to_owned(), None),
            "failure" => self.failure = attribute(line, "reason"),
            "task_done" if number(line, "success") == Some(0) => {
                let (task, failure) = (std::mem::take(&mut self.task), self.failure.take());
                self.count(&task, Some(failure.as_deref().unwrap_or("no reason given")), tally);
            }
            _ => {}
        }
        true
    }

    fn count(&mut self, line: &str, failure: Option<&str>, tally: &mut Statistics) {
        let Some(method) = attribute(line, "method") else { return };
        let method = method.replace('/', ".").split(' ').take(2).collect::<Vec<_>>().join("::");
        let ms = attribute(line, "stamp")
            .and_then(|it| it.replace(',', ".").parse::<f64>().ok())
            .map(|it| (it * 1e3) as u64);
        ms.filter(|_| failure.is_none()).into_iter().for_each(|ms| tally.set_clock(ms));
        let kind = attribute(line, "compile_kind").unwrap_or_default();
        // The highest tier is not written.
        let tier = names::TIERS.get(number(line, "level").unwrap_or(4) as usize).filter(|_| kind != "c2n");
        let (level, at) = (tier.copied().unwrap_or(names::NATIVE), super::Place { ms, ..tally.now });
        tally.compilation(Compilation {
            method: &method,
            level,
            is_osr: kind == "osr",
            failure,
            at,
            ..Compilation::default()
        });
        self.records += 1;
    }
}

/// What the compiler decided, by the bcis that lead to a call and by whether the call remains.
#[derive(Default)]
struct Decisions {
    path: Vec<u32>,
    is_late: bool,
    reasons: BTreeMap<(Vec<u32>, bool), (CallFate, String)>,
}

impl Decisions {
    fn line(&mut self, line: &str) -> Option<()> {
        let (fate, reason) = match element(line) {
            "inline_success" => (CallFate::Inlined, attribute(line, "reason")?),
            "inline_fail" => (CallFate::Called, attribute(line, "reason")?),
            "intrinsic" => (CallFate::Intrinsic, attribute(line, "id")?),
            "virtual_call" if !self.reasons.contains_key(&(self.path.clone(), true)) => {
                (CallFate::Called, "virtual call".to_owned())
            }
            other => {
                match other {
                    "parse" if self.path.len() < DEEPEST => self.path.push(0),
                    "/parse" => drop(self.path.pop()),
                    "bc" => *self.path.last_mut()? = number(line, "bci")?,
                    // A call that was put off is followed by its callers, innermost first.
                    "late_inline" => self.path.clear(),
                    "jvms" if self.is_late && self.path.len() < DEEPEST => self.path.insert(0, number(line, "bci")?),
                    _ => {}
                }
                self.is_late = other == "late_inline" || self.is_late && other != "/late_inline";
                return None;
            }
        };
        self.reasons.insert((self.path.clone(), fate == CallFate::Called), (fate, reason)).map(drop)
    }
}

/// Gives each call the reason that the log of the same JVM has for it.
pub fn add_reasons(inlining: &mut Inlining, log: &Path, budget: &Budget) -> Result<()> {
    let (code, mut decisions) = (&inlining.nmethod, None::<Decisions>);
    let is_ours = |line: &str| {
        let name = code.method.as_deref().and_then(|it| it.rsplit("::").next());
        number(line, "compile_id") == Some(code.compile_id)
            && attribute(line, "method").is_some_and(|it| it.split(' ').nth(1) == name)
    };
    text::for_each_line(log, budget, |_, line| {
        match (element(line), &mut decisions) {
            ("/task", Some(_)) => return ControlFlow::Break(()),
            (_, Some(decisions)) => drop(decisions.line(line)),
            ("task", None) if is_ours(line) => decisions = Some(Decisions::default()),
            _ => {}
        }
        ControlFlow::Continue(())
    })?;
    let decisions = decisions.ok_or_else(|| {
        Error::NoMatch(format!(
            "{} has no task {}; until the JVM ends, its compilers write to /tmp/hs_c*_pid*.log",
            log.display(),
            code.compile_id
        ))
    })?;
    let mut path = Vec::new();
    for call in &mut inlining.calls {
        path.truncate(call.depth.saturating_sub(1) as usize);
        path.push(call.bci);
        if let Some((fate, reason)) = decisions.reasons.get(&(path.clone(), call.fate == CallFate::Called)) {
            (call.fate, call.logged_reason) = (*fate, Some(reason.clone()));
        }
    }
    Ok(())
}
