//! The virtual threads that the JDK keeps track of, which it does for all unless it is told not to.

use super::peek::Peek;
use crate::Result;
use crate::model::{Class, Object, ObjectReader};

const CLASSES: [&str; 2] =
    ["jdk.internal.vm.ThreadContainers$RootContainer$TrackingRootContainer", "jdk.internal.vm.ThreadContainers"];
const MOST_CONTAINERS: usize = 10_000;

pub struct Registry([Option<Class>; 2]);

impl Registry {
    pub fn find(reader: &dyn ObjectReader) -> Result<Self> {
        let all = reader.named_classes()?;
        Ok(Self(CLASSES.map(|wanted| all.iter().find(|(_, name)| **name == *wanted).map(|(class, _)| *class))))
    }

    /// Up to `limit` of them, and how many more there are.
    pub fn threads(&self, reader: &dyn ObjectReader, limit: usize) -> Result<(Vec<Object>, u64)> {
        let [root, registry] = self.0;
        let mut sets = Vec::from_iter(root.and_then(|class| Peek::statics(reader, class, "VTHREADS")));
        let references = registry.and_then(|class| Peek::statics(reader, class, "CONTAINER_REGISTRY"));
        for reference in references.map(|it| it.members(MOST_CONTAINERS)).transpose()?.unwrap_or_default() {
            sets.extend(
                reference
                    .maybe("referent")
                    .and_then(|it| it.maybe("threads|virtualThreads").or_else(|| it.maybe("flock.threads"))),
            );
        }
        let (mut threads, mut more) = (Vec::new(), 0);
        for set in sets {
            let members = set.members(limit.saturating_sub(threads.len()))?;
            more += set.at("map")?.object.collection_size(reader)?.unwrap_or(0).saturating_sub(members.len() as u64);
            threads.extend(members.into_iter().filter(|it| it.is("java.lang.VirtualThread")).map(|it| it.object));
        }
        let is_cut = threads.len() >= limit;
        Ok((threads, if is_cut { more } else { 0 }))
    }
}
