//! `MethodData`: a header of counters, then one record for each bytecode that is profiled (`oops/methodData.hpp`).

mod describe;
mod record;
mod sites;
mod traps;
mod uncounted;

use std::sync::Arc;

use types_db::layout::jit::{self, CounterEncoding, Counters};
use types_db::layout::meta::MethodProfile;

pub use self::describe::{profile_of, profiles};
pub use self::record::{Body, Receivers, Record};
pub use self::sites::sites;
pub use self::traps::Traps;
pub use self::uncounted::uncounted;
use super::Probe;
use super::meta::{Method, all_classes};
use crate::{Addr, Error, Result};

/// A copy of one method's profile.
pub struct MethodData {
    pub addr: Addr,
    pub method: Method,
    layout: Arc<jit::MethodData>,
    bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub invocations: u64,
    pub backedges: u64,
    pub throwouts: u64,
}

impl Method {
    /// The address of its profile, if it has one.
    pub fn profile(self, probe: &Probe<'_>) -> Result<Option<Addr>> {
        Ok(probe.get_ptr(self.0, probe.layout::<MethodProfile>()?.data)?.non_null())
    }

    /// The address of the interpreter's counters, once it has run.
    pub fn counters(self, probe: &Probe<'_>) -> Result<Option<Addr>> {
        Ok(probe.get_ptr(self.0, probe.layout::<MethodProfile>()?.counters)?.non_null())
    }

    pub fn data(self, probe: &Probe<'_>) -> Result<Option<MethodData>> {
        let Some(addr) = self.profile(probe)? else { return Ok(None) };
        probe.with_checked(|layout: &Arc<jit::MethodData>| {
            // From JDK 27 on the header is inferred. What checks it is that the records fill the size exactly.
            let (size, records) = (probe.get(addr, layout.size)?, probe.get(addr, layout.data_size)?);
            let is_sound = size >= layout.data.offset.saturating_add(records) && (size | records).is_multiple_of(8);
            if probe.get_ptr(addr, layout.method)? != self.0 || !is_sound {
                return Err(Error::corrupt("a method's profile", addr));
            }
            Ok(Some(MethodData { addr, method: self, bytes: probe.bytes(addr, size)?, layout: layout.clone() }))
        })
    }

    /// The interpreter counts in one place until there is a profile, and then in that.
    pub fn counts(self, probe: &Probe<'_>) -> Result<Counts> {
        let (counters, data) = (self.counters(probe)?.unwrap_or_default(), self.profile(probe)?.unwrap_or_default());
        probe.with_checked(|layout: &Arc<Counters>| {
            let word = |base: Addr, field| base.non_null().map_or(Ok(0), |base| probe.get(base, field));
            let shift = layout.encoding.shift();
            let profiled = [word(data, layout.profiled_invocations)?, word(data, layout.profiled_backedges)?];
            let mask = layout.notify_mask.map_or(Ok(0), |mask| word(data, mask))?;
            let has_state = layout.encoding == CounterEncoding::StateAndCarry;
            if (mask != 0 && mask.trailing_zeros() != shift) || (has_state && profiled.iter().any(|it| it & 3 > 1)) {
                return Err(Error::corrupt("a method's counters", data));
            }
            Ok(Counts {
                invocations: (word(counters, layout.invocations)? >> shift) + (profiled[0] >> shift),
                backedges: (word(counters, layout.backedges)? >> shift) + (profiled[1] >> shift),
                throwouts: word(counters, layout.throwouts)?,
            })
        })
    }
}

impl MethodData {
    fn header(&self, field: types_db::Field) -> u64 {
        field.read(&self.bytes).unwrap_or(0)
    }

    pub fn decompiles(&self) -> u64 {
        self.header(self.layout.decompiles)
    }

    pub fn overflow_traps(&self) -> u64 {
        self.header(self.layout.overflow_traps)
    }
}

/// Visits every method of every loaded class. One that fails costs a warning.
pub fn each_method<T>(probe: &Probe<'_>, mut visit: impl FnMut(Method) -> Result<Option<T>>) -> Result<Vec<T>> {
    let classes = all_classes(probe)?;
    probe.budget.begin("Reading methods", classes.len() as u64);
    let mut results = Vec::new();
    for klass in classes {
        let methods =
            || if klass.is_array(probe)? || !klass.is_loaded(probe)? { Ok(vec![]) } else { klass.methods(probe) };
        for method in probe.class_row(klass.0, klass, methods)?.unwrap_or_default() {
            // Zeros would pass for a method that has never run.
            let read = || match method.const_method(probe)? {
                Addr::NULL => Err(Error::corrupt("a method", method.0)),
                _ => visit(method),
            };
            results.extend(probe.method_row((klass, method), read)?.flatten());
        }
        probe.budget.advance(1)?;
    }
    Ok(results)
}
