//! ZGC. JDK 21 has both designs, and there the types of the older one are named `X…`.

use crate::{Const, Field, Layout, Missing, Resolve, Size, Static, TypeDb, layout};

layout! {
    ZSingle {
        pages: ZSinglePages,
        globals: Static = "XGlobalsForVMStructs::_instance_p" | "ZGlobalsForVMStructs::_instance_p",
        stale_mask: Field = "XGlobalsForVMStructs::_XAddressWeakBadMask" | "ZGlobalsForVMStructs::_ZAddressWeakBadMask",
        offset_mask: Option<Field> =
            "XGlobalsForVMStructs::_XAddressOffsetMask" | "ZGlobalsForVMStructs::_ZAddressOffsetMask" in (17..),
        fixed_offset_mask: Const = "ZAddressOffsetMask",
        forwarding: ZSingleForwarding,
    }

    ZGenerational {
        pages: ZPages,
        heap_size: Size = "ZHeap",
        globals: Static = "ZGlobalsForVMStructs::_instance_p",
        good_mask: Field = "ZGlobalsForVMStructs::_ZPointerLoadGoodMask",
        offset_mask: Field = "ZGlobalsForVMStructs::_ZAddressOffsetMask",
        forwarding: ZForwarding,
    }

    ZPages {
        heap: Field = "ZCollectedHeap::_heap",
        table: Field = "ZHeap::_page_table" | "ZHeap::_pagetable",
        map: Field = "ZGranuleMapForPageTable::_map" | "ZAddressRangeMapForPageTable::_map",
        size: Size = "ZPage",
        kind: Field = "ZPage::_type",
        range: Field = "ZPage::_virtual",
        /// Where this is absent, a range has its end in the same place.
        range_size: Option<Field> = "ZVirtualMemory::_size" in (25..),
        top: Field = "ZPage::_top",
    }

    XPages {
        heap: Field = "XCollectedHeap::_heap",
        table: Field = "XHeap::_page_table",
        map: Field = "XGranuleMapForPageTable::_map",
        size: Size = "XPage",
        kind: Field = "XPage::_type",
        range: Field = "XPage::_virtual",
        top: Field = "XPage::_top",
    }

    /// Both designs have these fields in the same places; only the size differs.
    ZForwarding {
        size: Size = "ZForwarding",
        range: Field = "ZForwarding::_virtual",
        alignment_shift: Field = "ZForwarding::_object_alignment_shift",
        length: Field = "ZForwarding::_entries",
        /// Falls to 0 when the page has been emptied.
        users: Field = "ZForwarding::_ref_count",
    }

    StackWatermark {
        searched_from: Field = "JavaThread::_cont_entry",
        /// A colour, and below it a bit that says whether all frames have it.
        state: Field = "StackWatermark::_state",
        thread: Field = "StackWatermark::_jt",
        iterator: Field = "StackWatermark::_iterator",
        last_done: Field = "StackWatermarkFramesIterator::_caller",
    }

    ZPageForwarding {
        in_page: Field = "ZPage::_forwarding",
        entries: Field = "ZForwardingTable::_table",
        length: Field = "ZForwardingTable::_size",
    }
}

#[derive(Clone, Debug)]
pub struct ZSinglePages(pub ZPages);

impl Layout for ZSinglePages {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        let Ok(XPages { heap, table, map, size, kind, range, top }) = XPages::resolve(db) else {
            return ZPages::resolve(db).map(Self);
        };
        Ok(Self(ZPages { heap, table, map, size, kind, range, range_size: None, top }))
    }
}

/// Where the single-generation design keeps the new addresses of moved objects.
#[derive(Clone, Debug)]
pub enum ZSingleForwarding {
    InPage(ZPageForwarding),
    /// `map` is relative to the `ZHeap`.
    Table {
        map: Field,
        forwarding: ZForwarding,
    },
}

impl Layout for ZSingleForwarding {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        ZPageForwarding::resolve(db).map(Self::InPage).or_else(|_| {
            let table = Field::any_of(db, &["XHeap::_forwarding_table", "ZHeap::_forwarding_table"])?;
            let size = Size::any_of(db, &["XForwarding", "ZForwarding"])?;
            Ok(Self::Table {
                map: table.then(Field::any_of(db, &["ZGranuleMapForForwarding::_map"])?),
                forwarding: ZForwarding { size, ..ZForwarding::resolve(db)? },
            })
        })
    }
}
