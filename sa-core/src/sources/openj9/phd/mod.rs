//! A portable heap dump (PHD): objects with their classes, sizes and references, and no names, values or roots.

mod format;
mod graph;
mod objects;

use std::sync::Arc;

use memmap2::Mmap;

use self::format::{Header, MAGIC};
use self::graph::{Contents, DumpedClass};
use self::objects::Reader;
use crate::analysis::classes;
use crate::base::account::Account;
use crate::model::HeapReader;
use crate::model::graph::Graph;
use crate::process::input::Input;
use crate::report::{Classes, Info, LoadedClass, VmInfo};
use crate::sources::{HeapWork, Offer, Source, Span};
use crate::{Addr, Budget, Error, Reading, Result};

/// Those of IBM's Java 5 and 6, and of all that followed.
const VERSIONS: std::ops::RangeInclusive<u32> = 5..=6;
const NO_ROOTS: &str = "a PHD file has no roots, and does not say which references are weak: \
                        every class counts as a root, and so does each object that nothing else leads to";

pub struct Phd {
    name: String,
    file: Mmap,
    header: Header,
    classes: graph::Classes,
    graph: Arc<Graph>,
    /// What every report from this file has to admit.
    warnings: Vec<String>,
}

impl Phd {
    pub fn recognises(input: &Input) -> bool {
        input.opening().starts_with(MAGIC)
    }

    pub fn open(input: Input, budget: &Budget) -> Result<Self> {
        let name = input.path.display().to_string();
        let file = input.into_contents(budget)?;
        let refusal = |why: &str| Error::Access(format!("{name} is an OpenJ9 heap dump (PHD) {why}"));
        let header = Header::read(&file).ok_or_else(|| refusal("whose header is cut off or damaged"))?;
        if !VERSIONS.contains(&header.version) {
            return Err(refusal(&format!("of version {}, and rsa reads 5 and 6", header.version)));
        }
        let Contents { mut graph, classes, unread } = graph::read(&header, &file, budget)?;
        graph.warnings.push(NO_ROOTS.to_owned());
        let flaw = |unread| match unread {
            0 => format!("{name} is cut off after {} bytes, so it lacks objects and classes", file.len()),
            _ => format!("{name} is cut off or damaged at byte {}, and was read only so far", file.len() - unread),
        };
        let unknown = classes.all.iter().filter(|class| class.name.starts_with('<')).count();
        let unknown =
            (unknown > 0).then(|| format!("{name} has objects of {unknown} classes that it does not describe"));
        let warnings = unread.map(flaw).into_iter().chain(unknown).collect();
        Ok(Self { name, file, header, classes, graph: Arc::new(graph), warnings })
    }

    fn read<T>(&self, budget: &Budget, read: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<Reading<T>> {
        let reader = Reader { dump: self, budget, account: Account::default() };
        let report = read(&reader)?;
        Ok(Reading::new(report, self.warnings.iter().cloned().chain(reader.account.take_warnings()).collect(), None))
    }
}

impl Source for Phd {
    fn offer(&self) -> Option<Offer> {
        Some(Offer {
            why: format!("{} is an OpenJ9 heap dump (PHD), which has no such data", self.name),
            views: &[
                "info",
                "histo",
                "objects",
                "inspect",
                "referrers",
                "path",
                "retained",
                "suspects",
                "holders",
                "query",
                "classes",
            ],
            advice: ", or open the javacore that was written beside it".to_owned(),
        })
    }

    /// From `JRE 1.8.0 Linux amd64-64 build …`.
    fn info(&self, budget: &Budget) -> Result<Reading<Info>> {
        let (line, version) = (&self.header.vm, self.header.version);
        let arch = line.split([' ', '-']).find(|word| ["amd64", "x86", "aarch64"].contains(word));
        let vm = VmInfo {
            arch: VmInfo::arch_name(arch),
            description: format!("{}; PHD {version}, {}-bit", line.trim(), self.header.word_size() * 8),
            ..VmInfo::of_file(Some("J9 VM"), line.split_whitespace().nth(1))
        };
        self.read(budget, |reader| {
            Ok(Info { inferred_layout: reader.inferred_layout(), ..Info::of_file(vm, &self.name) })
        })
    }

    fn classes(&self, class: &str, loader: Option<&str>, budget: &Budget) -> Result<Reading<Classes>> {
        let mut all: Vec<_> = self.classes.all.iter().filter(|class| class.is_recorded).map(row).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        self.read(budget, |_| classes::select(&all, class, loader))
    }

    fn read_objects(&self, _: Span, budget: &Budget, work: HeapWork<'_>) -> Result<Reading<()>> {
        self.read(budget, |reader| work(reader))
    }
}

fn row(class: &DumpedClass) -> LoadedClass {
    let is_array = class.name.starts_with('[');
    LoadedClass {
        name: class.name.as_str().into(),
        loader: "unknown".into(),
        loader_id: Addr::NULL,
        shared: false,
        kind: if is_array { "array" } else { "unknown" },
        hidden: !is_array && class.name.contains('/'),
        state: (!is_array).then_some("loaded"),
        source: None,
        instance_size: (!is_array).then_some(class.instance_size as u32),
        address: class.address,
    }
}
