//! Every view in every format, live and from a core, on a JVM whose names would harm a careless reader.

use super::catalogue::{commands, measures_over_time, showcase};
use crate::support::*;

/// A formula, markup, and sequences that retitle, recolour and reorder a terminal. A legal name for a class.
const HOSTILE: &str = "=1+1,\"\u{1b}]0\u{7}\u{9b}31m\r\n\u{202e}\0\u{7f}&é😀";

fn hostile_jvm(jdk: &Jdk) -> Jvm {
    let encoded: String = HOSTILE.bytes().map(|byte| format!("%{byte:02x}")).collect();
    showcase(jdk).flags("-XX:ErrorFile==1+1\u{1b}[2J").arg(encoded).start_and_settle()
}

fn every_view_answers_in_every_format(jdk: &Jdk) {
    let mut faults = Vec::new();
    hostile_jvm(jdk).live_then_core(|target| {
        for command in commands(target) {
            for format in ["json", "text", "csv"] {
                let dir = scratch_dir();
                let outcome =
                    target.rsa(&command).args(["--max-pause", "1h", "--format", format]).current_dir(&dir).run();
                if let Err(fault) = check(&outcome, &command, format, target.is_live()) {
                    faults.push(format!("{fault}: {outcome}"));
                    break;
                }
            }
        }
    });
    assert!(faults.is_empty(), "{} commands failed\n\n{}", faults.len(), faults.join("\n\n"));
}
on_key_jdks!(every_view_answers_in_every_format);

fn check(outcome: &Outcome, command: &str, format: &str, is_live: bool) -> Result<(), &'static str> {
    require(is_inert(&outcome.stdout) && is_inert(&outcome.stderr), "a control character got through")?;
    if measures_over_time(command) && !is_live {
        return require(
            outcome.code == Some(1) && ["live", "running"].iter().any(|word| outcome.stderr.contains(word)),
            "no clear refusal",
        );
    }
    require(outcome.code == Some(0) && !outcome.panicked(), "not a complete answer")?;
    match format {
        "json" => {
            let report: Value = serde_json::from_str(&outcome.stdout).map_err(|_| "not JSON")?;
            require(report["warnings"].as_array().is_some_and(Vec::is_empty), "no empty list of warnings")?;
            require(report["pause_ms"].is_number() == is_live, "pause_ms belongs in reports of live JVMs, only")
        }
        "csv" => {
            let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(outcome.stdout.as_bytes());
            let rows: Vec<_> = reader.records().collect::<Result<_, _>>().map_err(|_| "not a table")?;
            require(!rows.is_empty(), "no header")?;
            require(!rows.iter().flatten().any(is_formula), "a formula got through")
        }
        _ => require(!outcome.stdout.trim().is_empty(), "no text"),
    }
}

fn require(holds: bool, fault: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(fault) }
}

fn is_inert(output: &str) -> bool {
    !output.contains(|c: char| (c.is_control() && c != '\n' && c != '\t') || c == '\u{202e}')
}

fn is_formula(field: &str) -> bool {
    field.starts_with(['=', '+', '-', '@']) && field.parse::<f64>().is_err()
}

fn hostile_names_reach_json_unchanged(jdk: &Jdk) {
    let jvm = hostile_jvm(jdk);
    assert_eq!(jvm.json("props")["properties"][HOSTILE], HOSTILE);
    assert_eq!(jvm.json("flags")["flags"].row("name", "ErrorFile")["value"], "=1+1\u{1b}[2J");
    jvm.json("classes")["classes"].row("name", HOSTILE);
    jvm.json("histo")["classes"].row("name", HOSTILE);
    let report = jvm.json("threads");
    report["threads"].row("name", HOSTILE)["frames"].row("method", format!("{HOSTILE}::{HOSTILE}"));
}
on_each_jdk!(hostile_names_reach_json_unchanged);
