//! HotSpot's log. A compilation is announced as it starts, so it is held back until no line can amend it.

use memchr::memmem::Finder;

use super::backlog::Backlog;
use super::record::{self, Record, split_last_word};
use super::statistics::Statistics;
use super::{Compilation, Place, names};
use crate::base::text::{after, leading_number};

/// How many of the latest compile ids can still be amended.
const HELD: u64 = 1 << 15;

/// A time that is glued to other output, and further ahead than this, may begin with that output's digits.
const PLAUSIBLE_SILENCE_MS: u64 = 1000;

/// What other flags print among the records.
const REMARKS: [&str; 6] =
    ["made not compilable", "made not OSR compilable", "### Excluding", "CompileCommand:", "CompilerOracle:", "\\->"];

#[derive(Clone, Default)]
struct Held {
    /// `None` in a free slot.
    id: Option<u64>,
    method: String,
    level: &'static str,
    compiler: Option<&'static str>,
    is_osr: bool,
    is_unified: bool,
    time_us: Option<u64>,
    failure: Option<String>,
    at: Place,
}

pub struct Parser {
    pub records: u64,
    /// By id, modulo `HELD`.
    held: Vec<Held>,
    /// The slots in use, so that a short run is flushed quickly.
    used: Vec<usize>,
    backlog: Backlog,
    has_queue_sizes: bool,
    /// Whether a record has had both an id and a tier. From then on, a lone number before a method is a torn line's tier.
    is_modern: bool,
    colons: Finder<'static>,
}

impl Parser {
    pub fn new() -> Self {
        Self {
            records: 0,
            held: Vec::new(),
            used: Vec::new(),
            backlog: Backlog::default(),
            has_queue_sizes: false,
            is_modern: false,
            colons: Finder::new("::"),
        }
    }

    /// Whether the line is HotSpot's.
    pub fn line(&mut self, line: &str, tally: &mut Statistics) -> bool {
        // -XX:+PrintAssembly repeats the record.
        if line.starts_with("Compiled method (") {
            return true;
        }
        let (mut rest, mut is_known) = (line, false);
        while let Some(colons) = self.colons.find(rest.as_bytes()) {
            let of_jdk6 =
                if self.is_modern || rest.len() < line.len() { None } else { record::parse_jdk6(rest, colons) };
            let parsed = of_jdk6.or_else(|| record::parse(rest, colons));
            if let Some((record, _)) = parsed {
                self.record(record, tally);
                is_known = true;
            }
            // Skipping the whole word keeps a line of many colons from taking quadratic time.
            let word_end = || rest.get(colons..).and_then(|word| word.find(' ')).map_or(rest.len(), |end| colons + end);
            rest = rest.get(parsed.map_or_else(word_end, |(_, end)| end)..).unwrap_or_default();
        }
        is_known
            || self.time(line).or_else(|| self.queue_sizes(line, tally)).or_else(|| self.skipped(line)).is_some()
            || is_remark(line)
    }

    pub fn flush(&mut self, tally: &mut Statistics) {
        for slot in self.used.drain(..) {
            self.held.get_mut(slot).into_iter().for_each(|held| held.release(tally));
        }
        let is_needed = !self.has_queue_sizes;
        self.backlog.flush(&mut |at, size| infer_queue(tally, at, size, is_needed));
    }

    fn record(&mut self, record: Record<'_>, tally: &mut Statistics) {
        self.records += 1;
        self.is_modern |= record.id.is_some() && record.tier.is_some();
        let went_back = record.ms.is_some() && record.ms < tally.now.ms;
        let is_plausible =
            |ms: &u64| !record.is_glued || ms.saturating_sub(tally.now.ms.unwrap_or(0)) <= PLAUSIBLE_SILENCE_MS;
        if let Some(ms) = record.ms.filter(is_plausible) {
            tally.set_clock(ms);
        }
        let message = record.message.unwrap_or_default();
        if message.starts_with("made ") {
            tally.made_not_entrant +=
                u64::from(message.starts_with("made not entrant") && self.is_first_spelling(record));
            return;
        }
        let Some(id) = record.id else {
            let mut torn = Held::default();
            torn.fill(0, record, tally.now);
            return torn.release(tally);
        };
        let failure = message.strip_prefix("COMPILE SKIPPED:").map(reason);
        let mut is_new = true;
        if let Some(held) = self.find(id) {
            // Before JDK 8, OSR compilations have ids of their own.
            let is_same = held.is_osr == record.is_osr
                && (held.method.starts_with(record.method) || record.method.starts_with(&held.method));
            let is_echo = is_same && (failure.is_some() || held.is_unified != record.is_unified || !went_back);
            is_new = !is_echo;
            if is_new {
                // Ids begin again: this is another run's log.
                self.flush(tally);
            }
        }
        if is_new {
            self.hold(id, record, tally);
        }
        if let Some((held, reason)) = self.find(id).zip(failure) {
            held.failure = Some(reason.to_owned());
        }
    }

    /// With both `-XX:+PrintCompilation` and `-Xlog:jit+compilation`, every record comes twice.
    fn is_first_spelling(&mut self, record: Record<'_>) -> bool {
        record.id.and_then(|id| self.find(id)).is_none_or(|held| held.is_unified == record.is_unified)
    }

    fn find(&mut self, id: u64) -> Option<&mut Held> {
        self.held.get_mut((id % HELD) as usize).filter(|held| held.id == Some(id))
    }

    fn hold(&mut self, id: u64, record: Record<'_>, tally: &mut Statistics) {
        let slot = (id % HELD) as usize;
        if self.held.len() <= slot {
            self.held.resize(slot + 1, Held::default());
        }
        let Some(held) = self.held.get_mut(slot) else { return };
        if held.id.is_none() {
            self.used.push(slot);
        }
        held.release(tally);
        held.fill(id, record, tally.now);
        // A native wrapper is made on the spot, and never queued.
        if !record.is_native {
            let (now, is_needed) = (tally.now, !self.has_queue_sizes);
            self.backlog.started(id, now, &mut |at, size| infer_queue(tally, at, size, is_needed));
        }
    }

    /// `-XX:+PrintCompilation2`: `time id [%] [size: 840(512)] time: 3 inlined: 0 bytes`, in milliseconds.
    fn time(&mut self, line: &str) -> Option<()> {
        let (head, ms) = line.strip_suffix(" bytes")?.split_once(" inlined: ")?.0.rsplit_once("time: ")?;
        let time_us = leading_number(ms)?.saturating_mul(1000);
        let head = head.rsplit_once("size: ").map_or(head, |(head, _)| head).trim_end_matches([' ', '%']);
        if let Some(held) = split_last_word(head).1.parse().ok().and_then(|id| self.find(id)) {
            held.time_us.get_or_insert(time_us);
        }
        Some(())
    }

    /// JDK 6 gives a failure a line without the method: `id COMPILE SKIPPED: reason`.
    fn skipped(&mut self, line: &str) -> Option<()> {
        let (id, message) = line.split_once(" COMPILE SKIPPED:")?;
        self.find(id.trim().parse().ok()?)?.failure = Some(reason(message).to_owned());
        Some(())
    }

    /// `-XX:+PrintTieredEvents`: `0.206033: [compile level=3 [method] @-1 queues=5,2 …]`.
    fn queue_sizes(&mut self, line: &str, tally: &mut Statistics) -> Option<()> {
        let (c1, c2) = after(line.strip_suffix(']')?, " queues=")?.split_once(',')?;
        let size = leading_number(c1)?.saturating_add(leading_number(c2)?);
        let seconds = line.split_once(": [").and_then(|(time, _)| time.replace(',', ".").parse::<f64>().ok());
        if let Some(seconds) = seconds {
            tally.set_clock((seconds * 1000.0) as u64);
        }
        self.has_queue_sizes = true;
        tally.queue(tally.now, size, false);
        Some(())
    }
}

impl Held {
    fn fill(&mut self, id: u64, record: Record<'_>, at: Place) {
        record.method.clone_into(&mut self.method);
        self.level = match record.tier.and_then(|tier| names::TIERS.get(tier)) {
            _ if record.is_native => names::NATIVE,
            Some(tier) => tier,
            None if record.id.is_some() => names::UNTIERED,
            None => names::UNKNOWN,
        };
        self.compiler = match (record.compiler, record.tier) {
            (Some("JVMCI"), _) => Some("JVMCI"),
            (Some("C1"), _) | (None, Some(1..=3)) => Some("C1"),
            (Some("C2"), _) | (None, Some(4)) => Some("C2"),
            _ => None,
        };
        (self.id, self.is_osr, self.is_unified, self.at) = (Some(id), record.is_osr, record.is_unified, at);
    }

    fn release(&mut self, tally: &mut Statistics) {
        if self.id.take().is_some() {
            tally.compilation(Compilation {
                method: &self.method,
                level: self.level,
                thread: self.compiler,
                is_osr: self.is_osr,
                time_us: self.time_us.take(),
                failure: self.failure.take().as_deref(),
                at: self.at,
            });
        }
    }
}

fn infer_queue(tally: &mut Statistics, at: Place, size: u64, is_needed: bool) {
    if is_needed {
        tally.queue(at, size, true);
    }
}

fn reason(message: &str) -> &str {
    let bare = ["(retry at different tier)", "(not retryable)"].iter().find_map(|advice| message.split_once(advice));
    bare.map_or(message, |(reason, _)| reason).trim()
}

/// A line of `-XX:+PrintInlining`, or one of the `REMARKS`.
fn is_remark(line: &str) -> bool {
    let call_site = line.trim_start_matches([' ', 's', '!', 'm', 'n']).strip_prefix('@').and_then(leading_number);
    (call_site.is_some() && line.contains("::")) || REMARKS.iter().any(|remark| line.starts_with(remark))
}
