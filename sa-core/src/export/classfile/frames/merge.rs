//! Names one class for a reference that may be of several.
//!
//! Where the VM has loaded them all, that is their nearest common superclass. An unverified method's classes often are
//! not loaded. The code is taken to be valid, so the most specific class that it goes on to use them as will do.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Names, Type, array_of, element_of};
use crate::Result;
use crate::base::text::external_name;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{ClassesByName, Klass};

const OBJECT: &str = "java/lang/Object";
const ACC_INTERFACE: u32 = 0x200;
const MAX_DIMENSIONS: usize = 255;

/// The verifier lets any object pass as an interface, so that only a class is a real demand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    MaybeInterface,
    Class,
}

/// Each is a set of classes, and what the code uses one of them as.
#[derive(Default)]
pub struct Demands(BTreeSet<(Names, String, Certainty)>);

impl Demands {
    pub fn add(&mut self, value: &Type, used_as: &str, certainty: Certainty) {
        let Type::Reference(names) = value else { return };
        if names.len() > 1 {
            let (depth, names) = innermost(names, used_as.bytes().take_while(|byte| *byte == b'[').count());
            let used_as = (0..depth).try_fold(used_as, |name, _| element_of(name));
            self.0.extend(used_as.map(|class| (names, class.to_owned(), certainty)));
        }
    }
}

/// While they all are arrays of references, and up to `limit` times, takes their elements.
fn innermost(names: &Names, limit: usize) -> (usize, Names) {
    let elements =
        |arrays: &Names| arrays.iter().map(|it| element_of(it).map(str::to_owned)).collect::<Option<_>>().map(Rc::new);
    std::iter::successors(Some(names.clone()), elements).take(limit + 1).enumerate().last().unwrap_or_default()
}

pub struct Hierarchy<'a, 'vm> {
    probe: &'a Probe<'vm>,
    loader_data: crate::Addr,
    demands: &'a Demands,
}

impl<'a, 'vm> Hierarchy<'a, 'vm> {
    pub fn new(probe: &'a Probe<'vm>, user: Klass, demands: &'a Demands) -> Result<Self> {
        Ok(Self { probe, loader_data: user.loader_data(probe)?, demands })
    }

    pub fn common(&self, names: &Names) -> Result<String> {
        if let Some(only) = names.first().filter(|_| names.len() == 1) {
            return Ok(only.clone());
        }
        let (depth, names) = innermost(names, MAX_DIMENSIONS);
        let lineages: Option<Vec<_>> = names.iter().map(|name| self.lineage(name)).collect::<Result<_>>()?;
        let element = match lineages.as_deref() {
            _ if names.iter().any(|name| name.starts_with('[') || name == OBJECT) => OBJECT.to_owned(),
            Some([first, others @ ..]) => {
                let shared = first.iter().find(|klass| others.iter().all(|lineage| lineage.contains(klass)));
                shared.map_or(Ok(OBJECT.to_owned()), |klass| klass.name_symbol(self.probe)?.text(self.probe))?
            }
            _ => self.most_specific_demand(&names)?,
        };
        Ok((0..depth).fold(element, |name, _| array_of(&name)))
    }

    fn most_specific_demand(&self, names: &Names) -> Result<String> {
        let mut best = ((false, 0), OBJECT);
        for (_, class, certainty) in self.demands.0.iter().filter(|(used, ..)| names.is_subset(used)) {
            // Every superclass of a loaded class is loaded, so one that is not lies below all that are.
            let rank = match self.lineage(class)?.as_deref() {
                Some([own, ..]) if own.access_flags(self.probe)? & ACC_INTERFACE != 0 => continue,
                Some([_]) => continue,
                Some(lineage) => (true, lineage.len()),
                None => (*certainty == Certainty::Class, usize::MAX),
            };
            best = best.max((rank, class));
        }
        Ok(best.1.to_owned())
    }

    /// The class and its superclasses, if it is loaded. Of several by that name, the user's own loader's comes first.
    fn lineage(&self, name: &str) -> Result<Option<Vec<Klass>>> {
        let classes = ClassesByName::of(self.probe)?;
        let named = classes.get(&external_name(name));
        let own = named.iter().find(|klass| klass.loader_data(self.probe).ok() == Some(self.loader_data));
        own.or(named.first()).map(|klass| klass.lineage(self.probe)).transpose()
    }
}
