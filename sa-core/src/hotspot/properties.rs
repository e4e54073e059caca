//! System properties, read from the `Properties` object in `System.props`.

use std::collections::BTreeMap;

use super::Probe;
use super::meta::Klass;
use super::oop::Oop;
use crate::report::Properties;
use crate::{Error, Result};

const MAX_DEFAULTS_DEPTH: usize = 16;

pub fn read(probe: &Probe<'_>) -> Result<Properties> {
    probe.between_collections_or_held(|| as_they_are(probe))
}

/// Call it between collections.
pub fn as_they_are(probe: &Probe<'_>) -> Result<Properties> {
    let mut properties = BTreeMap::new();
    let mut table = Klass::well_known(probe, "java.lang.System")?.static_value(probe, "props")?.as_oop();
    if table.is_none() {
        return Err(Error::Unsupported("the JVM is still starting, and has no system properties yet".into()));
    }
    for _ in 0..MAX_DEFAULTS_DEPTH {
        let Some(current) = table else { break };
        for (key, value) in entries(probe, current)? {
            let pair = probe.row("property", key.0, || Ok((text(probe, key)?, text(probe, value)?)))?;
            if let Some((key, value)) = pair {
                properties.entry(key).or_insert(value);
            }
        }
        table = current.reference(probe, "defaults")?;
    }
    Ok(Properties { properties })
}

/// From JDK 9 on, `Properties` keeps its entries in a `ConcurrentHashMap` and not in the `Hashtable` that it extends.
fn entries(probe: &Probe<'_>, properties: Oop) -> Result<Vec<(Oop, Oop)>> {
    let delegate = if properties.has_field(probe, "map")? { properties.reference(probe, "map")? } else { None };
    let table = delegate.unwrap_or(properties);
    let entries = table.hash_entries(probe, usize::MAX)?.into_iter().filter_map(|(key, value)| key.zip(value));
    let entries: Vec<_> = entries.collect();
    if let Some(size) = table.collection_size(probe)?.filter(|size| *size > entries.len() as u64 && probe.is_still()) {
        probe.warn("property", format_args!("only {} of {size} properties were found", entries.len()));
    }
    Ok(entries)
}

/// A program can put any object among the properties.
fn text(probe: &Probe<'_>, object: Oop) -> Result<String> {
    match &*object.klass(probe)?.name(probe)? {
        "java.lang.String" => object.string(probe),
        class => Ok(format!("<{class} at {}>", object.0)),
    }
}
