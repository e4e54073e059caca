//! The TUI's list of threads: a pool is one row, and those that matter come first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use sa_core::report::{JavaThread, ThreadDump, ThreadState};

use super::activity::{java_row, other_row, table, whereabouts};
use crate::views::prelude::*;

const BUSY_FROM: f64 = 0.01;
/// The threads that the JDK itself starts, and that have Java frames.
const OF_THE_JDK: [&str; 5] =
    ["Reference Handler", "Finalizer", "Common-Cleaner", "DestroyJavaVM", "VirtualThread-unblocker"];

/// In the order in which they are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Stuck,
    Busy,
    Waiting,
    Idle,
    OfTheVm,
}

struct Member<'a> {
    name: &'a str,
    java: Option<&'a JavaThread>,
    standing: Standing,
    cpu_share: Option<f64>,
    cpu_ms: Option<f64>,
    row: Row,
}

fn standing(thread: &JavaThread) -> Standing {
    let has_java_code = !thread.frames.is_empty() || thread.cut.is_some();
    match () {
        () if thread.state == ThreadState::Blocked || thread.waits_for.is_some() && !thread.idle => Standing::Stuck,
        () if !has_java_code || OF_THE_JDK.contains(&&*thread.name) => Standing::OfTheVm,
        () if thread.cpu_share >= Some(BUSY_FROM) => Standing::Busy,
        () if thread.idle => Standing::Idle,
        () => Standing::Waiting,
    }
}

/// With `folds`, threads whose names differ only in their last number share a row, which leads to them.
pub fn list(dump: &ThreadDump, folds: bool) -> Table {
    let java = dump.threads.iter().map(|it| {
        let (cpu_share, cpu_ms) = (it.cpu_share, it.cpu_ms);
        Member { name: &it.name, java: Some(it), standing: standing(it), cpu_share, cpu_ms, row: java_row(it) }
    });
    let others = dump.other_threads.iter().map(|it| {
        let (name, cpu_share, cpu_ms) = (it.name.as_deref().unwrap_or_default(), it.cpu_share, it.cpu_ms);
        Member { name, java: None, standing: Standing::OfTheVm, cpu_share, cpu_ms, row: other_row(it) }
    });
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (index, member) in java.chain(others).enumerate() {
        let stem = member.name.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_numbered = folds && !stem.is_empty() && stem != member.name;
        families.entry(if is_numbered { (0, stem) } else { (index + 1, "") }).or_default().push(member);
    }
    let mut families: Vec<_> = families.into_iter().collect();
    // Rounding keeps idle threads from changing places at every refresh.
    families.sort_by_key(|(_, members)| {
        let share = sum(members, |it| it.cpu_share).unwrap_or(0.0);
        (members.iter().map(|it| it.standing).min(), Reverse((share * 100.0) as u64), members[0].java.map(|it| it.id))
    });
    let row = |((_, stem), members): &((usize, &str), Vec<Member<'_>>)| match members.as_slice() {
        [only] => only.row.clone(),
        several => family_row(stem, several),
    };
    table().rows(families.iter().map(row))
}

fn sum(members: &[Member<'_>], of: fn(&Member<'_>) -> Option<f64>) -> Option<f64> {
    members.iter().filter_map(of).reduce(|a, b| a + b)
}

fn family_row(stem: &str, members: &[Member<'_>]) -> Row {
    let mut states = BTreeMap::<_, usize>::new();
    for thread in members.iter().filter_map(|it| it.java) {
        let state = match thread.state {
            _ if thread.idle => (3, "idle"),
            ThreadState::Blocked => (0, "blocked"),
            ThreadState::Runnable => (1, "run"),
            _ => (2, "wait"),
        };
        *states.entry(state).or_default() += 1;
    }
    let states: Vec<_> = states.iter().map(|((_, state), count)| format!("{count} {state}")).collect();
    let worst = members.iter().map(|it| it.standing).min();
    let tone = match worst {
        Some(Standing::Stuck) => Tone::Bad,
        Some(Standing::Busy) => Tone::Good,
        Some(Standing::Waiting) => Tone::Plain,
        _ => Tone::Dim,
    };
    let mut places = BTreeMap::<_, (usize, Cell)>::new();
    for place in members.iter().filter(|it| Some(it.standing) == worst).filter_map(|it| it.java).map(whereabouts) {
        places.entry(place.value.raw()).or_insert((0, place)).0 += 1;
    }
    let commonest = places.into_values().max_by_key(|(count, place)| (place.tone != Tone::Dim, *count));
    let name = Cell::thread(format!("{stem}* ({})", members.len()));
    let cells = [
        if members[0].java.is_some() { name } else { name.tone(Tone::Dim) },
        Cell::empty(),
        Cell::empty(),
        Cell::text(if states.is_empty() { "not Java".to_owned() } else { states.join(" ") }).tone(tone),
        sum(members, |it| it.cpu_share)
            .map(|share| Cell::share(share).tone(if share < BUSY_FROM { Tone::Dim } else { Tone::Strong }))
            .into(),
        sum(members, |it| it.cpu_ms).map(|ms| Cell::seconds(ms / 1e3)).into(),
        commonest.map(|(_, place)| place).into(),
        sum(members, |it| it.java?.allocation_rate)
            .filter(|rate| *rate > 0.0)
            .map(|rate| Cell::bytes(rate as u64))
            .into(),
    ];
    let of = |view| Command::new(view).arg(format!("{stem}*"));
    let mut row = Row::new(cells);
    row.unshown = members.iter().flat_map(|it| [it.name, " "]).collect();
    row.key(stem).link_as("its threads", of("threads --cpu")).link_as("their stacks", of("threads --group"))
}
