//! A heap dump as a source.

use std::collections::BTreeMap;

use super::objects::Reader;
use super::threads::Threads;
use super::{Hprof, lists, threads};
use crate::analysis::classes;
use crate::analysis::doctor::Evidence;
use crate::analysis::library::properties;
use crate::analysis::threads::recorded::Recorded;
use crate::base::time::RecordedTime;
use crate::model::HeapReader;
use crate::report::{Classes, DumpTime, Info, Loaders, ThreadDump, ThreadOptions, VmInfo};
use crate::sources::{HeapWork, Offer, Source, Span};
use crate::{Budget, Reading, Result};

const VIEWS: [&str; 21] = [
    "info",
    "doctor",
    "threads",
    "pools",
    "suspended",
    "histo",
    "objects",
    "inspect",
    "strings",
    "duplicates",
    "referrers",
    "path",
    "retained",
    "suspects",
    "holders",
    "waste",
    "query",
    "hprof",
    "classes",
    "loaders",
    "props",
];

impl Hprof {
    fn read<T>(&self, budget: &Budget, read: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<Reading<T>> {
        let reader = Reader::new(self, budget);
        let report = read(&reader)?;
        Ok(Reading::new(report, self.warnings.iter().cloned().chain(reader.account.take_warnings()).collect(), None))
    }

    /// The system properties are all that a dump has of the VM. One that is cut off may lack them.
    fn describe_vm(&self, reader: &Reader<'_>) -> Result<(VmInfo, Option<String>)> {
        let mut known = BTreeMap::new();
        reader.account.tentatively(|| match properties::read(reader) {
            Err(error) if error.is_fatal() => Err(error),
            read => Ok(read.map(|it| known = it.properties).ok().and(None::<()>)),
        })?;
        let value = |key| known.get(key).map(String::as_str);
        let vm = VmInfo {
            arch: VmInfo::arch_name(value("os.arch")),
            description: format!("HPROF {}, with {}-byte ids", self.outline.version, self.id_size()),
            ..VmInfo::of_file(value("java.vm.name"), value("java.runtime.version").or(value("java.version")))
        };
        Ok((vm, known.remove("sun.java.command")))
    }

    fn thread_dump(&self, reader: &Reader<'_>, options: &ThreadOptions) -> Result<ThreadDump> {
        let Threads { threads, owners, out_of_memory } = threads::read(reader, options.locals)?;
        let time =
            DumpTime::new(RecordedTime { unix_seconds: self.outline.unix_millis as f64 / 1e3, is_file_time: false });
        let vm = self.describe_vm(reader)?.0;
        Recorded { vm, time, threads, owners, other_threads: Vec::new(), out_of_memory }.list(options)
    }
}

impl Source for Hprof {
    fn offer(&self) -> Option<Offer> {
        let why = format!("{} is an HPROF heap dump, which has no such data", self.name);
        Some(Offer { why, views: &VIEWS, advice: String::new() })
    }

    fn info(&self, budget: &Budget) -> Result<Reading<Info>> {
        self.read(budget, |reader| {
            let ((vm, command), layout) = (self.describe_vm(reader)?, self.sizes.layout);
            let is_inferred = self.sizes.is_inferred && self.id_size() == 8;
            Ok(Info {
                trigger: self.was_written_on_out_of_memory().then(|| "an OutOfMemoryError".to_owned()),
                command,
                threads: Some(self.thread_count()),
                compressed_oops: is_inferred.then_some(layout.reference == 4),
                compact_headers: is_inferred && layout.header == 8,
                inferred_layout: reader.inferred_layout(),
                ..Info::of_file(vm, &self.name)
            })
        })
    }

    fn threads(&self, options: &ThreadOptions, budget: &Budget) -> Result<Reading<ThreadDump>> {
        self.read(budget, |reader| self.thread_dump(reader, options))
    }

    fn classes(&self, class: &str, loader: Option<&str>, budget: &Budget) -> Result<Reading<Classes>> {
        self.read(budget, |reader| classes::select(&lists::classes(reader)?, class, loader))
    }

    fn loaders(&self, budget: &Budget) -> Result<Reading<Loaders>> {
        self.read(budget, lists::loaders)
    }

    fn evidence(&self, budget: &Budget) -> Result<Reading<Evidence>> {
        self.read(budget, |reader| {
            let (account, options) = (&reader.account, ThreadOptions::default());
            Ok(Evidence {
                file: Some("heap dump"),
                threads: account.or_warning("the dump's", "threads", self.thread_dump(reader, &options))?,
                loaders: account.or_warning("the dump's", "class loaders", lists::loaders(reader))?,
                ..Evidence::default()
            })
        })
    }

    fn read_objects(&self, _: Span, budget: &Budget, work: HeapWork<'_>) -> Result<Reading<()>> {
        self.read(budget, |reader| work(reader))
    }
}
