//! Truffle's `SpecializationStatistics`: a record for each live node, and a histogram of the nodes that were collected.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::Object;
use crate::report::{Executions, NodeStatistics, SpecializationCombination, SpecializationStatistics, TypeCombination};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Klass, descriptor};
use crate::{Addr, Error, Result};

/// Has one instance for each node class.
pub const OF_CLASS: &str = "com.oracle.truffle.api.dsl.SpecializationStatistics$NodeClassStatistics";
/// Of specializations, of their arguments, and of their combinations.
const MAX_ITEMS: usize = 1 << 16;

type Types = Vec<Arc<str>>;

/// Specializations are known by their positions.
#[derive(Default)]
struct Histogram {
    names: Vec<String>,
    all: Executions,
    specializations: BTreeMap<usize, Executions>,
    types: BTreeMap<usize, BTreeMap<Types, Executions>>,
    combinations: BTreeMap<Vec<usize>, (Executions, BTreeMap<usize, Executions>)>,
}

/// An interpreter may have several collectors of statistics: their counts are added.
pub fn read(probe: &Probe<'_>, of_classes: &[Object], only: Option<&[Klass]>) -> Result<Vec<NodeStatistics>> {
    let mut histograms = BTreeMap::<Arc<str>, Histogram>::new();
    for of_class in of_classes {
        // Not read again, which would count a part of it twice.
        match add(probe, *of_class, only, &mut histograms) {
            Err(error) if error.is_fatal() => return Err(error),
            Err(error) => probe.warn("statistics", format_args!("the statistics at {}: {error}", of_class.0)),
            Ok(()) => {}
        }
    }
    let ran = histograms.into_iter().filter(|(_, histogram)| histogram.all.instances > 0);
    let mut report: Vec<_> = ran.map(|(class, histogram)| histogram.into_report(class)).collect();
    report.sort_by_key(|node| Reverse(node.counts.executions));
    Ok(report)
}

fn add(
    probe: &Probe<'_>,
    of_class: Object,
    only: Option<&[Klass]>,
    all: &mut BTreeMap<Arc<str>, Histogram>,
) -> Result<()> {
    let collected = field(probe, of_class, "collectedHistogram")?;
    let klass = Klass::of_mirror(probe, field(probe, collected, "nodeClass")?)?;
    let Some(klass) = klass.filter(|klass| only.is_none_or(|only| only.contains(klass))) else { return Ok(()) };
    let histogram = all.entry(klass.name(probe)?).or_default();
    let names = items(probe, field(probe, collected, "specializationNames")?)?;
    histogram.names = names.into_iter().map(|(_, name)| name.string(probe)).collect::<Result<_>>()?;
    histogram.add_collected(probe, collected)?;
    for record in field(probe, field(probe, of_class, "statistics")?, "elementData")?.references(probe)? {
        probe.budget.check()?;
        record?.map_or(Ok(()), |record| histogram.add_node(probe, record))?;
    }
    Ok(())
}

impl Histogram {
    fn add_node(&mut self, probe: &Probe<'_>, record: Object) -> Result<()> {
        let mut sums = BTreeMap::<usize, i64>::new();
        for (index, first) in items(probe, field(probe, record, "specializations")?)? {
            let (mut next, mut room) = (Some(first), MAX_ITEMS);
            while let Some(combination) = next {
                room = room.checked_sub(1).ok_or(Error::corrupt("a list of type combinations", first.0))?;
                let count = combination.integer(probe, "executionCount")?;
                self.types.entry(index).or_default().entry(types(probe, combination)?).or_default().add_one(count);
                *sums.entry(index).or_default() += count;
                next = combination.reference(probe, "next")?;
            }
        }
        sums.retain(|_, sum| *sum != 0);
        if sums.is_empty() {
            return Ok(());
        }
        let (together, each) = self.combinations.entry(sums.keys().copied().collect()).or_default();
        together.add_one(sums.values().sum());
        self.all.add_one(sums.values().sum());
        for (index, sum) in sums {
            each.entry(index).or_default().add_one(sum);
            self.specializations.entry(index).or_default().add_one(sum);
        }
        Ok(())
    }

    fn add_collected(&mut self, probe: &Probe<'_>, collected: Object) -> Result<()> {
        let part = |name| field(probe, collected, name);
        let add_each = |sums: &mut BTreeMap<usize, Executions>, array| -> Result<()> {
            for (index, summary) in items(probe, array)? {
                sums.entry(index).or_default().add(Executions::read(probe, summary)?);
            }
            Ok(())
        };
        self.all.add(Executions::read(probe, part("nodeStat")?)?);
        add_each(&mut self.specializations, part("specializationStat")?)?;
        for (index, map) in items(probe, field(probe, part("typeCombinationStat")?, "elementData")?)? {
            for (combination, summary) in entries(probe, map)? {
                let sum = self.types.entry(index).or_default().entry(types(probe, combination)?).or_default();
                sum.add(Executions::read(probe, summary)?);
            }
        }
        for (set, summary) in entries(probe, part("specializationCombinationSumStat")?)? {
            self.combinations.entry(members(probe, set)?).or_default().0.add(Executions::read(probe, summary)?);
        }
        for (set, summaries) in entries(probe, part("specializationCombinationStat")?)? {
            add_each(&mut self.combinations.entry(members(probe, set)?).or_default().1, summaries)?;
        }
        Ok(())
    }

    fn into_report(mut self, class: Arc<str>) -> NodeStatistics {
        let row = |index: usize, counts, types| SpecializationStatistics {
            name: self.names.get(index).cloned().unwrap_or_default(),
            counts,
            types,
        };
        let specializations = (0..self.names.len()).map(|index| {
            let types = self.types.remove(&index).into_iter().flatten();
            let mut types: Vec<_> = types.map(|(types, counts)| TypeCombination { types, counts }).collect();
            types.sort_by_key(|it| Reverse(it.counts.executions));
            row(index, self.specializations.get(&index).copied().unwrap_or_default(), types)
        });
        let combinations = self.combinations.into_values().map(|(counts, each)| SpecializationCombination {
            counts,
            specializations: each.into_iter().map(|(index, counts)| row(index, counts, Vec::new())).collect(),
        });
        let (specializations, combinations) = (specializations.collect(), combinations.collect());
        NodeStatistics { class, counts: self.all, specializations, combinations }
    }
}

impl Executions {
    /// From an `IntSummaryStatistics`.
    fn read(probe: &Probe<'_>, summary: Object) -> Result<Self> {
        let [instances, executions, min, max] = ["count", "sum", "min", "max"].map(|name| summary.integer(probe, name));
        Ok(Self { instances: instances? as u64, executions: executions?, min: min?, max: max?, average: 0.0 })
    }

    fn add_one(&mut self, executions: i64) {
        self.add(Self { instances: 1, executions, min: executions, max: executions, average: 0.0 });
    }

    fn add(&mut self, other: Self) {
        if other.instances == 0 {
            return;
        }
        let range = if self.instances == 0 { other } else { *self };
        let (instances, executions) =
            (self.instances.saturating_add(other.instances), self.executions.saturating_add(other.executions));
        let average = executions as f64 / instances as f64;
        *self = Self { instances, executions, min: range.min.min(other.min), average, max: range.max.max(other.max) };
    }
}

fn field(probe: &Probe<'_>, object: Object, name: &'static str) -> Result<Object> {
    object.reference(probe, name)?.ok_or(Error::corrupt("a part of Truffle's statistics", object.0))
}

/// The elements of an array that are not null, with their positions.
fn items(probe: &Probe<'_>, array: Object) -> Result<Vec<(usize, Object)>> {
    let elements = array.references(probe)?.take(MAX_ITEMS).enumerate();
    elements.filter_map(|(index, element)| element.map(|it| it.map(|it| (index, it))).transpose()).collect()
}

fn entries(probe: &Probe<'_>, map: Object) -> Result<Vec<(Object, Object)>> {
    Ok(map.hash_entries(probe, MAX_ITEMS)?.into_iter().filter_map(|(key, value)| key.zip(value)).collect())
}

/// Of a `BitSet`.
fn members(probe: &Probe<'_>, set: Object) -> Result<Vec<usize>> {
    let array = field(probe, set, "words")?.elements(probe)?;
    let words = probe.pointers(array.start, array.length.min(MAX_ITEMS as u64 / 64))?;
    Ok((0..64 * words.len())
        .filter(|bit| words.get(bit / 64).is_some_and(|word| word.0 >> (bit % 64) & 1 == 1))
        .collect())
}

fn types(probe: &Probe<'_>, combination: Object) -> Result<Types> {
    let name = |(_, mirror): (usize, Object)| match Klass::of_mirror(probe, mirror)? {
        Some(klass) => klass.name(probe),
        // A primitive type has no `Klass`, but its array type has.
        None => match Addr(mirror.integer(probe, "array_klass")? as u64).non_null() {
            Some(array) => Ok(descriptor::java_type(Klass(array).name(probe)?.trim_start_matches('[')).into()),
            None => Ok("void".into()),
        },
    };
    items(probe, field(probe, combination, "types")?)?.into_iter().map(name).collect()
}
