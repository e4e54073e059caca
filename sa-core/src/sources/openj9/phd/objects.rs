//! A portable heap dump as the model asks for it. It has classes, sizes and references, and nothing else.

use std::sync::Arc;

use super::Phd;
use super::format::Kind;
use super::graph::{DumpedClass, array_header};
use crate::base::account::Account;
use crate::base::allowance::require_rows;
use crate::model::graph::Graph;
use crate::model::handle::Handle;
use crate::model::{
    Census, Class, Elements, Field, HeapReader, Instance, Object, ObjectReader, Scope, TextBatch, Value,
};
use crate::{Absence, Budget, Error, Result};

pub struct Reader<'a> {
    pub dump: &'a Phd,
    pub budget: &'a Budget,
    pub account: Account,
}

impl Reader<'_> {
    fn dumped(&self, Class(address): Class) -> Result<&DumpedClass> {
        let classes = &self.dump.classes;
        let class = classes.by_address.get(&address).and_then(|index| classes.all.get(*index as usize));
        class.ok_or(Error::corrupt("a class", address))
    }

    fn id(&self, Object(addr): Object) -> Result<u32> {
        self.dump.graph.objects.id_of(addr).ok_or(Error::Fault { addr, why: Absence::NotDumped })
    }

    fn no_values(&self) -> Error {
        Error::Unsupported(format!("{} is a PHD file, which has no field names and no values", self.dump.name))
    }

    fn doubt_if_live(&self, scope: Scope) {
        if scope == Scope::Live {
            self.account
                .doubt(format!("{} has no roots, so dead objects cannot be told from live ones", self.dump.name));
        }
    }
}

impl ObjectReader for Reader<'_> {
    fn account(&self) -> &Account {
        &self.account
    }

    fn budget(&self) -> &Budget {
        self.budget
    }

    fn named_classes(&self) -> Result<Vec<(Class, Arc<str>)>> {
        Ok(self.dump.classes.all.iter().map(|class| (Class(class.address), class.name.as_str().into())).collect())
    }

    fn boot_class(&self, _: &'static str) -> Result<Class> {
        Err(self.no_values())
    }

    fn class_name(&self, class: Class) -> Result<Arc<str>> {
        Ok(self.dumped(class)?.name.as_str().into())
    }

    fn lineage(&self, class: Class) -> Result<Vec<Class>> {
        /// A damaged file may have a cycle.
        const DEEPEST: usize = 256;
        let chain = std::iter::successors(Some(self.dumped(class)?), |it| self.dumped(Class(it.superclass)).ok());
        Ok(chain.take(DEEPEST).map(|class| Class(class.address)).collect())
    }

    fn is_abstract(&self, _: Class) -> Result<bool> {
        Ok(false)
    }

    fn fields(&self, _: Class) -> Result<Vec<Arc<Field>>> {
        Ok(Vec::new())
    }

    fn field(&self, _: Class, _: &'static str) -> Result<Option<Arc<Field>>> {
        Err(self.no_values())
    }

    fn mirror(&self, class: Class) -> Result<Option<Object>> {
        Ok(self.dumped(class)?.is_recorded.then_some(Object(class.0)))
    }

    fn class_of_mirror(&self, mirror: Object) -> Result<Option<Class>> {
        Ok(self.dumped(Class(mirror.0)).ok().map(|class| Class(class.address)))
    }

    fn object_at(&self, handle: Handle<'_>) -> Result<Option<Object>> {
        Ok(self.dump.graph.objects.id_of(handle.address).and(Some(Object(handle.address))))
    }

    fn class_of(&self, object: Object) -> Result<Class> {
        self.dump.graph.class(self.id(object)?).map(|node| node.class).ok_or(Error::corrupt("an object", object.0))
    }

    fn size_of(&self, object: Object) -> Result<Option<u64>> {
        Ok(Some(self.dump.graph.size(self.id(object)?)))
    }

    fn field_value(&self, _: Object, _: &Field) -> Result<Value> {
        Err(self.no_values())
    }

    fn elements_of(&self, _: Object) -> Result<Elements> {
        Err(self.no_values())
    }

    fn element(&self, _: &Elements, _: u64) -> Result<Value> {
        Err(self.no_values())
    }

    fn text_bytes(&self, _: &Elements, _: u64, _: u64, _: bool) -> Result<Vec<u8>> {
        Err(self.no_values())
    }

    fn require_values(&self) -> Result<()> {
        Err(self.no_values())
    }

    fn bare_contents(&self, object: Object, limit: usize) -> Result<(Vec<Object>, Option<u64>)> {
        let Phd { graph, header, file, .. } = self.dump;
        let targets = graph.edges_from(self.id(object)?, 0).take(limit).map(|(_, id, _)| Object(graph.address(id)));
        let is_array = self.class_of(object)?.is_array(self)?;
        let length = match is_array
            .then(|| header.records(file).find(|it| it.address == object.0))
            .flatten()
            .map(|it| it.kind)
        {
            Some(Kind::References { length, .. } | Kind::Primitives { length, .. }) => Some(length),
            _ => None,
        };
        Ok((targets.collect(), length))
    }
}

impl HeapReader for Reader<'_> {
    fn inferred_layout(&self) -> Option<String> {
        let header = &self.dump.header;
        let layout =
            || format!("{}-byte headers of arrays, {}-byte references", array_header(header), header.word_size());
        if !header.has_array_sizes() && header.word_size() == 8 {
            self.account.doubt(format!("{} has no sizes of arrays, so they assume {}", self.dump.name, layout()));
        }
        (!header.has_array_sizes()).then(layout)
    }

    fn census(&self, scope: Scope) -> Result<Census> {
        self.doubt_if_live(scope);
        Ok(self.dump.graph.census(None))
    }

    fn instances(&self, scope: Scope, classes: &[Class]) -> Result<Vec<Instance>> {
        self.doubt_if_live(scope);
        let (graph, classes) = (&self.dump.graph, rustc_hash::FxHashSet::from_iter(classes));
        let wanted = || {
            (0..graph.len())
                .filter_map(|id| Some((id, graph.class(id).filter(|it| classes.contains(&it.class))?.class)))
        };
        require_rows(wanted().count(), "objects", 2 * size_of::<Instance>() as u64)?;
        let instance = |(id, class)| Instance {
            object: Object(graph.address(id)),
            class,
            size: graph.size(id),
            is_doubtful: false,
        };
        Ok(wanted().map(instance).collect())
    }

    fn instance_size(&self, class: Class) -> Result<u64> {
        Ok(self.dumped(class)?.instance_size)
    }

    fn texts(&self, _: Scope, _: &dyn Fn(u64) -> Result<()>, _: &(dyn Fn(TextBatch<'_>) + Sync)) -> Result<u64> {
        Err(self.no_values())
    }

    fn graph(&self, meanwhile: &mut dyn FnMut() -> Result<()>) -> Result<Arc<Graph>> {
        meanwhile().map(|()| self.dump.graph.clone())
    }
}
