//! The hottest regions of two compilations side by side. They are paired without their registers, and shown with them.

use std::cmp::Reverse;
use std::ops::Range;

use sa_core::report::Disassembly;

use super::diff_disasm::align;
use super::machine_code::Printer;
use crate::views::prelude::*;

const MOST_REGIONS: usize = 3;
/// Sampled instructions farther apart than this many are in different regions.
const WIDEST_GAP: usize = 20;
/// A sample's cost is often that of an instruction before it.
const CONTEXT: usize = 3;
/// A region has at least one of its method's samples in this many.
const LEAST_SHARE: u64 = 20;

/// Each with its samples, the hottest first.
fn regions(code: &Disassembly) -> Vec<(Range<usize>, u64)> {
    let mut regions = Vec::<(Range<usize>, u64)>::new();
    for (index, samples) in code.instructions.iter().enumerate().filter_map(|(index, it)| Some((index, it.samples?))) {
        match regions.last_mut().filter(|(range, _)| index < range.end + WIDEST_GAP) {
            Some((range, sum)) => (range.end, *sum) = (index + 1, *sum + samples),
            None => regions.push((index..index + 1, samples)),
        }
    }
    let total: u64 = regions.iter().map(|(_, samples)| samples).sum();
    regions.retain(|(_, samples)| samples * LEAST_SHARE >= total);
    regions.sort_by_key(|(_, samples)| Reverse(*samples));
    let widened = |range: Range<usize>| {
        let mut earlier = range.start.saturating_sub(WIDEST_GAP)..=range.start;
        let head = earlier.rfind(|index| code.instructions[*index].loop_head).unwrap_or(usize::MAX);
        head.min(range.start.saturating_sub(CONTEXT))..code.instructions.len().min(range.end + CONTEXT)
    };
    regions.into_iter().take(MOST_REGIONS).map(|(range, samples)| (widened(range), samples)).collect()
}

pub fn present(sides: [&Disassembly; 2], titles: [String; 2], doc: &mut Doc) {
    let regions = sides.map(regions);
    let count = regions[0].len().max(regions[1].len());
    for rank in 0..count {
        let ranges = [0, 1].map(|side| regions[side].get(rank).cloned().unwrap_or_default());
        let [left, right] =
            [0, 1].map(|side| units::percent(units::ratio(ranges[side].1, sides[side].samples.unwrap_or(0))));
        doc.heading(format!("Hottest region {}: {left} and {right}", rank + 1));
        let mut lines = [0, 1].map(|side| Printer::narrow(sides[side]).lines_of_each(ranges[side].0.clone()));
        let [left, right] = [0, 1].map(|side| &sides[side].instructions[ranges[side].0.clone()]);
        let mut table = SideBySide::new(&titles[0], &titles[1]);
        for pair in align(left, right) {
            let [mut left, mut right] = [(0, pair.left), (1, pair.right)]
                .map(|(side, at)| at.map(|at| std::mem::take(&mut lines[side][at])).unwrap_or_default());
            let instructions = (left.pop(), right.pop());
            let comments = left.len().max(right.len());
            let [mut left, mut right] =
                [left, right].map(|lines| lines.into_iter().chain(std::iter::repeat(Line::new(0))));
            (0..comments).for_each(|_| table.push(left.next(), right.next(), false));
            table.push(instructions.0, instructions.1, pair.differs);
        }
        doc.push(table);
    }
    if count > 0 {
        doc.heading("Whole methods");
    }
}
