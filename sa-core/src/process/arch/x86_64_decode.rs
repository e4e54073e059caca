//! Decodes x86-64.

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Formatter, FormatterOutput, FormatterTextKind, GasFormatter, Instruction,
    IntelFormatter, MemorySizeOptions, Mnemonic, OpKind, Register,
};

use super::decode::{Decoded, Flow};
use crate::Addr;
use crate::report::Syntax;

const LONGEST_INSTRUCTION: u64 = 15;
/// A constant in this range is taken for a pointer.
const POINTERS: std::ops::Range<u64> = 1 << 32..1 << 47;

pub fn decode(bytes: &[u8], start: Addr, boundaries: &[Addr], syntax: Syntax) -> Vec<Decoded> {
    let mut formatter = formatter(syntax);
    // The VM patches jumps over longer instructions, and what is left of those ends where some other jump lands.
    let mut landings: Vec<_> =
        sweep(bytes, start, boundaries, &[]).iter().filter_map(|it| target(it.1.as_ref()?)).collect();
    landings.sort();
    let describe = |(span, instruction): (std::ops::Range<usize>, Option<Instruction>)| match instruction {
        Some(instruction) => describe(&instruction, formatter.as_mut()),
        None => data(start.plus(span.start as u64), bytes.get(span).unwrap_or_default()),
    };
    sweep(bytes, start, boundaries, &landings).into_iter().map(describe).collect()
}

fn formatter(syntax: Syntax) -> Box<dyn Formatter> {
    let mut formatter: Box<dyn Formatter> = match syntax {
        Syntax::Intel => Box::new(IntelFormatter::new()),
        Syntax::Att => Box::new(GasFormatter::new()),
    };
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    options.set_memory_size_options(MemorySizeOptions::Default);
    formatter
}

type Piece = (std::ops::Range<usize>, Option<Instruction>);

/// Cuts the bytes into instructions, and data where none fits before the next boundary.
fn sweep(bytes: &[u8], start: Addr, boundaries: &[Addr], landings: &[Addr]) -> Vec<Piece> {
    let next_of = |all: &[Addr], after: Addr| all.get(all.partition_point(|it| *it <= after)).copied();
    let (mut pieces, mut offset, mut remains_end) = (Vec::new(), 0, start);
    let mut decoder = Decoder::new(64, bytes, DecoderOptions::NONE);
    while offset < bytes.len() && decoder.set_position(offset).is_ok() {
        let at = start.plus(offset as u64);
        decoder.set_ip(at.0);
        let instruction = decoder.decode();
        let landing = next_of(landings, at).filter(|landing| *landing < remains_end);
        let room = next_of(boundaries, at).into_iter().chain(landing).min().map_or(u64::MAX, |limit| limit.since(at));
        let fits = !instruction.is_invalid() && instruction.len() as u64 <= room;
        let length = match fits {
            true => instruction.len(),
            false if room <= LONGEST_INSTRUCTION => (room as usize).min(bytes.len() - offset),
            false => 1,
        };
        if fits && instruction.is_jmp_near() {
            remains_end = Addr(instruction.next_ip()).plus(LONGEST_INSTRUCTION);
        }
        pieces.push((offset..offset + length, fits.then_some(instruction)));
        offset += length;
    }
    pieces
}

fn target(instruction: &Instruction) -> Option<Addr> {
    Addr(instruction.near_branch_target()).non_null()
}

fn data(addr: Addr, bytes: &[u8]) -> Decoded {
    let text = format!(".byte {}", bytes.iter().map(|byte| format!("{byte:#x}")).collect::<Vec<_>>().join(", "));
    let (length, normalized, flow) = (bytes.len() as u64, ".byte".into(), Flow::Data);
    Decoded {
        addr,
        length,
        text,
        normalized,
        flow,
        target: None,
        memory: None,
        constant: None,
        sets_trap_request: false,
        remark: None,
    }
}

fn describe(instruction: &Instruction, formatter: &mut dyn Formatter) -> Decoded {
    let constant = (0..instruction.op_count()).find_map(|operand| match instruction.op_kind(operand) {
        OpKind::Immediate32to64 => Some(instruction.immediate32to64() as u64),
        _ => instruction.try_immediate(operand).ok(),
    });
    let is_absolute = instruction.op_kinds().any(|kind| kind == OpKind::Memory)
        && matches!(instruction.memory_base(), Register::None | Register::RIP)
        && instruction.memory_index() == Register::None;
    let memory = is_absolute.then(|| Addr(instruction.memory_displacement64()));
    let hides = [memory.map(|it| it.0), constant.filter(|it| POINTERS.contains(it))];
    let mut output = Output { hidden: hides.map(|it| it.map(|it| format!("{it:#x}"))), ..Output::default() };
    formatter.format(instruction, &mut output);
    if instruction.memory_base() == Register::RSP && instruction.memory_displacement64() < 1 << 31 {
        let mut plain = *instruction;
        plain.set_memory_displacement64(0);
        plain.set_memory_displ_size(0);
        let mut without_slot = Output { hidden: output.hidden.clone(), ..Output::default() };
        formatter.format(&plain, &mut without_slot);
        output.normalized = without_slot.normalized;
    }
    let flow = match instruction.flow_control() {
        FlowControl::ConditionalBranch => Flow::Branch,
        FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => Flow::Jump,
        FlowControl::Call | FlowControl::IndirectCall => Flow::Call,
        FlowControl::Return | FlowControl::Exception => Flow::Stop,
        _ if instruction.mnemonic() == Mnemonic::Hlt => Flow::Stop,
        _ => Flow::Next,
    };
    Decoded {
        addr: Addr(instruction.ip()),
        length: instruction.len() as u64,
        text: output.text,
        normalized: if instruction.mnemonic() == Mnemonic::Nop { "nop".into() } else { output.normalized },
        flow,
        target: target(instruction),
        memory,
        constant,
        sets_trap_request: instruction.mnemonic() == Mnemonic::Mov && instruction.op0_register() == Register::ESI,
        remark: None,
    }
}

#[derive(Default)]
struct Output {
    text: String,
    normalized: String,
    /// The spellings of the addresses in the instruction.
    hidden: [Option<String>; 2],
}

impl FormatterOutput for Output {
    fn write(&mut self, text: &str, kind: FormatterTextKind) {
        let is_address = matches!(kind, FormatterTextKind::LabelAddress | FormatterTextKind::FunctionAddress)
            || self.hidden.iter().flatten().any(|hidden| hidden == text);
        self.text.push_str(text);
        self.normalized.push_str(if is_address { "addr" } else { text });
    }

    fn write_register(&mut self, _: &Instruction, _: u32, _: Option<u32>, text: &str, register: Register) {
        self.text.push_str(text);
        // The stack pointer and the current thread are the same in every method.
        match register {
            Register::RSP | Register::R15 => self.normalized.push_str(text),
            _ => self.normalized.push_str(&format!("reg{}", register.size() * 8)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn one(bytes: &[u8], syntax: Syntax) -> Decoded {
        decode(bytes, Addr(0x1000), &[], syntax).remove(0)
    }

    #[test]
    fn both_syntaxes_and_the_form_for_comparing() {
        let spill = [0x4c, 0x89, 0x54, 0x24, 0x18];
        assert_eq!(one(&spill, Syntax::Intel).text, "mov [rsp+0x18], r10");
        assert_eq!(one(&spill, Syntax::Att).text, "mov %r10, 0x18(%rsp)");
        assert_eq!(one(&spill, Syntax::Intel).normalized, "mov [rsp], reg64");
        let call = one(&[0xe8, 0x0b, 0, 0, 0], Syntax::Intel);
        assert_eq!((call.target, call.normalized.as_str()), (Some(Addr(0x1010)), "call addr"));
    }

    #[test]
    fn the_remains_of_a_patched_instruction_are_data() {
        // A jump to a stub, two stray bytes, `ret`, and the stub's jump back to that.
        let decoded = decode(&[0xe9, 3, 0, 0, 0, 0x00, 0x48, 0xc3, 0xeb, 0xfd], Addr(0x1000), &[], Syntax::Intel);
        let texts: Vec<_> = decoded.iter().map(|it| it.text.as_str()).collect();
        assert_eq!(texts, ["jmp 0x1008", ".byte 0x0, 0x48", "ret", "jmp 0x1007"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_bytes_are_covered_once_and_no_boundary_is_crossed(bytes: Vec<u8>, cut in 0..100u64) {
            let decoded = decode(&bytes, Addr(0), &[Addr(cut)], Syntax::Intel);
            prop_assert_eq!(decoded.iter().try_fold(Addr(0), |at, it| (it.addr == at).then(|| it.addr.plus(it.length))), Some(Addr(bytes.len() as u64)));
            prop_assert!(!decoded.iter().any(|it| it.addr.0 < cut && cut < it.addr.plus(it.length).0));
        }
    }
}
