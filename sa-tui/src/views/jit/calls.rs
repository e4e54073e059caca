//! `calls`: the hottest calls that were not inlined.

use std::cmp::Reverse;
use std::collections::HashMap;

use sa_core::report::{RemainingCall, RemainingCalls, SampledKind, Samples};

use super::machine_code::{ProfileArg, absorb};
use crate::views::prelude::*;

pub struct Calls;

impl View for Calls {
    const NAME: &str = "calls";
    const ABOUT: &str = "The hottest calls that optimised code has not inlined, and why";
    const TABS: &[Tab] = &[Tab { group: "Code", title: "Calls", order: 318, command: "calls" }];
    const TERMINAL_ROWS: Option<usize> = Some(30);
    type Args = ProfileArg;
    type Report = RemainingCalls;

    fn collect(cx: &mut Context, profile: &ProfileArg) -> Result<Reading<RemainingCalls>> {
        let jvm = cx.jvm()?;
        let mut reading = jvm.remaining_calls(cx.budget)?;
        let sampled = profile.apply(jvm, cx, &mut [])?;
        sampled.report.iter().for_each(|samples| rank_by_samples(&mut reading.report, samples));
        absorb(&mut reading, sampled);
        Ok(reading)
    }

    fn present(report: &Arc<RemainingCalls>, _: &ProfileArg, _: &mut Page) -> Doc {
        let row = |it: &RemainingCall| {
            let line = it.call.line.map(|line| format!(":{line}")).unwrap_or_default();
            let share = it.callee_samples.zip(report.samples).map(|(own, all)| Cell::bar(units::ratio(own, all)));
            let cells = [
                it.call.count.map(Cell::count).into(),
                Cell::method(format!("{}{line}", it.caller)),
                Cell::method(&it.call.method),
                it.call.inferred_reason.as_ref().into(),
            ];
            let key = format!("{} {} {}", it.caller, it.call.bci, it.call.method);
            Row::new(share.into_iter().chain(cells)).key(key).link(Command::new("inlining").arg(it.compile_id))
        };
        let columns = report.samples.map(|_| "in the callee").into_iter();
        let table = Table::new(columns.chain(["count", "caller", "callee", "inferred reason"])).optional(["count"]);
        let mut doc = Doc::new();
        if report.samples.is_none() {
            doc.note(Tone::Dim, "Counts stop once a caller is optimised; --profile 5s ranks by CPU time.");
            doc.relate("by CPU time", Command::new("calls --profile 5s"));
        }
        doc.with(table.rows(report.calls.iter().map(row)).when_empty("No optimised code makes a call."))
    }
}

/// A virtual call reaches methods of other classes, so a callee is known by its name alone.
fn rank_by_samples(report: &mut RemainingCalls, samples: &Samples) {
    fn bare(method: &str) -> &str {
        method.rsplit("::").next().unwrap_or(method)
    }
    let mut by_call = HashMap::<_, u64>::new();
    for stack in &samples.stacks {
        let mut frames = stack.frames.iter().rev().skip_while(|frame| frame.kind == SampledKind::Inlined);
        if let (Some(callee), Some(caller)) = (frames.next(), frames.next()) {
            *by_call.entry((&*caller.method, bare(&callee.method))).or_default() += stack.samples;
        }
    }
    for it in &mut report.calls {
        it.callee_samples = Some(by_call.get(&(&*it.caller, bare(&it.call.method))).copied().unwrap_or(0));
    }
    report.calls.sort_by_key(|it| Reverse(it.callee_samples));
    report.samples = Some(samples.samples);
}
