//! The records of a profile (`oops/methodData.hpp`). Each is a header and some cells, and its tag says how many.

use types_db::layout::jit::{self, ReceiverEncoding};

use super::MethodData;
use crate::base::cursor::Cursor;
use crate::report::Morphism;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Klass, Method};
use crate::{Addr, Result};

/// By tag.
const KINDS: [&str; 17] = [
    "",
    "BitData",
    "CounterData",
    "JumpData",
    "ReceiverTypeData",
    "VirtualCallData",
    "RetData",
    "BranchData",
    "MultiBranchData",
    "ArgInfoData",
    "CallTypeData",
    "VirtualCallTypeData",
    "ParametersTypeData",
    "SpeculativeTrapData",
    "ArrayStoreData",
    "ArrayLoadData",
    "ACmpData",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub kind: &'static str,
    pub offset: u64,
    pub bci: u32,
    pub null_seen: bool,
    pub trap: Option<TrapState>,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrapState {
    /// `None` for several reasons.
    pub reason: Option<u32>,
    pub recompiled: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Bit,
    Handler {
        entered: bool,
    },
    Counter {
        count: u32,
        types: CallTypes,
    },
    Jump(Edge),
    Branch {
        taken: Edge,
        not_taken: u32,
    },
    Receivers {
        receivers: Receivers,
        types: CallTypes,
    },
    Ret {
        count: u32,
        targets: Vec<(u32, Edge)>,
    },
    /// The default comes first.
    Switch(Vec<Edge>),
    Modified(Vec<u32>),
    Parameters(CallTypes),
    Speculation(Method),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub count: u32,
    pub displacement: i32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Receivers {
    /// Most frequent first.
    pub rows: Vec<(Klass, u32)>,
    pub has_free_row: bool,
    /// What found no row; of a call that needs no dispatch, everything.
    pub others: u64,
    pub failed: Option<u32>,
}

/// Type cells: a class pointer with two flags in its low bits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallTypes {
    pub by_slot: Vec<(u32, u64)>,
    pub returned: Option<u64>,
}

impl Receivers {
    pub fn total(&self) -> u64 {
        self.rows.iter().map(|(_, count)| u64::from(*count)).sum::<u64>()
            + self.others
            + self.failed.map_or(0, u64::from)
    }

    pub fn morphism(&self) -> Option<Morphism> {
        Some(match self.rows.len() {
            0 => return None,
            _ if !self.has_free_row && self.others > 0 => Morphism::Megamorphic,
            1 => Morphism::Monomorphic,
            2 => Morphism::Bimorphic,
            _ => Morphism::Megamorphic,
        })
    }
}

impl Record {
    /// How often its bytecode ran.
    pub fn total(&self) -> Option<u64> {
        Some(match &self.body {
            Body::Counter { count, .. } | Body::Ret { count, .. } | Body::Jump(Edge { count, .. }) => (*count).into(),
            Body::Branch { taken, not_taken } => u64::from(taken.count) + u64::from(*not_taken),
            Body::Receivers { receivers, .. } => receivers.total(),
            Body::Switch(edges) => edges.iter().map(|edge| u64::from(edge.count)).sum(),
            _ => return None,
        })
    }
}

/// What the VM's flags decide of the records' sizes.
#[derive(Clone, Copy, Debug)]
struct Widths {
    receivers: u64,
    methods: u64,
    ret_targets: u64,
    has_jvmci_cell: bool,
    counts_failed_checks: bool,
}

impl Widths {
    fn of(probe: &Probe<'_>, layout: &jit::MethodData) -> Result<Self> {
        let width = |flag, default| Ok::<_, crate::Error>(probe.flag_number(flag)?.map_or(default, |it| it as u64));
        let counts_failed_checks = layout.receivers == ReceiverEncoding::CountsFailedChecks;
        Ok(Self {
            receivers: width("TypeProfileWidth", 2)?,
            methods: width("MethodProfileWidth", 0)?,
            ret_targets: width("BciProfileWidth", 2)?,
            has_jvmci_cell: counts_failed_checks && probe.flag("EnableJVMCI")?.is_some(),
            counts_failed_checks,
        })
    }
}

impl MethodData {
    /// Those of the bytecodes in order; then traps elsewhere, the arguments, the parameters and the handlers.
    pub fn records(&self, probe: &Probe<'_>) -> Result<Vec<Record>> {
        let layout = &*self.layout;
        let widths = *probe.shared(|| Widths::of(probe, layout))?;
        let data = self.bytes.get(layout.data.offset as usize..).unwrap_or_default();
        let mut stream = Cursor::new(data, "a method's profile", self.addr);
        let main_size = self.header(layout.data_size);
        let (mut records, mut is_past_arguments) = (Vec::new(), false);
        while !stream.rest().is_empty() {
            let offset = (data.len() - stream.rest().len()) as u64;
            let header = stream.take(layout.cells.offset.max(1) as usize)?;
            let field = |field: types_db::Field| field.read(header).unwrap_or(0) as u32;
            let (tag, flags) = (field(layout.tag), field(layout.flags));
            if tag == 0 && offset >= main_size {
                continue;
            }
            let body = match widths.body(tag, &mut stream)? {
                Body::Bit if is_past_arguments => Body::Handler { entered: flags & 2 != 0 },
                body => body,
            };
            // The records must end exactly where the header says, which also proves the widths.
            if offset < main_size && (data.len() - stream.rest().len()) as u64 > main_size {
                return Err(stream.corrupt());
            }
            is_past_arguments |= matches!(body, Body::Modified(_));
            let trap = layout.traps.map_or_else(|| trap_state(flags >> 4, 4), |traps| trap_state(field(traps), 32));
            let kind = KINDS.get(tag as usize).copied().unwrap_or_default();
            records.push(Record { kind, offset, bci: field(layout.bci), null_seen: flags & 1 != 0, trap, body });
        }
        Ok(records)
    }
}

/// The top bit says that a trap led to a recompilation, and the others hold its reason.
fn trap_state(state: u32, bits: u32) -> Option<TrapState> {
    let several = (1 << (bits - 1)) - 1;
    let reason = Some(state & several).filter(|reason| *reason != several);
    (state != 0).then_some(TrapState { reason, recompiled: state > several })
}

fn count(cells: &mut Cursor<'_>) -> Result<u32> {
    Ok(cells.u64()? as u32)
}

fn edge(cells: &mut Cursor<'_>) -> Result<Edge> {
    Ok(Edge { count: count(cells)?, displacement: count(cells)? as i32 })
}

fn call_types(cells: &mut Cursor<'_>) -> Result<CallTypes> {
    let length = count(cells)?;
    let by_slot = (0..length / 2).map(|_| Ok((count(cells)?, cells.u64()?))).collect::<Result<_>>()?;
    Ok(CallTypes { by_slot, returned: (length % 2 == 1).then(|| cells.u64()).transpose()? })
}

impl Widths {
    fn body(self, tag: u32, cells: &mut Cursor<'_>) -> Result<Body> {
        let types = |cells: &mut Cursor<'_>| if tag >= 10 { call_types(cells) } else { Ok(CallTypes::default()) };
        Ok(match tag {
            1 => Body::Bit,
            2 | 10 => Body::Counter { count: count(cells)?, types: types(cells)? },
            3 => Body::Jump(edge(cells)?),
            4 | 5 | 11 => Body::Receivers { receivers: self.receivers(cells, tag != 4)?, types: types(cells)? },
            6 => {
                let total = count(cells)?;
                let rows = (0..self.ret_targets).map(|_| Ok((count(cells)?, edge(cells)?)));
                let mut targets = rows.collect::<Result<Vec<_>>>()?;
                targets.retain(|(bci, _)| *bci != u32::MAX);
                Body::Ret { count: total, targets }
            }
            7 => Body::Branch { taken: edge(cells)?, not_taken: count(cells)? },
            8 => Body::Switch((0..count(cells)? / 2).map(|_| edge(cells)).collect::<Result<_>>()?),
            9 => Body::Modified((0..count(cells)?).map(|_| count(cells)).collect::<Result<_>>()?),
            12 => Body::Parameters(call_types(cells)?),
            13 => Body::Speculation(Method(Addr(cells.u64()?))),
            // For value objects, each adds cells of types to one of the above.
            14 => (self.body(4, cells)?, cells.take(8)?).0,
            15 => (Body::Bit, cells.take(16)?).0,
            16 => (self.body(7, cells)?, cells.take(16)?).0,
            _ => return Err(cells.corrupt()),
        })
    }

    fn receivers(self, cells: &mut Cursor<'_>, is_call: bool) -> Result<Receivers> {
        let own = count(cells)?;
        let unprofiled = if self.has_jvmci_cell { count(cells)? } else { 0 };
        let rows = (0..self.receivers).map(|_| Ok((Klass(Addr(cells.u64()?)), count(cells)?)));
        let mut rows = rows.collect::<Result<Vec<_>>>()?;
        if is_call {
            cells.take(self.methods.saturating_mul(16) as usize)?;
        }
        rows.retain(|(klass, _)| !klass.0.is_null());
        rows.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let failed = (!is_call && self.counts_failed_checks).then(|| (own as i32).min(0).unsigned_abs());
        let others = u64::from(unprofiled) + if failed.is_some() { 0 } else { u64::from(own) };
        Ok(Receivers { has_free_row: (rows.len() as u64) < self.receivers, rows, others, failed })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const WIDTHS: Widths =
        Widths { receivers: 2, methods: 0, ret_targets: 2, has_jvmci_cell: true, counts_failed_checks: true };

    fn body(tag: u32, cells: &[i64]) -> Result<(Body, usize)> {
        let bytes: Vec<u8> = cells.iter().flat_map(|cell| cell.to_le_bytes()).collect();
        let mut stream = Cursor::new(&bytes, "a profile", Addr::NULL);
        Ok((WIDTHS.body(tag, &mut stream)?, stream.rest().len()))
    }

    fn morphism(tag: u32, cells: &[i64]) -> Option<Morphism> {
        let (Body::Receivers { receivers, .. }, 0) = body(tag, cells).unwrap() else { panic!("not receivers") };
        receivers.morphism()
    }

    #[test]
    fn only_an_overflow_of_full_rows_is_megamorphic() {
        assert_eq!(morphism(5, &[9, 0, 0, 0, 0, 0]), None);
        assert_eq!(morphism(5, &[9, 0, 64, 5, 0, 0]), Some(Morphism::Monomorphic));
        assert_eq!(morphism(5, &[9, 0, 64, 5, 72, 5]), Some(Morphism::Megamorphic));
        assert_eq!(morphism(4, &[-9, 0, 64, 5, 72, 5]), Some(Morphism::Bimorphic));
    }

    #[test]
    fn a_ret_leaves_out_its_empty_rows() {
        let targets = vec![(12, Edge { count: 7, displacement: -24 })];
        assert_eq!(body(6, &[7, 12, 7, -24, -1, 0, 0]).unwrap(), (Body::Ret { count: 7, targets }, 0));
    }

    #[test]
    fn trap_states_of_both_widths() {
        assert_eq!(trap_state(0, 4), None);
        assert_eq!(trap_state(0b1110, 4), Some(TrapState { reason: Some(6), recompiled: true }));
        assert_eq!(trap_state(0x7fff_ffff, 32), Some(TrapState { reason: None, recompiled: false }));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_cells_give_a_record_or_an_error(tag in 0..19u32, cells in prop::collection::vec(-2..9i64, 0..12)) {
            if let Ok((_, left)) = body(tag, &cells) {
                prop_assert!((1..=16).contains(&tag) && left % 8 == 0);
            }
        }
    }
}
