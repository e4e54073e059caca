//! How the JVM laid out its objects, which a dump does not say. An object's id is its address, so the distance to the
//! next object bounds its size, and mostly equals it. The layout that predicts the most distances is taken.

use std::fmt;

use super::survey::{ArrayType, Arrays, LARGEST_ALIGNMENT};

/// How many fields of each size a class declares itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct FieldCounts {
    /// By the logarithm of their size.
    pub primitives: [u32; 4],
    pub references: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub header: u64,
    pub reference: u64,
    pub alignment: u64,
    /// Where elements of less than 8 bytes start. The others start at the next multiple of 8.
    array_header: u64,
    /// From JDK 15 on, fields fill the holes that superclasses have left (`classfile/fieldLayoutBuilder.cpp`).
    fills_holes: bool,
}

/// Where the fields of a class and its superclasses end, and the room that is left between them.
#[derive(Clone, Copy, Default)]
pub struct Packed {
    end: u64,
    /// How many aligned holes there are of 1, 2 and 4 bytes.
    holes: [u32; 3],
}

impl Layout {
    /// That of JDK 8 with a heap of under 32 GiB, or of a 32-bit JVM.
    pub fn usual(id_size: usize) -> Self {
        let (header, array_header) = if id_size == 4 { (8, 12) } else { (12, 16) };
        Self { header, reference: 4, alignment: 8, array_header, fills_holes: false }
    }

    /// What a dump with ids of that size can have, the usual first.
    pub fn candidates(id_size: usize, alignment: u64) -> Vec<Self> {
        // The header of an object, and that of an array.
        let headers: &[(u64, u64)] = if id_size == 4 { &[(8, 12)] } else { &[(12, 16), (8, 12), (16, 24), (16, 20)] };
        let references: &[u64] = if id_size == 4 { &[4] } else { &[4, 8] };
        let mut all = Vec::new();
        for (&(header, array_header), &reference) in
            headers.iter().flat_map(|it| references.iter().map(move |r| (it, r)))
        {
            all.extend([true, false].map(|fills_holes| Self {
                header,
                reference,
                alignment,
                array_header,
                fills_holes,
            }));
        }
        all
    }

    pub fn align(self, bytes: u64) -> u64 {
        bytes.next_multiple_of(self.alignment)
    }

    pub fn empty_object(self) -> Packed {
        Packed { end: self.header, holes: [0; 3] }
    }

    /// Adds a class's own fields to those of its superclass: the largest first, and references last.
    pub fn pack(self, inherited: Packed, own: FieldCounts) -> Packed {
        let mut packed = inherited;
        if !self.fills_holes {
            packed = Packed { end: inherited.end.next_multiple_of(self.reference), holes: [0; 3] };
        }
        for (log2_size, count) in own.primitives.into_iter().enumerate().rev() {
            packed.place(log2_size, count);
        }
        packed.place(self.reference.ilog2() as usize, own.references);
        packed
    }

    pub fn instance_size(self, packed: Packed) -> u64 {
        self.align(packed.end)
    }

    /// A `java.lang.Class` ends with the static fields of its class: references first, and no hole is filled.
    pub fn mirror_size(self, base: u64, statics: FieldCounts) -> u64 {
        let add = |end: u64, (log2_size, count): (usize, u32)| match count {
            0 => end,
            _ => end.next_multiple_of(1 << log2_size) + (u64::from(count) << log2_size),
        };
        let references = base + u64::from(statics.references) * self.reference;
        self.align(statics.primitives.into_iter().enumerate().rev().fold(references, add))
    }

    #[inline]
    pub fn element_size(self, array: ArrayType) -> u64 {
        match array {
            ArrayType::References(_) => self.reference,
            ArrayType::Primitives(number) => 1 << (number & 3),
        }
    }

    #[inline]
    pub fn array_size(self, element_size: u64, length: u64) -> u64 {
        let header = if element_size == 8 { (self.array_header + 7) & !7 } else { self.array_header };
        (header + length * element_size + self.alignment - 1) & !(self.alignment - 1)
    }

    pub fn total_size(self, array: ArrayType, arrays: &Arrays) -> u64 {
        let size = self.element_size(array);
        // Header and padding depend only on the length's remainder.
        let overhead = |(remainder, count): (u64, u64)| count * (self.array_size(size, remainder) - remainder * size);
        arrays.elements * size + (0..LARGEST_ALIGNMENT as u64).zip(arrays.by_remainder).map(overhead).sum::<u64>()
    }
}

impl Packed {
    pub fn end(self) -> u64 {
        self.end
    }

    fn place(&mut self, log2_size: usize, mut count: u32) {
        while count > 0 && self.take_hole(log2_size) {
            count -= 1;
        }
        if count > 0 {
            for (smaller, holes) in self.holes.iter_mut().enumerate().take(log2_size) {
                let is_misaligned = self.end >> smaller & 1;
                *holes += is_misaligned as u32;
                self.end += is_misaligned << smaller;
            }
            self.end += u64::from(count) << log2_size;
        }
    }

    /// Takes the smallest that will do, and keeps what is left of it.
    fn take_hole(&mut self, log2_size: usize) -> bool {
        let large_enough = self.holes.get_mut(log2_size..).unwrap_or_default();
        let Some(found) = large_enough.iter().position(|count| *count > 0) else { return false };
        for (index, count) in large_enough.iter_mut().enumerate().take(found + 1) {
            *count = if index == found { *count - 1 } else { *count + 1 };
        }
        true
    }
}

/// How well a layout has predicted the gaps.
#[derive(Clone, Copy, Default)]
pub struct Score {
    exact: i64,
    impossible: i64,
}

impl Score {
    pub fn add(&mut self, predicted: u64, gap: u64) {
        self.exact += i64::from(predicted == gap);
        self.impossible += i64::from(predicted > gap);
    }

    /// Dead objects and hidden fields make a gap longer, and nothing makes one shorter.
    pub fn value(self) -> i64 {
        self.exact - 10 * self.impossible
    }

    pub fn is_convincing(self) -> bool {
        self.value() >= 10
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-byte headers, {}-byte references, {}-byte alignment", self.header, self.reference, self.alignment)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn usual(fills_holes: bool) -> Layout {
        Layout { header: 12, reference: 4, alignment: 8, array_header: 16, fills_holes }
    }

    #[test]
    fn only_newer_releases_fill_the_holes_of_a_superclass() {
        let (long, int) = ([0, 0, 0, 1], [0, 0, 1, 0]);
        let size = |layout: Layout| {
            let pack = |packed, primitives| layout.pack(packed, FieldCounts { primitives, references: 0 });
            layout.instance_size([long, int].into_iter().fold(layout.empty_object(), pack))
        };
        assert_eq!((size(usual(true)), size(usual(false))), (24, 32));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn fields_and_holes_fill_an_object(classes in prop::collection::vec((prop::array::uniform4(0..4u32), 0..4u32), 1..5)) {
            let (layout, mut bytes) = (usual(true), 12);
            let mut packed = layout.empty_object();
            for (primitives, references) in classes {
                packed = layout.pack(packed, FieldCounts { primitives, references });
                bytes += 4 * references + primitives.iter().zip(0..).map(|(count, log2)| count << log2).sum::<u32>();
            }
            let holes = packed.holes[0] + 2 * packed.holes[1] + 4 * packed.holes[2];
            prop_assert_eq!(packed.end, u64::from(bytes + holes));
        }
    }
}
