//! Tomcat's objects.

use crate::model::{Object, ObjectReader};

const LOADER: &str = "org.apache.catalina.loader.WebappClassLoaderBase";

/// Whether the web application of a class loader has not been stopped. `None` for any other loader.
pub fn is_deployed(reader: &dyn ObjectReader, loader: Object) -> Option<bool> {
    loader.is_instance_of(reader, LOADER).ok().filter(|is_tomcats| *is_tomcats)?;
    let state = loader.declared(reader, LOADER, "state").ok()??.as_object()?;
    let name = state.declared(reader, "java.lang.Enum", "name").ok()??.as_object()?.string_prefix(reader, 20).ok()?;
    Some(!["STOPPED", "DESTROYING", "DESTROYED"].contains(&name.as_str()))
}
