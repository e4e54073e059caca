//! A hot call has too many receivers to be inlined.

use super::{Evidence, MOST_OF_A_KIND, costly_line, is_of_the_jdk, percent, quoted};
use crate::report::{Finding, FindingKind, Morphism, Site, Sites};

const FEWEST_HOT_CALLS: u64 = 2000;
const HOT_SITE_PERCENT: u64 = 20;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    // The VM stops counting calls once C2 has compiled them, and from then on only samples tell.
    let sampled = costly_line::lines(evidence, FindingKind::MegamorphicSite).map(|line| {
        let place = &line.0.place;
        let sites = evidence.sites.iter().flat_map(|all| &all.sites);
        let own = sites.filter(|it| it.method == place.method && it.descriptor == place.descriptor);
        let site = own.filter(|it| i64::from(it.bci) == i64::from(place.bci));
        let seen = site.flat_map(|site| &site.receivers).map(|it| format!("{} calls on {}", it.count, it.class));
        let facts = ["it has too many receivers to be inlined".to_owned()].into_iter().chain(seen).collect();
        Finding {
            next: format!("mdo {}", quoted(&place.method)),
            ..costly_line::describe(line, "choosing the target of a call", facts)
        }
    });
    let sampled: Vec<_> = sampled.collect();
    let counted = evidence.sites.iter().flat_map(hot_ones).filter(|new| sampled.iter().all(|it| it.next != new.next));
    sampled.iter().cloned().chain(counted).collect()
}

/// Every large program has megamorphic calls. One counts only if it makes a good share of the application's calls.
fn hot_ones(sites: &Sites) -> Vec<Finding> {
    let is_own_call = |site: &&Site| site.kind.starts_with("VirtualCall") && !is_of_the_jdk(&site.method);
    let calls = || sites.sites.iter().filter(is_own_call);
    let total = calls().map(|site| site.count).fold(0, u64::saturating_add);
    let is_hot = |site: &&Site| site.count >= FEWEST_HOT_CALLS && percent(site.count, total) >= HOT_SITE_PERCENT;
    let describe = |site: &Site| {
        let receivers = site.receivers.iter().map(|it| format!("{} calls on {}", it.count, it.class));
        let share = format!("{}% of the application's profiled calls are made here", percent(site.count, total));
        let evidence = receivers.chain([format!("{} calls on other classes", site.others), share]).collect();
        let summary = format!("A hot call in {} (bci {}) has too many receivers to be inlined", site.method, site.bci);
        Finding::new(FindingKind::MegamorphicSite, summary, evidence, format!("mdo {}", quoted(&site.method)))
    };
    calls()
        .filter(|site| site.morphism == Morphism::Megamorphic)
        .filter(is_hot)
        .take(MOST_OF_A_KIND)
        .map(describe)
        .collect()
}
