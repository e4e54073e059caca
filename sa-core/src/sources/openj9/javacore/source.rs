//! A javacore as a source.

use super::Javacore;
use crate::analysis::doctor::Evidence;
use crate::report::{Cds, Classes, Heap, Info, Loaders, ThreadDump, ThreadOptions};
use crate::sources::{Offer, Source};
use crate::{Budget, Reading, Result};

impl Javacore {
    fn reading<T>(&self, report: Result<T>) -> Result<Reading<T>> {
        Ok(Reading::new(report?, self.warnings.clone(), None))
    }
}

impl Source for Javacore {
    fn offer(&self) -> Option<Offer> {
        let name = self.path.display();
        Some(match self.is_print_stats {
            true => Offer {
                why: format!("{name} holds only the statistics of a shared class cache"),
                views: &["cds"],
                advice: String::new(),
            },
            false => Offer {
                why: format!("{name} is an OpenJ9 javacore, which has no such data"),
                views: &["info", "threads", "heap", "classes", "loaders", "cds", "doctor"],
                advice: ", and for the JIT `jitlog` on a log of -Xjit:verbose".to_owned(),
            },
        })
    }

    fn pid(&self) -> Option<i32> {
        self.pid()
    }

    fn info(&self, _: &Budget) -> Result<Reading<Info>> {
        self.reading(self.info())
    }

    fn threads(&self, options: &ThreadOptions, _: &Budget) -> Result<Reading<ThreadDump>> {
        self.reading(self.threads(options))
    }

    fn classes(&self, class: &str, loader: Option<&str>, _: &Budget) -> Result<Reading<Classes>> {
        self.reading(self.classes(class, loader))
    }

    fn loaders(&self, _: &Budget) -> Result<Reading<Loaders>> {
        self.reading(self.loaders())
    }

    fn cds(&self, _: &Budget) -> Result<Reading<Cds>> {
        self.reading(self.cds())
    }

    fn heap(&self, _: &Budget) -> Result<Reading<Heap>> {
        self.reading(self.heap())
    }

    /// A section that the file lacks gives none.
    fn evidence(&self, _: &Budget) -> Result<Reading<Evidence>> {
        let threads = self.threads(&ThreadOptions::default()).ok();
        self.reading(Ok(Evidence {
            file: Some("javacore"),
            trigger: self.trigger().map(str::to_owned),
            crash_without_threads: threads.is_none().then(|| self.crash(None)).flatten(),
            threads,
            heap: self.heap().ok(),
            loaders: self.loaders().ok(),
            segments: self.segments(),
            shared_cache: self.shared_cache().ok().flatten(),
            ..Evidence::default()
        }))
    }
}
