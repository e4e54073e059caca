//! The sizes that objects had in the heap, worked out from their fields under the layout that fits their addresses.

use rustc_hash::FxHashMap;

use super::classes::{Classes, DumpedClass};
use super::format::{Kind, Record};
use super::layout::{FieldCounts, Layout, Score};
use super::survey::{ArrayType, Gap, LARGEST_ALIGNMENT, Survey};
use crate::Addr;

/// Hidden fields take no more than this (`classfile/javaClasses.hpp`).
const INJECTED: u64 = 64;
/// Nor does the padding of `@Contended`.
const PADDED: u64 = 640;

/// The JDK's classes that are larger than their declared fields, in some release. Only their gaps tell by how much.
const ENLARGED: [(&str, u64); 19] = [
    ("java.lang.Class", INJECTED),
    ("java.lang.ClassLoader", INJECTED),
    ("java.lang.InternalError", INJECTED),
    ("java.lang.Module", INJECTED),
    ("java.lang.StackFrameInfo", INJECTED),
    ("java.lang.Thread", PADDED),
    ("java.lang.invoke.CallSite", INJECTED),
    ("java.lang.invoke.MemberName", INJECTED),
    ("java.lang.invoke.MethodHandleNatives$CallSiteContext", INJECTED),
    ("java.lang.invoke.ResolvedMethodName", INJECTED),
    ("java.lang.reflect.Field", INJECTED),
    ("java.util.concurrent.ConcurrentHashMap$CounterCell", PADDED),
    ("java.util.concurrent.Exchanger$Node", PADDED),
    ("java.util.concurrent.Exchanger$Slot", PADDED),
    ("java.util.concurrent.ForkJoinPool", PADDED),
    ("java.util.concurrent.ForkJoinPool$WorkQueue", PADDED),
    ("java.util.concurrent.SubmissionPublisher$BufferedSubscription", PADDED),
    ("java.util.concurrent.atomic.Striped64$Cell", PADDED),
    ("jdk.internal.vm.Continuation", INJECTED),
];
/// The hidden words that a class has in every release from 8 on, which count even where no gap shows them.
const HIDDEN_WORDS: [(&str, u32); 5] = [
    ("java.lang.ClassLoader", 1),
    ("java.lang.Module", 1),
    ("java.lang.invoke.MemberName", 1),
    ("java.lang.invoke.MethodHandleNatives$CallSiteContext", 2),
    ("java.lang.invoke.ResolvedMethodName", 1),
];
const STACK_CHUNK: &str = "jdk.internal.vm.StackChunk";
/// Its hidden fields beside one reference: a word, an int and two bytes.
const STACK_CHUNK_INJECTED: u64 = 14;

pub struct Sizes {
    pub layout: Layout,
    /// False if the addresses bear out no layout, so that the usual one was taken.
    pub is_inferred: bool,
    /// By class. For a mirror or a stack chunk, without what follows its fields.
    instances: Vec<u64>,
    /// The class of virtual threads' stacks, and the place of the field that counts their words.
    stack_chunk: Option<(u32, usize)>,
}

impl Sizes {
    pub fn infer(id_size: usize, classes: &Classes, survey: &Survey) -> Self {
        let alignment = (survey.address_bits | LARGEST_ALIGNMENT as u64).trailing_zeros().max(3);
        let gaps: Vec<_> = classes.all.iter().map(|class| least_gap(class, survey)).collect();
        let score = |layout: &Layout| {
            let mut score = Score::default();
            for (predicted, gap) in predict(*layout, classes, |class| class.own).into_iter().zip(&gaps) {
                gap.inspect(|gap| score.add(predicted, *gap));
            }
            for (array, arrays) in survey.arrays() {
                let size = |length| layout.array_size(layout.element_size(array), length);
                (0..).zip(arrays.least_gaps).for_each(|(length, gap)| score.add(size(length), gap));
            }
            score
        };
        let candidates = Layout::candidates(id_size, 1 << alignment);
        let scored = candidates.iter().rev().map(|layout| (*layout, score(layout)));
        let best = scored.max_by_key(|(_, score)| score.value()).filter(|(_, score)| score.is_convincing());
        let layout = best.map_or(Layout::usual(id_size), |(layout, _)| layout);
        let mut sizes = Self {
            layout,
            is_inferred: best.is_some(),
            instances: predict(layout, classes, with_hidden_fields),
            stack_chunk: None,
        };
        if sizes.is_inferred {
            sizes.correct(classes, &gaps);
        }
        sizes.find_stack_chunk(classes);
        sizes
    }

    /// Bounds each prediction by its gap, and takes the gap itself where a class is known to hide something.
    fn correct(&mut self, classes: &Classes, gaps: &[Option<u64>]) {
        let enlarged = |class| {
            classes.lineage(class).find_map(|it: &DumpedClass| ENLARGED.iter().find(|(name, _)| **name == *it.name))
        };
        let mut excesses = FxHashMap::<&str, Vec<u64>>::default();
        for ((class, size), gap) in classes.all.iter().zip(&self.instances).zip(gaps) {
            if let Some(((name, most), gap)) = gap.and_then(|gap| Some((enlarged(class)?, gap))) {
                excesses
                    .entry(name)
                    .or_default()
                    .extend(gap.checked_sub(*size).filter(|excess| *excess <= most + self.layout.alignment));
            }
        }
        excesses.values_mut().for_each(|excesses| excesses.sort_unstable());
        for ((class, size), gap) in classes.all.iter().zip(&mut self.instances).zip(gaps) {
            // A dead object may lie in a gap, so it counts only if it is near what the class's relatives show.
            let typical = enlarged(class)
                .and_then(|(name, _)| excesses.get(name).and_then(|all| all.get(all.len().saturating_sub(1) / 2)));
            let expected = *size + typical.unwrap_or(&0);
            *size = match *gap {
                Some(gap) if !class.is_recorded => gap,
                Some(gap) if typical.is_some() && gap <= expected + self.layout.alignment => gap,
                gap => expected.min(gap.unwrap_or(u64::MAX)),
            };
        }
    }

    fn find_stack_chunk(&mut self, classes: &Classes) {
        let Some((index, class)) = classes.named(STACK_CHUNK).and_then(|it| Some((it, classes.get(it)?))) else {
            return;
        };
        let words = class.fields.iter().find(|field| field.name == "size" && field.type_code() == b'I');
        self.stack_chunk = words.map(|field| (index, field.place as usize));
        let declared = self.layout.pack(self.layout.empty_object(), class.own).end();
        let size = (declared + STACK_CHUNK_INJECTED + self.layout.reference).next_multiple_of(8);
        self.instances.get_mut(index as usize).into_iter().for_each(|slot| *slot = size);
    }

    #[inline]
    pub fn of_instances(&self, class: u32) -> u64 {
        self.instances.get(class as usize).copied().unwrap_or(0)
    }

    /// The one class, beside `java.lang.Class`, whose instances differ in size.
    pub fn stack_chunk_class(&self) -> Option<u32> {
        self.stack_chunk.map(|(class, _)| class)
    }

    pub fn of_mirror(&self, classes: &Classes, mirrored: &DumpedClass) -> u64 {
        self.layout.mirror_size(self.of_instances(classes.of_mirrors), mirrored.statics)
    }

    /// `class` is that of the record's object.
    #[inline]
    pub fn of(&self, classes: &Classes, record: &Record<'_>, class: u32) -> u64 {
        let layout = self.layout;
        match (record.kind, self.stack_chunk) {
            (Kind::Instance { .. }, Some((chunk, place))) if chunk == class => {
                let field = record.body.get(record.body.len().wrapping_sub(place)..).and_then(<[u8]>::first_chunk);
                let words = u64::from(field.map_or(0, |bytes| u32::from_be_bytes(*bytes)));
                // A bitmap follows the frames, with a bit for each place that could hold a reference.
                layout.align(self.of_instances(class) + 8 * (words + (words * 8 / layout.reference).div_ceil(64)))
            }
            (Kind::Instance { .. }, _) => self.of_instances(class),
            (Kind::References { length, .. }, _) => layout.array_size(layout.reference, length.into()),
            (Kind::Primitives { element_type, length }, _) => {
                layout.array_size(layout.element_size(ArrayType::Primitives(element_type)), length.into())
            }
            (Kind::Class, _) => classes.at(record.address).map_or(0, |mirrored| self.of_mirror(classes, mirrored)),
        }
    }
}

/// The size of an instance of each class.
fn predict(layout: Layout, classes: &Classes, fields: fn(&DumpedClass) -> FieldCounts) -> Vec<u64> {
    let mut packed = vec![layout.empty_object(); classes.all.len()];
    for (index, class) in classes.from_the_top.iter().filter_map(|index| Some((*index, classes.get(*index)?))) {
        let inherited = class.superclass.and_then(|it| packed.get(it as usize).copied());
        let own = layout.pack(inherited.unwrap_or(layout.empty_object()), fields(class));
        packed.get_mut(index as usize).into_iter().for_each(|slot| *slot = own);
    }
    packed.into_iter().map(|packed| layout.instance_size(packed)).collect()
}

fn with_hidden_fields(class: &DumpedClass) -> FieldCounts {
    let mut fields = class.own;
    fields.primitives[3] += HIDDEN_WORDS.iter().find(|(name, _)| **name == *class.name).map_or(0, |(_, words)| *words);
    // Up to JDK 21 it hides the class that it keeps alive.
    fields.references += u32::from(*class.name == *"java.lang.invoke.ResolvedMethodName" && fields.references == 0);
    fields
}

/// Classes are dumped apart from other objects, so one of them may lie in the gap.
fn least_gap(class: &DumpedClass, survey: &Survey) -> Option<u64> {
    /// A class can declare fields of an eighth of this.
    const LARGEST_INSTANCE: u64 = 4 << 20;
    let Gap { bytes, after } = survey.instances.get(&class.address)?.least_gap;
    let next_class = survey.classes.get(survey.classes.partition_point(|(address, _)| *address <= after));
    let to_class = next_class.map_or(u64::MAX, |(address, _): &(Addr, _)| address.since(after));
    Some(bytes.min(to_class)).filter(|gap| *gap <= LARGEST_INSTANCE)
}
