//! Annotated instructions as lines, for every view that shows machine code.

use std::ops::Range;

use sa_core::report::{CodeScope, Disassembly, LoopSummary, MachineInstruction, Samples, Syntax, UncommonTrap};
use sa_core::{Addr, Inspector, SampleOptions};

use super::arrows::Margin;
use super::links;
use crate::doc::Link;
use crate::views::prelude::*;

const MNEMONIC_WIDTH: usize = 7;
const OPERANDS_WIDTH: usize = 30;
pub const SHARE_WIDTH: usize = 7;
const ENOUGH_SAMPLES: f64 = 2000.0;

/// The option of every view that disassembles.
#[derive(clap::Args)]
pub struct SyntaxArg {
    /// How x86 instructions are written
    #[arg(long, value_enum, default_value = "intel", ignore_case = true)]
    syntax: SyntaxName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SyntaxName {
    Intel,
    Att,
}

impl SyntaxArg {
    pub fn get(&self) -> Syntax {
        match self.syntax {
            SyntaxName::Intel => Syntax::Intel,
            SyntaxName::Att => Syntax::Att,
        }
    }
}

/// The option that puts each instruction's share of CPU time beside it.
#[derive(clap::Args)]
pub struct ProfileArg {
    /// Sample the JVM for this long, such as 5s, and show each row's share of the CPU
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    profile: Option<Duration>,
    /// Samples for each second of CPU time [default: enough for 2,000 of a busy thread, from 100 to 1,000]
    #[arg(long, value_name = "HZ", requires = "profile", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    frequency: Option<u32>,
}

impl ProfileArg {
    pub fn is_given(&self) -> bool {
        self.profile.is_some()
    }

    /// Samples the JVM that `codes` were read from, if that was asked for. The reading has what it cost.
    pub fn apply(
        &self,
        jvm: &Inspector,
        cx: &Context,
        codes: &mut [&mut Disassembly],
    ) -> Result<Reading<Option<Samples>>> {
        let Some(duration) = self.profile else { return Ok(Reading::new(None, Vec::new(), None)) };
        let mut options = SampleOptions::default();
        options.duration = duration;
        options.frequency =
            self.frequency.unwrap_or((ENOUGH_SAMPLES / duration.as_secs_f64()).clamp(100.0, 1000.0) as u32);
        let sampled = jvm.sample(&options, cx.budget)?;
        for code in codes {
            // Other code may have taken its place meanwhile.
            let id = code.nmethod.as_ref().map(|nmethod| nmethod.compile_id);
            let own = sampled.report.instructions.iter().filter(|it| it.compile_id == id);
            code.attach_samples(own.map(|it| (it.address, it.samples)), sampled.report.samples);
        }
        Ok(sampled.map(Some))
    }
}

/// Adds the warnings and the pause of `other` to a reading.
pub fn absorb<T, U>(reading: &mut Reading<T>, other: Reading<U>) {
    reading.warnings.extend(other.warnings);
    reading.pause_ms = reading.pause_ms.into_iter().chain(other.pause_ms).reduce(|a, b| a + b);
}

/// Adds the column of CPU time, if there is a `total` of samples.
pub fn with_share(line: Line, samples: u64, total: Option<u64>) -> Line {
    let Some(total) = total else { return line };
    let share = units::ratio(samples, total);
    let text = if samples == 0 { String::new() } else { format!("{:.2}%", share * 100.0) };
    line.span(if share >= 0.05 { Tone::Bad } else { Tone::Warn }, format!("{text:>SHARE_WIDTH$} "))
}

pub struct Printer<'a> {
    code: &'a Disassembly,
    is_tui: bool,
    /// Whether text shows the instructions of traps. The TUI always has them, folded.
    pub unfolds_traps: bool,
    pub shows_bytes: bool,
    /// The address to select.
    pub focus: Option<Addr>,
}

impl<'a> Printer<'a> {
    pub fn new(code: &'a Disassembly, page: &Page) -> Self {
        Self { code, is_tui: page.is_tui(), unfolds_traps: false, shows_bytes: false, focus: None }
    }

    /// With the short places and names of the TUI, for half a screen.
    pub fn narrow(code: &'a Disassembly) -> Self {
        Self { code, is_tui: true, unfolds_traps: false, shows_bytes: false, focus: None }
    }

    /// The instructions with these indexes, under their labels and scopes, and with their shares of any samples.
    pub fn lines(&self, range: Range<usize>) -> Vec<Line> {
        self.lines_of_each(range).into_iter().flatten().collect()
    }

    /// The same lines, apart for each instruction.
    pub fn lines_of_each(&self, range: Range<usize>) -> Vec<Vec<Line>> {
        let shown = &self.code.instructions[range.clone()];
        let row_of =
            |target| self.code.index_of(target).filter(|index| range.contains(index)).map(|it| it - range.start);
        let branches = shown.iter().enumerate().filter(|(_, it)| it.trap.is_none());
        let branches = branches.filter_map(|(row, it)| Some((row, row_of(it.target?)?)));
        let margin = Margin::new(shown.len(), branches.filter(|(_, to)| shown[*to].trap.is_none()).collect());
        let (mut all, mut scopes) = (vec![Vec::new(); shown.len()], &[][..]);
        for ((row, instruction), lines) in shown.iter().enumerate().zip(&mut all) {
            let comment = |depth| self.blank(depth).dim(margin.above(row));
            let trap = instruction.trap.as_ref();
            let depth = usize::from(trap.is_some());
            lines.extend(instruction.labels.iter().map(|label| comment(0).span(Tone::Heading, format!("[{label}]"))));
            if let Some(trap) = trap.filter(|trap| row == 0 || shown[row - 1].trap.as_ref() != Some(trap)) {
                let tail = &shown[row..row + shown[row..].iter().take_while(|it| it.trap == instruction.trap).count()];
                lines.push(self.trap_line(trap, tail, margin.above(row)));
                scopes = &[];
            }
            if trap.is_some() && !self.is_tui && !self.unfolds_traps {
                continue;
            }
            if *instruction.scopes != *scopes {
                scopes = &instruction.scopes;
                for (level, scope) in scopes.iter().enumerate() {
                    let lead = if level > 0 {
                        "    in "
                    } else if instruction.approximate {
                        " ;~ "
                    } else {
                        " ;  "
                    };
                    let line = self.scope_line(comment(depth + level.min(1)).dim(lead), scope, level == 0);
                    lines.push(line.folded(level == 0).key(format!("{} {level}", instruction.address)));
                }
            }
            if instruction.loop_head {
                let summary =
                    instruction.loop_summary.as_ref().map(|it| format!(": {}", loop_text(it))).unwrap_or_default();
                lines.push(
                    comment(depth).span(Tone::Kind(3), format!(" ;  loop, depth {}{summary}", instruction.loop_depth)),
                );
            }
            let tone = if instruction.loop_depth > 0 { Tone::Kind(3) } else { Tone::Dim };
            lines.push(self.instruction(self.start(depth, instruction).span(tone, margin.beside(row)), instruction));
        }
        all
    }

    /// One instruction with no margin and no scopes.
    pub fn bare(&self, depth: usize, instruction: &MachineInstruction) -> Line {
        self.instruction(self.start(depth, instruction), instruction)
    }

    /// The TUI has few columns, so it counts from the first instruction.
    fn place(&self, address: Addr) -> String {
        let first = self.code.instructions.first().map(|first| first.address);
        // A hot region is an excerpt, and keeps the offsets of the whole method.
        let start = self.code.nmethod.as_ref().map(|it| it.code_address).or(first).map_or(0, |start| start.0);
        if self.is_tui { format!("+{:04x}", address.0.wrapping_sub(start)) } else { address.to_string() }
    }

    /// Appends the share of these samples, if the code was sampled.
    pub fn share(&self, line: Line, samples: u64) -> Line {
        with_share(line, samples, self.code.samples)
    }

    fn start(&self, depth: usize, instruction: &MachineInstruction) -> Line {
        let line = self.share(Line::new(depth), instruction.samples.unwrap_or(0));
        line.span(Tone::Address, format!("{} ", self.place(instruction.address)))
    }

    fn blank(&self, depth: usize) -> Line {
        let width = self.code.instructions.first().map_or(0, |first| self.place(first.address).len());
        self.share(Line::new(depth), 0).plain(" ".repeat(width + 1))
    }

    fn instruction(&self, mut line: Line, instruction: &MachineInstruction) -> Line {
        if self.shows_bytes {
            line = line.dim(format!(" {:<22}", instruction.bytes));
        }
        let text = self.with_places(&instruction.text);
        let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
        line = line.span(Tone::Keyword, format!(" {mnemonic:<MNEMONIC_WIDTH$} "));
        let landing =
            instruction.target.and_then(|target| self.code.index_of(target)).map(|it| &self.code.instructions[it]);
        let trap = landing.and_then(|landing| landing.trap.as_ref()).map(|trap| format!("trap: {}", trap.reason));
        let notes = instruction.notes.iter().map(|note| self.with_places(note));
        let notes: Vec<_> = trap
            .into_iter()
            .chain(notes)
            .chain(instruction.touches.clone())
            .chain(instruction.flags.iter().map(|it| it.to_string()))
            .collect();
        line = match (notes.is_empty(), self.is_tui) {
            (true, _) => line.plain(operands),
            (false, true) => line.plain(operands).span(Tone::Literal, format!("  ; {}", notes.join("; "))),
            _ => line
                .plain(format!("{operands:<OPERANDS_WIDTH$}"))
                .span(Tone::Literal, format!(" ; {}", notes.join("; "))),
        };
        let destination = instruction.target.or(instruction.callee);
        line.links.extend(destination.map(|to| Link::new("follow", Command::new("disasm").arg(to))));
        line.links.extend(self.scope_links(&instruction.scopes));
        line.key(instruction.address).focused(self.focus == Some(instruction.address))
    }

    /// Rewrites the addresses inside this code as [`place`](Self::place) does.
    fn with_places(&self, text: &str) -> String {
        let own =
            |word: &str| word.parse().ok().filter(|addr| word.starts_with("0x") && self.code.index_of(*addr).is_some());
        text.split(' ')
            .map(|word| own(word).map_or(word.to_owned(), |addr| self.place(addr)))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn trap_line(&self, trap: &UncommonTrap, tail: &[MachineInstruction], margin: String) -> Line {
        let samples = tail.iter().filter_map(|it| it.samples).sum();
        let scopes = tail.iter().rev().find(|it| it.callee.is_some()).map_or(&[][..], |call| &call.scopes);
        let mut line = self.share(Line::new(0), samples).span(Tone::Address, format!("{} ", self.place(trap.address)));
        line = line.dim(margin).span(Tone::Warn, format!(" trap: {}", trap.reason)).dim(format!(", {}", trap.action));
        if let Some(scope) = scopes.first() {
            line = self.scope_line(line.dim(", at "), scope, false);
        }
        let has_focus = tail.iter().any(|it| Some(it.address) == self.focus);
        line.folded(!has_focus).key(format!("trap {}", trap.address))
    }

    fn scope_line(&self, line: Line, scope: &CodeScope, with_bytecode: bool) -> Line {
        let name = if self.is_tui { links::without_package(&scope.method) } else { &scope.method };
        let mut line = line.span(Tone::Method, name).dim(position(scope));
        if with_bytecode {
            line = line.dim(format!("  {}", scope.bytecode.as_deref().map_or("entry".into(), links::brief_bytecode)));
        }
        line.links = links::to_method("annotate", &scope.method, &scope.descriptor, scope.bci.try_into().ok());
        line
    }

    /// To the bytecode of the compiled method that these scopes stem from.
    fn scope_links(&self, scopes: &[CodeScope]) -> Option<Link> {
        let command = Command::new("annotate").arg(self.code.nmethod.as_ref()?.compile_id);
        Some(Link::new("line by line", command.option("bci", scopes.last()?.bci.max(0))))
    }
}

pub fn loop_text(it: &LoopSummary) -> String {
    let counts = [(it.range_checks, "range check"), (it.spills, "spill"), (it.calls, "call"), (it.polls, "poll")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let counts = counts.map(|(count, noun)| units::counted(count.into(), noun, &format!("{noun}s")));
    let shape = [
        Some(units::counted(it.instructions.into(), "instruction", "instructions")),
        it.vector_bits.map(|bits| format!("{bits}-bit vectors")),
        it.step.map(|step| format!("step {step}")),
    ];
    shape.into_iter().flatten().chain(counts).collect::<Vec<_>>().join(", ")
}

/// `@12 (line 33)`
pub fn position(scope: &CodeScope) -> String {
    format!("@{}{}", scope.bci, scope.line.map(|line| format!(" (line {line})")).unwrap_or_default())
}
