//! Class loaders, and the objects that say where a class came from.

use std::sync::Arc;

use super::tomcat;
use crate::model::{Object, ObjectReader};
use crate::report::Loader;
use crate::{Addr, Error, Result};

const LONGEST_NAME: u64 = 256;

/// A loader with no parent and no classes yet. The boot loader has no object.
pub fn describe(reader: &dyn ObjectReader, object: Option<Object>, id: Addr) -> Result<Loader> {
    let class = object.map(|object| object.class_name(reader)).transpose()?;
    let name = object.map(|object| field(reader, object, "name")).transpose()?.flatten();
    let name = name.map(|name| name.string_prefix(reader, LONGEST_NAME)).transpose()?.map(Arc::from);
    Ok(Loader {
        name: name.or(class.clone()).unwrap_or_else(|| "bootstrap".into()),
        id,
        parent: None,
        depth: 0,
        class,
        object: object.map(|object| object.0),
        classes: 0,
        hidden_classes: 0,
        metaspace_used: None,
        metaspace_committed: None,
        replaced: false,
        is_deployed: object.and_then(|loader| tomcat::is_deployed(reader, loader)),
        a_class: None,
    })
}

/// `None` is the boot loader.
pub fn parent(reader: &dyn ObjectReader, loader: Object) -> Result<Option<Object>> {
    field(reader, loader, "parent")
}

/// A field of `ClassLoader` itself: subclasses often have their own `parent` and `name`.
fn field(reader: &dyn ObjectReader, loader: Object, name: &'static str) -> Result<Option<Object>> {
    if !loader.is_instance_of(reader, "java.lang.ClassLoader")? {
        return Err(Error::corrupt("a class loader", loader.0));
    }
    match reader.field(reader.boot_class("java.lang.ClassLoader")?, name)? {
        Some(field) => Ok(loader.read(reader, &field)?.as_object()),
        None => Ok(None),
    }
}

/// Where the classes of a module of the JDK come from.
pub fn module_location(reader: &dyn ObjectReader, module: Object) -> Result<Option<Arc<str>>> {
    Ok(text(reader, module, "name")?.map(|name| format!("jrt:/{name}").into()))
}

/// The URL in a `ProtectionDomain`.
pub fn code_location(reader: &dyn ObjectReader, domain: Object) -> Result<Option<Arc<str>>> {
    let Some(code_source) = domain.reference(reader, "codesource")? else { return Ok(None) };
    let Some(url) = code_source.reference(reader, "location")? else { return Ok(None) };
    let protocol = text(reader, url, "protocol")?.ok_or(Error::corrupt("a URL", url.0))?;
    let host = text(reader, url, "authority")?.filter(|host| !host.is_empty()).map(|host| format!("//{host}"));
    let file = text(reader, url, "file")?;
    Ok(Some(format!("{protocol}:{}{}", host.unwrap_or_default(), file.unwrap_or_default()).into()))
}

fn text(reader: &dyn ObjectReader, object: Object, field: &'static str) -> Result<Option<String>> {
    const LONGEST_PATH: u64 = 4096;
    object.reference(reader, field)?.map(|string| string.string_prefix(reader, LONGEST_PATH)).transpose()
}
