//! `doctor`: what is wrong, with the evidence and the command to run next.

mod dashboard;
mod monitor;
mod overview;

use std::collections::BTreeSet;

use sa_core::report::{Diagnosis, Finding, FindingKind, SkippedCheck};

use crate::views::prelude::*;

pub const VIEWS: &[&dyn AnyView] = &[&Doctor, &overview::Overview];

pub struct Doctor;

impl View for Doctor {
    const NAME: &str = "doctor";
    const ABOUT: &str = "What is wrong with the JVM, most serious first";
    const TABS: &[Tab] = &[Tab { group: "Overview", title: "Doctor", order: 10, command: "doctor" }];
    type Args = ();
    type Report = Diagnosis;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<Diagnosis>> {
        Ok(cx.jvm()?.diagnose(cx.budget)?)
    }

    fn present(report: &Arc<Diagnosis>, _: &(), _: &mut Page) -> Doc {
        let mut doc = Doc::new();
        if report.findings.is_empty() {
            doc.note(Tone::Good, all_clear(report));
        }
        for finding in &report.findings {
            let evidence = finding.evidence.iter().map(|fact| Line::new(1).plain(fact));
            let next = leading_on(finding, Line::new(1).dim("next: ").plain(&finding.next));
            doc.push(Listing::tree().lines([headline(finding)].into_iter().chain(evidence).chain([next])));
        }
        let listed = |kinds: &mut dyn Iterator<Item = FindingKind>| kinds.map(word).collect::<Vec<_>>().join(", ");
        doc.note(Tone::Dim, format!("Checked: {}.", listed(&mut report.checked.iter().copied())));
        // A file may lack a dozen subjects, and one line says that.
        let gist = |it: &SkippedCheck| {
            it.reason
                .split_once(" does not tell of ")
                .map_or(it.reason.clone(), |(file, _)| format!("{file} does not tell"))
        };
        for reason in BTreeSet::from_iter(report.skipped.iter().map(gist)) {
            let mut kinds = report.skipped.iter().filter(|it| gist(it) == reason).map(|it| it.kind);
            doc.note(Tone::Dim, format!("Not checked, as {reason}: {}.", listed(&mut kinds)));
        }
        doc
    }

    fn table(report: &Arc<Diagnosis>, _: &()) -> Option<Table> {
        let row = |it: &Finding| {
            Row::new([word(it.kind), it.summary.clone(), it.evidence.join("; "), it.next.clone()].map(Cell::text))
        };
        Some(Table::new(["kind", "summary", "evidence", "next"]).rows(report.findings.iter().map(row)))
    }

    fn refresh(_: &()) -> Option<Duration> {
        Some(Duration::from_secs(5))
    }
}

fn all_clear(report: &Diagnosis) -> String {
    format!("Nothing looks wrong in {}.", units::counted(report.checked.len() as u64, "check", "checks"))
}

/// A finding in one line, which leads to its next command.
pub fn headline(finding: &Finding) -> Line {
    let tone = if finding.kind.is_grave() { Tone::Bad } else { Tone::Warn };
    leading_on(finding, Line::new(0).span(tone, word(finding.kind)).plain("  ").plain(&finding.summary))
}

fn leading_on(finding: &Finding, line: Line) -> Line {
    Command::parse(&finding.next).into_iter().flatten().fold(line, Line::link)
}

pub fn word(kind: FindingKind) -> String {
    serde_json::to_value(kind).ok().and_then(|word| word.as_str().map(str::to_owned)).unwrap_or_default()
}
