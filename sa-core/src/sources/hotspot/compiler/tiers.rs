//! What each tier has made, and how long that took as far as the VM says (`compiler/compileBroker.hpp`).

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::Addr;
use crate::report::{CodeState, Event, TierSummary};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::code::NMethod;

pub fn summaries(probe: &Probe<'_>, nmethods: &[Rc<NMethod>], events: &[Event]) -> Vec<TierSummary> {
    let (mut tiers, logged) = (BTreeMap::new(), logged_times(events));
    for nmethod in nmethods {
        let level = nmethod.level;
        let tier = tiers.entry(level).or_insert_with(|| {
            let (compiles, seconds) = timed_by_the_vm(probe, level).unzip();
            TierSummary { level, compiles, seconds, ..TierSummary::default() }
        });
        tier.nmethods += 1;
        tier.in_use += u64::from(nmethod.state == CodeState::InUse);
        tier.bytes += nmethod.blob.size;
        if let Some(seconds) = logged.get(&nmethod.id) {
            tier.recent_compiles += 1;
            tier.recent_seconds += seconds;
        }
    }
    tiers.into_values().collect()
}

/// A tier's `CompilerStatistics`: for whole methods and then for loops, a timer in nanoseconds and a count.
fn timed_by_the_vm(probe: &Probe<'_>, level: u8) -> Option<(u64, f64)> {
    const SIZE: u64 = 72;
    const HALF: u64 = 32;
    const COUNT: u64 = 28;
    probe.is_flag_on("CITime").ok().filter(|is_on| *is_on)?;
    let table = probe.vm.libjvm.local_symbol(probe.target(), "_ZN13CompileBroker16_stats_per_levelE").ok();
    let statistics = table.filter(|(_, size)| *size == 4 * SIZE)?.0.index(level.checked_sub(1)?.into(), SIZE);
    let half = |at: Addr| Some((u64::from(probe.u32(at.plus(COUNT)).ok()?), probe.u64(at).ok()? as f64 / 1e9));
    let (standard, osr) = (half(statistics)?, half(statistics.plus(HALF))?);
    Some((standard.0 + osr.0, standard.1 + osr.1))
}

/// By compile id, the seconds from its start, logged as `57 % 3 Shop::price …`, to its end, `nmethod 57% 0x…`.
fn logged_times(events: &[Event]) -> FxHashMap<u32, f64> {
    let id_in = |text: &str| text.split(|it: char| !it.is_ascii_digit()).next()?.parse::<u32>().ok();
    let compiles = || events.iter().filter(|event| event.log.starts_with("Compilation"));
    let starts: FxHashMap<_, _> = compiles().filter_map(|event| Some((id_in(&event.text)?, event.time))).collect();
    let duration = |end: &Event| {
        let id = id_in(end.text.strip_prefix("nmethod ")?)?;
        Some((id, end.time - starts.get(&id)?)).filter(|(_, seconds)| seconds.is_finite() && *seconds >= 0.0)
    };
    compiles().filter_map(duration).collect()
}
