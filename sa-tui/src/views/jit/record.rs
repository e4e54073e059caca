//! One profile record in words and bars.

use sa_core::report::{ProfileSite, SeenType};

use super::links::morphism_tone;
use crate::views::prelude::*;

const BAR_WIDTH: usize = 10;

/// What fits on the line of its bytecode.
pub fn summary(site: &ProfileSite) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut add = |tone, text: String| spans.push(Span::new(tone, format!("  {text}")));
    if let Some(morphism) = site.morphism {
        add(morphism_tone(morphism), morphism.to_string());
    }
    if let Some(why) = site.uncounted {
        add(Tone::Warn, format!("({why})"));
    }
    if site.null_seen {
        add(Tone::Warn, "null seen".into());
    }
    if let Some(entered) = site.handler_entered {
        add(Tone::Dim, if entered { "handler entered" } else { "handler never entered" }.into());
    }
    if let Some(reason) = &site.trap {
        add(Tone::Bad, format!("trap: {reason}{}", if site.recompiled { ", recompiled" } else { "" }));
    }
    if let Some(root) = &site.compiled_in {
        add(Tone::Method, format!("speculated in {root}"));
    }
    spans
}

/// The ways that its executions divide, and the types seen. Each line starts with `indent` spaces.
pub fn details(site: &ProfileSite, depth: usize, indent: usize) -> Vec<Line> {
    let start = || Line::new(depth).plain(" ".repeat(indent));
    let total = site.total.unwrap_or(0);
    let part = |count: u64, tone, label: Span| {
        let share = units::ratio(count, total);
        let figures = format!("{:>13} {:>6} ", units::count(count), units::percent(share));
        start().plain(figures).spans([Span::bar(tone, share, BAR_WIDTH), " ".into(), label])
    };
    let jump = |displacement: i32| format!("  displacement {displacement}");
    let mut lines = Vec::new();
    if let (Some(taken), Some(not_taken), 1..) = (site.taken, site.not_taken, total) {
        lines.push(part(taken, Tone::Kind(0), "taken".into()).dim(site.displacement.map(jump).unwrap_or_default()));
        lines.push(part(not_taken, Tone::Kind(1), "not taken".into()));
    }
    for (receiver, kind) in site.receivers.iter().flatten().zip((0..8).cycle()) {
        let line = part(receiver.count, Tone::Kind(kind), Span::new(Tone::Class, &*receiver.class));
        lines.push(line.link(Command::new("class").arg(&receiver.class)));
    }
    if let (Some(_), Some(others @ 1..)) = (site.morphism, site.count) {
        lines.push(part(others, Tone::Bad, Span::dim("other classes")));
    }
    if let Some(failed @ 1..) = site.failed {
        lines.push(part(failed, Tone::Warn, Span::dim("failed the check")));
    }
    for case in &site.cases {
        let value = case.value.map_or("default".into(), |value| format!("case {value}"));
        let value = if site.kind == "RetData" { "return".into() } else { value };
        let target = case.target.map(|bci| format!(" to {bci}")).unwrap_or_default();
        lines.push(part(case.count, Tone::Kind(0), (value + &target).into()).dim(jump(case.displacement)));
    }
    let seen = |what: String, seen: &SeenType| {
        let class = seen.class.as_deref().unwrap_or(if seen.conflicting { "several classes" } else { "no class" });
        let line =
            start().dim(format!("{what:>20} ")).span(if seen.class.is_some() { Tone::Class } else { Tone::Dim }, class);
        line.dim(if seen.null_seen { ", null seen" } else { "" })
    };
    lines.extend(site.arguments.iter().map(|it| seen(format!("slot {}", it.slot.unwrap_or(0)), it)));
    lines.extend(site.returned.iter().map(|it| seen("returned".into(), it)));
    lines
}
