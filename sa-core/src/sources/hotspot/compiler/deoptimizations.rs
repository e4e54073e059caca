//! Where compiled code has trapped, and how often (`runtime/deoptimization.hpp`).
//!
//! A profile counts traps by reason and only marks the bytecodes where any happened. The event log has the bytecode of
//! each trap, but only of the latest. Each count is the most that the two prove.

use std::collections::BTreeMap;

use crate::Result;
use crate::report::{Deoptimization, Event, TrapCount, TrapSite};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::mdo::{MethodData, Traps};

const SATURATED: u64 = 255;

pub fn in_profile(probe: &Probe<'_>, data: &MethodData) -> Result<Vec<Deoptimization>> {
    let counts = data.trap_counts(probe)?;
    if counts.is_empty() {
        return Ok(Vec::new());
    }
    let (name, traps, records) = (data.method.name(probe)?, Traps::of(probe)?, data.records(probe)?);
    let marks: Vec<_> = records.iter().filter_map(|it| Some((it.bci, traps.unfold(it.trap?, &counts)))).collect();
    let saturated = counts.iter().filter(|it| it.count == SATURATED).count();
    let rows = counts.iter().map(|TrapCount { reason, count }| {
        // What overflowed can be told to a reason only if no other has.
        let count = count + if *count == SATURATED && saturated == 1 { data.overflow_traps() } else { 0 };
        Deoptimization {
            method: name.qualified.clone(),
            descriptor: name.descriptor.clone(),
            reason: reason.clone(),
            sites: sites(&marks, reason, count),
            count,
            recent: 0,
        }
    });
    Ok(rows.collect())
}

/// Each mark is a bci, and the reasons that it may stand for.
fn sites(marks: &[(u32, Vec<String>)], reason: &str, count: u64) -> Vec<TrapSite> {
    let mut counts = BTreeMap::<u32, u64>::new();
    for (bci, reasons) in marks.iter().filter(|(_, reasons)| reasons.iter().any(|it| it == reason || it == "many")) {
        let proven = counts.entry(*bci).or_default();
        *proven = (*proven).max((*reasons == [reason]).into());
    }
    let is_alone = counts.len() == 1;
    let site = |(bci, proven)| TrapSite { bci, count: if is_alone && proven > 0 { count } else { proven } };
    counts.into_iter().map(site).collect()
}

pub fn add_logged(events: &[Event], all: &mut Vec<Deoptimization>) {
    let mut logged = BTreeMap::<_, u64>::new();
    for trap in events.iter().filter_map(|event| LoggedTrap::parse(&event.text)) {
        *logged.entry(trap).or_default() += 1;
    }
    logged.into_iter().for_each(|(trap, times)| trap.add_to(all, times));
}

/// `Uncommon trap: reason=unstable_if action=reinterpret pc=0x1 method=a.Shop.price(I)J @ 12 c2`
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct LoggedTrap<'a> {
    reason: &'a str,
    method: String,
    descriptor: &'a str,
    bci: u32,
}

impl<'a> LoggedTrap<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (reason, rest) = text.strip_prefix("Uncommon trap: reason=")?.split_once(' ')?;
        let (method, rest) = rest.split_once("method=")?.1.split_once(" @ ")?;
        let (qualified, descriptor) = method.split_at_checked(method.find('(')?)?;
        let (class, name) = qualified.rsplit_once('.')?;
        // Builds with JVMCI add its name for the same number, as in `bimorphic_or_optimized_type_check`.
        let reason = reason.split("_or_").next()?;
        Some(Self {
            reason,
            method: format!("{class}::{name}"),
            descriptor,
            bci: rest.split(' ').next()?.parse().ok()?,
        })
    }

    fn add_to(self, all: &mut Vec<Deoptimization>, times: u64) {
        let is_same = |it: &Deoptimization| {
            *it.method == *self.method && *it.descriptor == *self.descriptor && it.reason == self.reason
        };
        if !all.iter().any(is_same) {
            let (method, descriptor, reason) =
                (self.method.as_str().into(), self.descriptor.into(), self.reason.into());
            all.push(Deoptimization { method, descriptor, reason, sites: vec![], count: 0, recent: 0 });
        }
        let Some(row) = all.iter_mut().find(|it| is_same(it)) else { return };
        match row.sites.iter_mut().find(|site| site.bci == self.bci) {
            Some(site) => site.count = site.count.max(times),
            None => row.sites.push(TrapSite { bci: self.bci, count: times }),
        }
        row.sites.sort_by_key(|site| (std::cmp::Reverse(site.count), site.bci));
        row.recent += times;
        row.count = row.count.max(row.sites.iter().map(|site| site.count).sum());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logged_trap_is_named_as_the_profile_names_it() {
        let text =
            "Uncommon trap: reason=bimorphic_or_optimized_type_check action=none pc=0x1 method=a.B.c(La/B;)V @ 12";
        let expected = LoggedTrap { reason: "bimorphic", method: "a.B::c".into(), descriptor: "(La/B;)V", bci: 12 };
        assert_eq!(LoggedTrap::parse(text), Some(expected));
        assert_eq!(LoggedTrap::parse("Uncommon trap: trap_request=0xffffff45 fr.pc=0x1"), None);
    }

    #[test]
    fn a_site_gets_only_the_traps_that_must_be_its_own() {
        let counts = |marks: &[(u32, &str)]| {
            let marks: Vec<_> = marks.iter().map(|(bci, it)| (*bci, it.split(' ').map(Into::into).collect())).collect();
            sites(&marks, "null_check", 9).iter().map(|site| (site.bci, site.count)).collect::<Vec<_>>()
        };
        assert_eq!(counts(&[(3, "null_check"), (8, "range_check")]), [(3, 9)]);
        assert_eq!(counts(&[(3, "null_check"), (8, "null_check")]), [(3, 1), (8, 1)]);
        assert_eq!(counts(&[(3, "null_check"), (8, "null_check div0_check")]), [(3, 1), (8, 0)]);
        assert_eq!(counts(&[(3, "many")]), [(3, 0)]);
    }
}
