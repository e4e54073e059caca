//! The stubs that megamorphic calls go through (`code/vtableStubs.hpp`). A blob holds many, each after a header that no
//! table describes.

use super::Span;
use super::names::Routine;
use crate::sources::hotspot::Probe;
use crate::{Addr, Result};

const HEADER: u64 = 16;
const LONGEST_STUB: u64 = 512;
/// The jump to the method, and an interface stub's jump to its slow path.
const TAIL: u64 = 8;

/// The stub that holds `pc`, in the code of a blob of them.
pub fn stub_at(probe: &Probe<'_>, blob: Span, pc: Addr) -> Result<Option<Routine>> {
    let cache = probe.code_cache()?;
    let places = (0..LONGEST_STUB / 8).map(|back| Addr(pc.0 & !7).words(-2 - back as i64));
    for header in places.take_while(|header| blob.contains(*header)) {
        let (next, start) = (probe.pointer(header)?, header.plus(HEADER));
        let field = |index: u64| probe.u16(header.plus(8).index(index, 2)).map(u64::from);
        // The second and third are the offsets of the jump and of the first load from the receiver.
        let (slot, jump, load, kind) = (field(0)?, field(1)?, field(2)?, field(3)? & 0xff);
        if (next.is_null() || cache.contains(next)) && load < jump && (8..LONGEST_STUB).contains(&jump) && kind <= 1 {
            let name = format!("{} stub {slot}", if kind == 1 { "vtable" } else { "itable" });
            let code = Span::new(start, start.plus(jump + TAIL).min(blob.end));
            return Ok(code.contains(pc).then(|| Routine { name: name.into(), code }));
        }
    }
    Ok(None)
}
