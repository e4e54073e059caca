//! `types --check`: what rsa can read of this JVM.

use sa_core::report::{Inference, SubsystemCheck, TypeCheck};

use crate::views::prelude::*;

pub fn present(check: &TypeCheck, has_debug_info: bool) -> Doc {
    let mut doc = Doc::new();
    doc.push(Table::new(["subsystem", "state", "views lost", "why"]).rows(check.subsystems.iter().map(subsystem)));
    let is_confirmed = |inference: &&Inference| inference.actual == Some(inference.inferred);
    let (all, confirmed) = (check.inferences.len(), check.inferences.iter().filter(is_confirmed).count());
    let inferred = match has_debug_info {
        true => format!("{all} facts, of which debug information confirms {confirmed}"),
        false => format!("{all} facts; there is no debug information to compare them with"),
    };
    let untested = check.untested.as_ref().map(|untested| Cell::text(untested).tone(Tone::Warn));
    doc.push(Fields::new().field("inferred", inferred).field("release", untested));
    if has_debug_info && confirmed < all {
        let row =
            |it: &Inference| Row::new([Cell::text(&it.name), Cell::id(it.inferred), it.actual.map(Cell::id).into()]);
        let rows = check.inferences.iter().filter(|it| !is_confirmed(it)).map(row);
        doc.heading("Not confirmed").push(Table::new(["fact", "inferred", "in debug information"]).rows(rows));
    }
    doc
}

fn subsystem(check: &SubsystemCheck) -> Row {
    let state = if check.ok { Cell::text("ok").tone(Tone::Good) } else { Cell::text("failed").tone(Tone::Bad) };
    Row::new([Cell::text(check.name), state, Cell::text(check.lost_views.join(" ")), check.problem.as_ref().into()])
}
