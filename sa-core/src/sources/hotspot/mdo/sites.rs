//! Every call and type check that has met a receiver, over the whole VM.

use std::cmp::Reverse;

use super::{Body, MethodData, each_method};
use crate::Result;
use crate::report::{Morphism, MorphismCount, Site, Sites};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Method, find_methods};

pub fn sites(probe: &Probe<'_>, pattern: Option<&str>) -> Result<Sites> {
    let of_method = |method: Method| method.data(probe)?.map(|data| sites_of(probe, &data)).transpose();
    let by_method = match pattern {
        None => each_method(probe, of_method)?,
        Some(pattern) => {
            let rows = find_methods(probe, pattern)?.into_iter().map(|it| probe.row("method", it.0, || of_method(it)));
            rows.filter_map(|row| row.map(Option::flatten).transpose()).collect::<Result<_>>()?
        }
    };
    let profiled_methods = by_method.len() as u64;
    let mut sites: Vec<_> = by_method.into_iter().flatten().collect();
    sites.sort_by_key(|site| Reverse((site.morphism, site.count)));
    let histogram = [Morphism::Monomorphic, Morphism::Bimorphic, Morphism::Megamorphic].map(|morphism| {
        let counts = || sites.iter().filter(|site| site.morphism == morphism).map(|site| site.count);
        MorphismCount { morphism, sites: counts().count() as u64, count: counts().sum() }
    });
    Ok(Sites { profiled_methods, histogram: histogram.into(), sites })
}

fn sites_of(probe: &Probe<'_>, data: &MethodData) -> Result<Vec<Site>> {
    let (method, mut sites) = (data.method, Vec::new());
    for record in data.records(probe)? {
        let Body::Receivers { receivers, .. } = &record.body else { continue };
        let Some(morphism) = receivers.morphism() else { continue };
        let name = method.name(probe)?;
        sites.push(Site {
            method: name.qualified.clone(),
            descriptor: name.descriptor.clone(),
            bci: record.bci,
            line: method.line_at(probe, record.bci)?,
            kind: record.kind,
            bytecode: method.instruction_at(probe, record.bci)?.text(probe, method.pool(probe)?)?,
            morphism,
            count: receivers.total(),
            receivers: receivers.named(probe)?,
            others: receivers.others,
        });
    }
    Ok(sites)
}
