//! The last graph of a target, which links into it lead back to, and its dominator tree.

use std::sync::{Arc, Mutex, OnceLock};

use super::containers::Containers;
use super::expression;
use super::tree::Tree;
use crate::base::budget::lock;
use crate::model::HeapReader;
use crate::model::graph::Graph;
use crate::model::handle::Handle;
use crate::{Error, Result};

#[derive(Default)]
pub struct LastGraph(Mutex<Option<Kept>>);

#[derive(Clone)]
pub struct Kept {
    pub graph: Arc<Graph>,
    tree: Arc<OnceLock<Arc<Tree>>>,
    containers: Arc<OnceLock<Containers>>,
}

impl Kept {
    pub fn tree(&self, heap: &dyn HeapReader) -> Result<Arc<Tree>> {
        if let Some(tree) = self.tree.get() {
            return Ok(tree.clone());
        }
        let tree = Arc::new(Tree::new(&self.graph, heap.budget())?);
        Ok(self.tree.get_or_init(|| tree).clone())
    }

    pub(super) fn containers(&self, heap: &dyn HeapReader) -> &Containers {
        self.containers.get_or_init(|| Containers::new(heap, &self.graph))
    }
}

/// Where a question about the graph finds it.
#[derive(Clone, Copy)]
pub struct Graphs<'a> {
    pub heap: &'a dyn HeapReader,
    pub last: &'a LastGraph,
    /// The last graph will do, even of a JVM that has run since.
    pub reuse: bool,
}

impl Graphs<'_> {
    /// The graph, and in it the object that `subject` names.
    pub fn with(self, subject: Option<&str>) -> Result<(Kept, Option<u32>)> {
        let heap = self.heap;
        heap.require_heap()?;
        let locate = || subject.map(|text| expression::object(heap, text).map(|object| object.0)).transpose();
        let last = lock(&self.last.0).clone();
        let named = subject.and_then(Handle::parse);
        let typed = subject.and_then(expression::leading_handle).map(|(handle, _)| handle);
        let (kept, address) = match last {
            Some(kept) if self.reuse && (subject.is_none() || named.is_some()) => {
                (kept, named.map(|handle| handle.address))
            }
            Some(kept) if !heap.is_of_a_process() => (kept, locate()?),
            last => {
                // A misspelled name is not worth a pause.
                let try_name = || heap.until_nothing_moved(false, &mut || locate().map(drop));
                heap.account().tentatively(|| try_name().map(|()| None::<()>))?;
                drop(last);
                *lock(&self.last.0) = None;
                let mut address = None;
                let graph = heap.graph(&mut || locate().map(|found| address = found))?;
                typed.inspect(|handle| handle.advise_if_bare(heap, &graph.moment));
                (
                    lock(&self.last.0).insert(Kept { graph, tree: Arc::default(), containers: Arc::default() }).clone(),
                    address,
                )
            }
        };
        let graph = &kept.graph;
        heap.account().repeat(&graph.warnings);
        let class = named.and_then(|handle| handle.class);
        let has_class = |id: &u32| class.is_none_or(|class| expression::names(class, graph.class_name(*id)));
        let find = |address| graph.objects.id_of(address).filter(has_class);
        let id = address.map(|address| find(address).ok_or_else(|| expression::no_object(address))).transpose()?;
        typed.inspect(|handle| handle.warn_if_stale(heap, &graph.moment));
        Ok((kept, id))
    }

    pub fn with_object(self, subject: &str) -> Result<(Kept, u32)> {
        let (kept, id) = self.with(Some(subject))?;
        Ok((kept, id.ok_or_else(|| Error::NoMatch("name an object".to_owned()))?))
    }
}
