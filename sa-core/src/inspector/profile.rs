//! Snapshots, sampling and native libraries.

use std::path::Path;
use std::time::Duration;

use crate::profiler::{self, NativeCode};
use crate::report::{NativeLibraries, NativeSymbols, ProfileComparison, SampledEvent, Samples, Snapshot};
use crate::sources::hotspot;
use crate::sources::hotspot::samples::HotSpotCode;
use crate::{Budget, Error, Inspector, Reading, Result, SampleOptions};

impl Inspector {
    /// Samples a running JVM's threads wherever they are, with no bias towards safepoints.
    ///
    /// If the JVM exits meanwhile, the reading has the samples up to then, and a warning.
    pub fn sample(&self, options: &SampleOptions, budget: &Budget) -> Result<Reading<Samples>> {
        if let Some(recording) = self.recording() {
            return recording.profile(options, budget);
        }
        let needs_a_process =
            || Error::Unsupported("profile measures over time, so it needs a live JVM or a recording".into());
        let (target, live) = self.target().and_then(|it| Some((it, it.live()?))).ok_or_else(needs_a_process)?;
        options.check()?;
        let vm = if options.event == SampledEvent::Cpu { self.hotspot().ok() } else { Some(self.hotspot()?) };
        let Some(vm) = vm else {
            let mut code = NativeCode::new(target)?;
            return profiler::run(live, &mut code, options, budget).map(|samples| code.into_reading(samples));
        };
        if matches!(options.event, SampledEvent::Wall | SampledEvent::Lock) {
            // The stops are many and short, so only a limit that the user set applies to their sum.
            let budget = &budget.clone().with_max_pause(budget.max_pause.unwrap_or(Duration::MAX));
            let probe = hotspot::Probe::new(vm, budget);
            return Ok(target.reading(&probe.account, hotspot::samples::waiting::run(&probe, live, options)?));
        }
        let probe = hotspot::Probe::new(vm, budget);
        let mut code = HotSpotCode::new(&probe, options.syntax);
        if options.event == SampledEvent::Alloc {
            return Ok(target.reading(&probe.account, hotspot::samples::allocation::run(code, live, options)?));
        }
        let mut samples = profiler::run(live, &mut code, options, budget)?;
        code.attach_listings(&mut samples);
        budget.check()?;
        Ok(target.reading(&probe.account, samples))
    }

    /// Samples a JVM's CPU time from its start, until `is_done` or the end of the duration, and splits it into phases.
    ///
    /// `launch` starts the program on the calling thread and gives its pid. It may be a script that starts the JVM.
    pub fn sample_launch(
        launch: impl FnOnce() -> Result<i32>,
        is_done: &dyn Fn() -> bool,
        options: &SampleOptions,
        budget: &Budget,
    ) -> Result<Reading<Samples>> {
        options.check()?;
        if options.event != SampledEvent::Cpu {
            return Err(Error::Unsupported("of a launch, only CPU time can be sampled".into()));
        }
        hotspot::samples::launch::follow(launch, is_done, options, budget)
    }

    /// The launcher and the shared libraries that the JVM has loaded.
    pub fn native_libraries(&self, budget: &Budget) -> Result<Reading<NativeLibraries>> {
        self.read(budget, hotspot::native_libraries::list)
    }

    /// Their functions and variables whose mangled or plain name matches `name`, in which `*` matches anything.
    pub fn native_symbols(&self, name: &str, budget: &Budget) -> Result<Reading<NativeSymbols>> {
        self.read(budget, |probe| hotspot::native_libraries::symbols(probe, name))
    }

    /// Writes a self-contained file that [`Inspector::open`] reads on any machine, with no JDK.
    ///
    /// Unless `with_heap` is set, it holds only those Java objects that views other than the heap's need.
    pub fn snapshot(&self, path: &Path, with_heap: bool, budget: &Budget) -> Result<Reading<Snapshot>> {
        // It stops the JVM for the copy in any case; a freeze would only add the writing to that.
        self.read(&budget.clone().with_freeze(false), |probe| hotspot::capture::write(probe, path, with_heap))
    }
}

impl ProfileComparison {
    /// Compares two profiles of time that were saved as JSON.
    pub fn read(first: &Path, second: &Path) -> Result<Self> {
        profiler::saved::compare(first, second)
    }
}
