//! Samples allocation, with a watchpoint on each thread's count of allocated bytes (`gc/shared/memAllocator.cpp`).
//!
//! Every hit is a trap, so the watchpoints are armed only for a part of each tick, and all hits within it are kept.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use types_db::layout::heap::{AllocatedBytes, AllocationRequests};

use super::HotSpotCode;
use crate::analysis::is_of_the_jdk;
use crate::process::Live;
use crate::process::arch::{Arch, Registers};
use crate::process::sampling::{Sample, Watchpoints};
use crate::profiler::allocation::{self, Hit, Site};
use crate::report::{SampledKind, Samples};
use crate::sources::hotspot::classes::uses::{array_of, array_of_primitive};
use crate::sources::hotspot::meta::{Instruction, Klass, Operand, Restorer, opcode};
use crate::sources::hotspot::stack::{JavaFrame, Stack, Walker};
use crate::sources::hotspot::threads::rates::Allocators;
use crate::{Addr, Error, Result, SampleOptions};

const TICK: Duration = Duration::from_millis(20);
const SHORTEST_WINDOW: Duration = Duration::from_micros(100);
/// Arming many threads on many CPUs takes long, and is then done more rarely.
const TICKS_PER_ARMING: u32 = 20;
const HITS_PER_FREQUENCY: f64 = 3.0;
/// The VM's own frames lie in this much of a stack.
const SEARCHED_WORDS: usize = 256;
const UNKNOWN_CLASS: &str = "[unknown class]";

struct Profile<'a, 'vm> {
    code: HotSpotCode<'a, 'vm>,
    allocators: Allocators,
    sites: FxHashSet<Arc<Site>>,
    classes_by_bytecode: FxHashMap<JavaFrame, Option<(Arc<str>, bool)>>,
    hits: Vec<Hit>,
    has_requests: bool,
}

pub fn run(code: HotSpotCode<'_, '_>, live: &Live, options: &SampleOptions) -> Result<Samples> {
    let refused =
        |refusal| Error::Access(format!("allocation cannot be sampled: {refusal}. `gc` gives each thread's rate"));
    let (probe, mut watchpoints) = (code.probe, Watchpoints::new(live).map_err(refused)?);
    let (layout, allocators) = (probe.layout::<AllocatedBytes>()?, Allocators::default());
    let (counter, has_requests) = (layout.of_thread, layout.requests == AllocationRequests::OnTheStack);
    let mut profile = Profile {
        code,
        allocators,
        sites: FxHashSet::default(),
        classes_by_bytecode: FxHashMap::default(),
        hits: Vec::new(),
        has_requests,
    };
    profile.allocators.look(probe)?;
    let wanted = options.threads();
    let (start, random, wanted_rate) =
        (Instant::now(), RandomState::new(), f64::from(options.frequency) * HITS_PER_FREQUENCY);
    // What all of the time would give, from the ticks so far, of which the last count most.
    let (mut hits_seen, mut seconds_armed, mut tick) = (20.0, 0.002, TICK);
    probe.budget.begin("Sampling", options.duration.as_millis() as u64);
    let mut sample = || -> Result<()> {
        while start.elapsed() < options.duration {
            probe.budget.reach(start.elapsed().as_millis() as u64)?;
            let share = f64::min(wanted_rate * seconds_armed / f64::max(hits_seen, 1.0), 1.0);
            let (began, window) = (Instant::now(), tick.mul_f64(share).max(SHORTEST_WINDOW));
            // Uneven waits keep the windows from falling into step with the application.
            std::thread::sleep(
                tick.saturating_sub(window).mul_f64(0.5 + (random.hash_one(began) % 1024) as f64 / 1024.0),
            );
            let arming = Instant::now();
            watchpoints.arm(true);
            tick = (arming.elapsed() * TICKS_PER_ARMING).clamp(TICK, 10 * TICK);
            std::thread::sleep(window);
            let armed = arming.elapsed().as_secs_f64();
            watchpoints.arm(false);

            probe.refresh();
            let (before, threads) = (profile.hits.len(), profile.allocators.running.values());
            let buffers: FxHashMap<_, _> = threads.map(|it| (it.tid, (it.latest.thread, it.latest.buffer))).collect();
            watchpoints
                .drain(|sample| buffers.get(&sample.tid).map_or(Ok(()), |thread| profile.record(sample, *thread)))?;
            profile.allocators.look(probe)?;
            watchpoints.retain(|tid| buffers.contains_key(&tid));
            for thread in profile.allocators.running.values().filter(|it| it.is_allocating && wanted.matches(&it.name))
            {
                watchpoints.add(thread.tid, thread.latest.thread.plus(counter.offset)).map_err(refused)?;
            }
            let scale = began.elapsed().as_secs_f64() / armed;
            profile.hits.iter_mut().skip(before).for_each(|hit| hit.scale = scale);
            (hits_seen, seconds_armed) =
                (0.9 * hits_seen + (profile.hits.len() - before) as f64, 0.9 * seconds_armed + armed);
        }
        Ok(())
    };
    match sample() {
        Err(error) if !matches!(error, Error::Cancelled) && !live.is_alive() => {
            probe.warn("sampling", format_args!("sampling ended early: {}", Error::Exited))
        }
        outcome => outcome?,
    }
    if watchpoints.lost > profile.hits.len() as u64 / 10 {
        probe.warn(
            "sampling",
            format_args!("{} samples were lost because rsa fell behind; lower the frequency", watchpoints.lost),
        );
    }
    let report = allocation::report(
        &profile.hits,
        profile.allocators.all().filter(|it| wanted.matches(&it.name)).map(|it| (it.tid, it.name.as_str(), it.bytes())),
    );
    Ok(Samples { duration_seconds: start.elapsed().as_secs_f64(), frequency: options.frequency, ..report })
}

impl Profile<'_, '_> {
    fn record(&mut self, sample: &Sample<'_>, (thread, buffer_bytes): (Addr, u64)) -> Result<()> {
        let (probe, stack, pc) = (self.code.probe, Stack::new(sample.registers.sp, sample.stack), sample.registers.pc);
        let trace = Walker::new(probe, &stack, None)?.mixed(true).trace(Some(&sample.registers));
        let java: Vec<_> = trace.frames.iter().flat_map(|frame| frame.java_frames()).collect();
        let is_for_a_buffer = self.code.native_code(pc).name.contains("ThreadLocalAllocBuffer");
        let made = java.first().and_then(|top| self.made_by(*top));
        let expected = made.as_ref().map(|(class, _)| &**class);
        let (class, object_bytes, is_instance) = match self.request_on(sample.stack, thread, expected) {
            Some((class, bytes)) => (class, Some(bytes), false),
            // A concurrent collector makes threads give up their buffers too.
            None if self.has_requests => return Ok(()),
            None => {
                let (class, is_instance) = made.unwrap_or((UNKNOWN_CLASS.into(), false));
                (class, self.added(&sample.registers).filter(|_| !is_for_a_buffer), is_instance)
            }
        };
        let frame = |it: &JavaFrame| self.code.java_frame(it.method, SampledKind::of(it.kind)).ok();
        let line_of = |it: &JavaFrame| it.method.line_at(probe, it.bci?).ok()?;
        // A method may have been unloaded since.
        let mut frames: Vec<_> = java.iter().map_while(frame).collect();
        let caller = frames
            .iter()
            .zip(&java)
            .enumerate()
            .find(|(_, (it, _))| !is_of_the_jdk(&it.method))
            .filter(|(at, _)| *at > 0);
        let caller = caller.map(|(_, (named, it))| {
            line_of(it).map_or(named.method.clone(), |line| format!("{}:{line}", named.method).into())
        });
        let is_complete = trace.cut.is_none() && frames.len() == java.len();
        frames.reverse();
        let site = Arc::new(Site { frames, is_complete, class, line: java.first().and_then(line_of), caller });
        let site = self.sites.get(&site).cloned().unwrap_or(site);
        self.sites.insert(site.clone());
        self.hits.push(Hit {
            tid: sample.tid,
            site,
            pc,
            is_for_a_buffer,
            is_instance,
            object_bytes,
            buffer_bytes,
            scale: 1.0,
        });
        Ok(())
    }

    /// The class and the size that were asked for. The VM keeps them on the stack, after a vtable and the thread.
    /// Earlier requests linger in the gaps of its frames, so the one for the class that the bytecode names comes first.
    fn request_on(&self, stack: &[u8], thread: Addr, expected: Option<&str>) -> Option<(Arc<str>, u64)> {
        let (probe, library) = (self.code.probe, &self.code.probe.vm.libjvm.module);
        let words: Vec<_> =
            stack.as_chunks().0.iter().take(SEARCHED_WORDS).map(|word| Addr(u64::from_le_bytes(*word))).collect();
        let requests =
            words.array_windows().filter(|_| self.has_requests).filter_map(|[first, second, owner, klass, size]| {
                // JDK 11 has the heap in between.
                let has_vtable = [first, second].iter().any(|word| (library.base..library.end).contains(word));
                let is_request = has_vtable && *owner == thread && (1..1 << 32).contains(&size.0);
                let klass = Some(Klass(*klass))
                    .filter(|klass| is_request && klass.extends(probe, "java.lang.Object").is_ok())?;
                Some((klass.name(probe).ok()?, size.0 * 8))
            });
        requests.min_by_key(|(class, _)| Some(&**class) != expected)
    }

    /// What the instruction that has just run added to the counter, if it is x86-64's `add [thread + counter], register`.
    fn added(&self, registers: &Registers) -> Option<u64> {
        /// The first eight registers as instructions number them, by their numbers in DWARF.
        const DWARF_NUMBERS: [usize; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
        let probe = self.code.probe;
        let [prefix, opcode, operands, displacement @ ..] = probe.array::<7>(registers.pc.offset(-7)).ok()?;
        let is_to_counter =
            u64::from(u32::from_le_bytes(displacement)) == probe.layout::<AllocatedBytes>().ok()?.of_thread.offset;
        let is_addition = Arch::HOST == Arch::X86_64 && prefix & 0xf8 == 0x48 && opcode == 0x01 && operands >> 6 == 2;
        let number = usize::from(operands >> 3 & 7);
        let register = if prefix & 4 == 0 { *DWARF_NUMBERS.get(number)? } else { 8 + number };
        registers.general.get(register).copied().filter(|_| is_addition && is_to_counter)
    }

    /// The class that a bytecode makes, and whether it is no array.
    fn made_by(&mut self, frame: JavaFrame) -> Option<(Arc<str>, bool)> {
        let probe = self.code.probe;
        let decode = || {
            let pool = frame.method.pool(probe).ok()?;
            let instruction =
                Instruction::decode(&Restorer::new(probe, pool).ok()?.bytecode(frame.method).ok()?, frame.bci?)?;
            let named = || pool.class_name(probe, instruction.pool_index()?).ok();
            let class = match (instruction.opcode, &instruction.operand) {
                (_, Operand::Primitive(element)) => array_of_primitive(element)?,
                (opcode::ANEWARRAY, _) => array_of(&named()?),
                (opcode::NEW | opcode::MULTIANEWARRAY, _) => named()?,
                _ => return None,
            };
            Some((class.into(), instruction.opcode == opcode::NEW))
        };
        self.classes_by_bytecode.entry(frame).or_insert_with(decode).clone()
    }
}
