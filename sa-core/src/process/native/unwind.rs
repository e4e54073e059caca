//! Steps from a C or C++ frame to its caller by `.eh_frame`, which is read from memory so that no file is needed.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, EvaluationResult, LittleEndian, Location, Register,
    RegisterRule, UnwindContext, UnwindExpression, UnwindSection, Value,
};
use goblin::elf::program_header::{PT_GNU_EH_FRAME, PT_LOAD};

use crate::Addr;
use crate::process::Target;
use crate::process::arch::{Arch, Registers};
use crate::process::reader::Reader;

const MAX_EXPRESSION_STEPS: u32 = 256;

type Section<'a> = EhFrame<EndianSlice<'a, LittleEndian>>;

pub struct UnwindTables {
    index: Vec<u8>,
    entries: Vec<u8>,
    bases: BaseAddresses,
}

pub enum Step {
    Caller(Box<Registers>),
    /// The tables say that the thread began here.
    Outermost,
}

/// A frame's registers, and the stack that it is on.
struct State<'a> {
    registers: &'a Registers,
    word: &'a dyn Fn(Addr) -> Option<u64>,
}

impl UnwindTables {
    pub fn read(target: &Target, base: Addr, bias: Addr) -> Option<Self> {
        let (reader, segments) = (Reader::new(target.memory()), super::image::segments(target, base).ok()?);
        let header = segments.iter().find(|segment| segment.p_type == PT_GNU_EH_FRAME)?;
        let index = reader.bytes(bias.plus(header.p_vaddr), header.p_memsz).ok()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(bias.plus(header.p_vaddr).0);
        let start = Addr(EhFrameHdr::new(&index, LittleEndian).parse(&bases, 8).ok()?.eh_frame_ptr().direct().ok()?);
        // Nothing records where the section ends, so the rest of its segment is taken.
        let loaded = segments.iter().filter(|segment| segment.p_type == PT_LOAD);
        let end = loaded.map(|it| bias.plus(it.p_vaddr).plus(it.p_filesz)).find(|end| *end > start)?;
        Some(Self { entries: reader.bytes(start, end.since(start)).ok()?, index, bases: bases.set_eh_frame(start.0) })
    }

    /// `within` is the frame's pc, less one if that is a return address. `None` if the tables do not cover it.
    pub fn step(
        &self,
        arch: Arch,
        within: Addr,
        registers: &Registers,
        word: &dyn Fn(Addr) -> Option<u64>,
    ) -> Option<Step> {
        let (mut section, state) = (EhFrame::new(&self.entries, LittleEndian), State { registers, word });
        if arch == Arch::AArch64 {
            // Its tables say where return addresses are signed.
            section.set_vendor(gimli::Vendor::AArch64);
        }
        let index = EhFrameHdr::new(&self.index, LittleEndian).parse(&self.bases, 8).ok()?;
        let entry = index.table()?.fde_for_address(&section, &self.bases, within.0, EhFrame::cie_from_offset).ok()?;
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(&section, &self.bases, &mut context, within.0).ok()?;
        let evaluate = |expression, initial| state.evaluate(&section, entry.cie().encoding(), expression, initial);
        let frame = Addr(match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => state.get(*register)?.wrapping_add_signed(*offset),
            CfaRule::Expression(expression) => evaluate(expression, None)?,
        });

        let link = entry.cie().return_address_register();
        let mut general = registers.general;
        let mut pc = state.get(link).filter(|_| arch == Arch::AArch64);
        for (register, rule) in row.registers() {
            let value = match rule {
                RegisterRule::Undefined if *register == link => return Some(Step::Outermost),
                RegisterRule::Offset(offset) => word(frame.offset(*offset)),
                RegisterRule::ValOffset(offset) => Some(frame.offset(*offset).0),
                RegisterRule::Register(other) => state.get(*other),
                RegisterRule::Expression(at) => evaluate(at, Some(frame.0)).and_then(|at| word(Addr(at))),
                RegisterRule::ValExpression(value) => evaluate(value, Some(frame.0)),
                _ => None,
            };
            // In an epilogue the tables still name slots below the stack pointer, whose registers are restored.
            if *register == link {
                pc = Some(value?);
            } else if let Some((slot, value)) = general.get_mut(usize::from(register.0)).zip(value) {
                *slot = value;
            }
        }
        let Some(pc) = pc.filter(|pc| *pc != 0) else { return Some(Step::Outermost) };
        let (sp, fp) = arch.sp_and_fp();
        *general.get_mut(sp)? = frame.0;
        Some(Step::Caller(Box::new(Registers { pc: Addr(pc), sp: frame, fp: Addr(*general.get(fp)?), general })))
    }
}

impl State<'_> {
    fn get(&self, register: Register) -> Option<u64> {
        self.registers.general.get(usize::from(register.0)).copied()
    }

    fn evaluate(
        &self,
        section: &Section<'_>,
        encoding: gimli::Encoding,
        expression: &UnwindExpression<usize>,
        initial: Option<u64>,
    ) -> Option<u64> {
        let mut evaluation = expression.get(section).ok()?.evaluation(encoding);
        evaluation.set_max_iterations(MAX_EXPRESSION_STEPS);
        initial.into_iter().for_each(|value| evaluation.set_initial_value(value));
        let mut progress = evaluation.evaluate();
        loop {
            progress = match progress.ok()? {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresRegister { register, .. } => {
                    let value = if register == gimli::X86_64::RA { self.registers.pc.0 } else { self.get(register)? };
                    evaluation.resume_with_register(Value::Generic(value))
                }
                EvaluationResult::RequiresMemory { address, .. } => {
                    evaluation.resume_with_memory(Value::Generic((self.word)(Addr(address))?))
                }
                _ => return None,
            };
        }
        match evaluation.as_result().first()?.location {
            Location::Address { address } => Some(address),
            _ => None,
        }
    }
}
