//! System properties, read from the `Properties` object in `System.props`.

use std::collections::BTreeMap;

use crate::model::{Object, ObjectReader};
use crate::report::Properties;
use crate::{Error, Result};

const MAX_DEFAULTS_DEPTH: usize = 16;

pub fn read(reader: &dyn ObjectReader) -> Result<Properties> {
    reader.require_values()?;
    reader.steadily(|| as_they_are(reader))
}

/// Call it between collections.
pub fn as_they_are(reader: &dyn ObjectReader) -> Result<Properties> {
    let mut properties = BTreeMap::new();
    let mut table = reader.boot_class("java.lang.System")?.static_value(reader, "props")?.as_object();
    if table.is_none() {
        return Err(Error::Unsupported("the JVM is still starting, and has no system properties yet".into()));
    }
    for _ in 0..MAX_DEFAULTS_DEPTH {
        let Some(current) = table else { break };
        for (key, value) in entries(reader, current)? {
            let pair = reader.row("property", key.0, || Ok((text(reader, key)?, text(reader, value)?)))?;
            if let Some((key, value)) = pair {
                properties.entry(key).or_insert(value);
            }
        }
        table = current.reference(reader, "defaults")?;
    }
    if properties.is_empty() {
        reader
            .account()
            .warn("property", "no properties were found: the program has cleared them, or memory is damaged");
    }
    Ok(Properties { properties })
}

/// From JDK 9 on, `Properties` keeps its entries in a `ConcurrentHashMap` and not in the `Hashtable` that it extends.
fn entries(reader: &dyn ObjectReader, properties: Object) -> Result<Vec<(Object, Object)>> {
    let delegate = if properties.has_field(reader, "map")? { properties.reference(reader, "map")? } else { None };
    let table = delegate.unwrap_or(properties);
    let entries = table.hash_entries(reader, usize::MAX)?.into_iter().filter_map(|(key, value)| key.zip(value));
    let entries: Vec<_> = entries.collect();
    if let Some(size) = table.collection_size(reader)?.filter(|size| *size > entries.len() as u64 && reader.is_still())
    {
        reader.account().warn("property", format_args!("only {} of {size} properties were found", entries.len()));
    }
    Ok(entries)
}

/// A program can put any object among the properties.
fn text(reader: &dyn ObjectReader, object: Object) -> Result<String> {
    match &*object.class_name(reader)? {
        "java.lang.String" => object.string(reader),
        class => Ok(format!("<{class} at {}>", object.0)),
    }
}
