//! Shares out a process's anonymous memory. Each byte goes to the first that claims it.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Addr;
use crate::process::{Amount, BLOCK, Footprint};
use crate::report::MemoryKind;

/// An address that is known to lie in memory of some kind, whose bounds are not known.
pub struct Landmark {
    pub addr: Addr,
    pub kind: MemoryKind,
    /// How far such memory can reach each way.
    pub below: u64,
    pub above: u64,
}

impl Landmark {
    /// A collector commits its tables piece by piece, in step with the heap.
    fn may_have_holes(&self) -> bool {
        self.kind == MemoryKind::Gc
    }
}

pub struct Ledger<'a> {
    footprint: &'a Footprint,
    /// The end of each gap by its start. No gap spans two mappings.
    gaps: BTreeMap<Addr, Addr>,
    pub parts: BTreeMap<MemoryKind, Amount>,
}

impl<'a> Ledger<'a> {
    pub fn new(footprint: &'a Footprint) -> Self {
        let anonymous = footprint.regions.iter().filter(|region| region.is_anonymous() && region.is_accessible);
        let gaps = anonymous.map(|region| region.range()).filter(|range| !range.is_empty());
        Self { footprint, gaps: gaps.map(|range| (range.start, range.end)).collect(), parts: BTreeMap::new() }
    }

    pub fn add(&mut self, kind: MemoryKind, amount: Amount) {
        let part = self.parts.entry(kind).or_default();
        *part = part.plus(amount);
    }

    /// Moves as much of `amount` as `from` has.
    pub fn transfer(&mut self, from: MemoryKind, to: MemoryKind, amount: Amount) {
        let part = self.parts.entry(from).or_default();
        let moved = part.with(amount, u64::min);
        *part = part.minus(moved);
        self.add(to, moved);
    }

    pub fn claim(&mut self, kind: MemoryKind, range: Range<Addr>) {
        let taken = self.take(range);
        self.add(kind, taken);
    }

    /// What of `range` nobody has taken yet.
    pub fn take(&mut self, range: Range<Addr>) -> Amount {
        let mut taken = Amount::default();
        while let Some((&start, &end)) =
            self.gaps.range(..range.end).next_back().filter(|(_, end)| **end > range.start && !range.is_empty())
        {
            self.gaps.remove(&start);
            self.gaps.extend([(start, range.start), (range.end, end)].into_iter().filter(|(start, end)| start < end));
            taken = taken.plus(self.footprint.amount(&(start.max(range.start)..end.min(range.end))));
        }
        taken
    }

    pub fn gaps(&self) -> Vec<Range<Addr>> {
        self.gaps.iter().map(|(start, end)| *start..*end).collect()
    }

    pub fn gap_at(&self, addr: Addr) -> Option<Range<Addr>> {
        self.gaps.range(..=addr).next_back().filter(|(_, end)| addr < **end).map(|(start, end)| *start..*end)
    }

    /// The kernel joins neighbouring mappings, so each landmark takes its gap only as far as the next one.
    pub fn claim_around(&mut self, mut landmarks: Vec<Landmark>) {
        let page = |landmark: &Landmark| Addr(landmark.addr.0 & !(BLOCK - 1));
        landmarks.sort_by_key(|landmark| (page(landmark), std::cmp::Reverse(landmark.kind)));
        landmarks.dedup_by_key(|landmark| page(landmark));
        let nexts = landmarks.iter().skip(1).map(page).chain([Addr(u64::MAX)]);
        for (landmark, next) in landmarks.iter().zip(nexts) {
            if let Some(gap) = self.gap_at(landmark.addr) {
                let at = page(landmark).0;
                let (start, end) = (Addr(at.saturating_sub(landmark.below)), Addr(at.saturating_add(landmark.above)));
                let reach = if landmark.may_have_holes() { self.beyond_holes(gap.end) } else { gap.end };
                self.claim(landmark.kind, start.max(gap.start)..end.min(reach).min(next));
            }
        }
    }

    /// The end of the gaps that only reserved address space parts from `end`, and from each other.
    fn beyond_holes(&self, mut end: Addr) -> Addr {
        let hole_at = |addr| self.footprint.region_at(addr).filter(|it| it.is_anonymous() && !it.is_accessible);
        while let Some(next) = hole_at(end).and_then(|hole| self.gaps.get(&hole.range().end)) {
            end = *next;
        }
        end
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_table_goes_on_beyond_its_holes_until_another_owner() {
        let region = |pages: Range<u64>, is_accessible: bool| serde_json::json!({"start": pages.start * BLOCK, "end": pages.end * BLOCK, "is_accessible": is_accessible});
        let regions: Vec<_> = (1..8).map(|at| region(at * 10..at * 10 + 10, at % 2 == 1)).collect();
        let footprint: Footprint = serde_json::from_value(serde_json::json!({"regions": regions})).unwrap();
        let mut ledger = Ledger::new(&footprint);
        ledger.claim(MemoryKind::Stacks, Addr(50 * BLOCK)..Addr(60 * BLOCK));
        ledger.claim_around(vec![Landmark { addr: Addr(10 * BLOCK), kind: MemoryKind::Gc, below: 0, above: u64::MAX }]);
        assert_eq!(ledger.parts[&MemoryKind::Gc].committed, 20 * BLOCK);
        assert_eq!(ledger.gaps(), [Addr(70 * BLOCK)..Addr(80 * BLOCK)]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_byte_is_taken_once(claims in prop::collection::vec((0..120u64, 0..120u64), 0..12)) {
            let stored = r#"{"regions": [{"start": 10, "end": 50, "is_accessible": true}, {"start": 50, "end": 60},
                {"start": 60, "end": 100, "is_accessible": true}], "resident": [[10, 30], [70, 75]]}"#;
            let footprint: Footprint = serde_json::from_str(stored).unwrap();
            let (mut ledger, mut sum) = (Ledger::new(&footprint), Amount::default());
            for (start, end) in claims.into_iter().chain([(0, 120)]) {
                sum = sum.plus(ledger.take(Addr(start)..Addr(end)));
            }
            prop_assert_eq!((sum.committed, sum.resident), (80, 25));
        }
    }
}
