//! A thread dump as a source.

use rustc_hash::FxHashMap;

use super::{Dump, ThreadDumps, waits};
use crate::analysis::doctor::Evidence;
use crate::analysis::threads::recorded::Recorded;
use crate::report::{Info, JavaThread, OtherThread, ThreadDump, ThreadOptions, ThreadState, WaitKind};
use crate::sources::{Offer, Source};
use crate::{Budget, Reading, Result};

impl Dump {
    fn recorded(&self) -> Recorded {
        let (mut java, others): (Vec<_>, Vec<_>) = self.entries.iter().partition(|entry| entry.is_java);
        java.sort_by_key(|entry| (entry.thread.is_virtual, entry.thread.id.is_none(), entry.thread.id));
        let (mut threads, mut owners) = (Vec::new(), Vec::new());
        for (entry, link) in java.iter().zip(waits::link(self, &java)) {
            let (wait, owner) = link.unzip();
            threads.push(JavaThread { waits_for: wait.map(Box::new), ..entry.thread.clone() });
            owners.push(owner.flatten());
        }
        join_carriers(&mut threads);
        let other = |JavaThread { name, tid, address, os_priority, cpu_ms, .. }| {
            let (name, tid) = (Some(name), tid.unwrap_or_default());
            OtherThread { name, tid, address, os_priority, cpu_ms, ..OtherThread::default() }
        };
        let other_threads = others.into_iter().map(|entry| other(entry.thread.clone())).collect();
        Recorded { vm: self.vm.clone(), time: self.time.clone(), threads, owners, other_threads, out_of_memory: None }
    }
}

/// JSON gives a mounted virtual thread only the id of its carrier.
fn join_carriers(threads: &mut [JavaThread]) {
    let by_id: FxHashMap<_, _> = threads.iter().enumerate().filter_map(|(index, it)| Some((it.id?, index))).collect();
    for mounted in 0..threads.len() {
        let carrier = threads.get(mounted).and_then(|thread| by_id.get(&thread.carrier.as_ref()?.id?));
        if let Some(Ok([carrier, mounted])) = carrier.map(|carrier| threads.get_disjoint_mut([*carrier, mounted])) {
            (mounted.carrier, carrier.carrying) = (Some(carrier.reference().into()), Some(mounted.reference().into()));
        }
    }
}

impl ThreadDumps {
    /// The one that opens this very dump.
    fn full_name(&self) -> String {
        if self.count > 1 { format!("{}#{}", self.name, self.number) } else { self.name.clone() }
    }

    /// The name of the file's first dump, if this one was opened only because it is the last.
    pub fn name_of_first(&self) -> Option<String> {
        (self.count > 1 && !self.is_chosen).then(|| format!("{}#1", self.name))
    }

    fn reading<T>(&self, report: T, budget: &Budget) -> Reading<T> {
        if let Some(first) = self.name_of_first() {
            budget.announce(format!(
                "{} holds {} thread dumps: it stands for the last, and {first} for the first",
                self.name, self.count
            ));
        }
        let cut = self.dump.is_cut_off.then(|| format!("{} is cut off before its end", self.full_name()));
        Reading::new(report, Vec::from_iter(cut), None)
    }

    /// Why a deadlock could be missed.
    fn blind_spot(&self, dump: &ThreadDump) -> Option<String> {
        let (name, entries) = (&self.name, &self.dump.entries);
        if entries.iter().all(|entry| entry.thread.state == ThreadState::Unknown) {
            return Some(format!("{name} has no states and no locks, which JSON has only from JDK 25 on"));
        }
        let lacks_owner =
            dump.locks.iter().any(|it| it.wanted.kind == WaitKind::Synchronizer && it.wanted.owner.is_none());
        lacks_owner.then(|| format!("{name} does not say who holds its java.util.concurrent locks; `jstack -l` does"))
    }
}

impl Source for ThreadDumps {
    fn offer(&self) -> Option<Offer> {
        let why = format!("{} is a thread dump, which has no such data", self.name);
        Some(Offer { why, views: &["info", "threads", "doctor"], advice: String::new() })
    }

    fn pid(&self) -> Option<i32> {
        self.dump.pid
    }

    fn info(&self, budget: &Budget) -> Result<Reading<Info>> {
        let threads = self.dump.entries.iter().filter(|entry| entry.is_java && !entry.thread.is_virtual).count() as u64;
        let info = Info {
            pid: self.dump.pid,
            threads: Some(threads),
            ..Info::of_file(self.dump.vm.clone(), &self.full_name())
        };
        Ok(self.reading(info, budget))
    }

    fn threads(&self, options: &ThreadOptions, budget: &Budget) -> Result<Reading<ThreadDump>> {
        let mut reading = self.reading(self.dump.recorded().list(options)?, budget);
        reading.warnings.extend(self.blind_spot(&reading.report));
        let lacking = [(options.locals, "variables"), (options.native, "native frames")]
            .into_iter()
            .filter(|(is_asked, _)| *is_asked);
        reading.warnings.extend(lacking.map(|(_, what)| format!("a thread dump has no {what}")));
        Ok(reading)
    }

    fn evidence(&self, budget: &Budget) -> Result<Reading<Evidence>> {
        let options = ThreadOptions { virtual_threads: true, ..ThreadOptions::default() };
        let earlier_threads = self.earlier.as_ref().map(|dump| dump.recorded().list(&options)).transpose()?;
        let evidence = |threads| Evidence {
            file: Some("thread dump"),
            threads: Some(threads),
            earlier_threads,
            ..Evidence::default()
        };
        Ok(self.threads(&options, budget)?.map(evidence))
    }
}
