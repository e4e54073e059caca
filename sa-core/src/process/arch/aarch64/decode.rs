//! Decodes AArch64. Capstone gives the text, and the meaning is read from the bits.

use std::sync::LazyLock;

use capstone::Capstone;
use capstone::arch::{BuildsCapstone, arm64};
use regex::{Captures, Regex};

use super::sequence;
use super::word::{self, Word};
use crate::process::arch::decode::{Decoded, Flow};
use crate::{Addr, Error, Result};

/// A constant in this range is taken for a pointer.
const POINTERS: std::ops::Range<u64> = 1 << 32..1 << 48;
/// An uncommon trap takes its request as the first Java argument.
const TRAP_REQUEST: u32 = 1;

/// `relocated` are sorted addresses, among which are those of the instructions that hold a reference.
pub fn decode(bytes: &[u8], start: Addr, relocated: &[Addr]) -> Result<Vec<Decoded>> {
    let capstone = Capstone::new().arm64().mode(arm64::ArchMode::Arm).build();
    let capstone = capstone.map_err(|error| Error::Unsupported(format!("the disassembler did not start: {error}")))?;
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|word| Word(u32::from_le_bytes(*word))).collect();
    let code = Code { start, words };
    let instruction = |((index, word), is_data): ((usize, &Word), bool)| {
        let addr = start.index(index as u64, 4);
        (!is_data).then(|| describe(&capstone, *word, addr)).flatten().unwrap_or_else(|| data(*word, addr))
    };
    let mut decoded: Vec<_> = code.words.iter().enumerate().zip(code.data_words()).map(instruction).collect();
    for index in 0..decoded.len() {
        let run = decoded.get_mut(index..).unwrap_or_default();
        code.resolve_constant(run, relocated);
        run.first_mut().into_iter().for_each(|call| code.follow_trampoline(call));
    }
    Ok(decoded)
}

struct Code {
    start: Addr,
    words: Vec<Word>,
}

impl Code {
    fn index(&self, addr: Addr) -> Option<usize> {
        addr.0.checked_sub(self.start.0).map(|distance| distance as usize / 4)
    }

    fn from(&self, addr: Addr) -> &[Word] {
        self.index(addr).and_then(|index| self.words.get(index..)).unwrap_or_default()
    }

    /// For each word, whether an instruction before it shows it to be data.
    fn data_words(&self) -> Vec<bool> {
        let mut is_data = vec![false; self.words.len()];
        for (index, word) in self.words.iter().enumerate() {
            let addr = self.start.index(index as u64, 4);
            let message = sequence::stops_with_message(self.from(addr)).then(|| (addr.plus(4), 8));
            let Some((place, bytes)) = word.literal(addr).or(message) else { continue };
            if let Some(first) = self.index(place).filter(|first| *first > index && is_data.get(index) == Some(&false))
            {
                is_data.iter_mut().skip(first).take(bytes as usize / 4).for_each(|it| *it = true);
            }
        }
        is_data
    }

    /// The value goes to the first instruction of its run, since that is where a relocation points.
    fn resolve_constant(&self, run: &mut [Decoded], relocated: &[Addr]) {
        let Some(first) = run.first_mut().filter(|first| first.flow == Flow::Next) else { return };
        let words = self.from(first.addr);
        let Some((built, register)) = sequence::built(words, first.addr).zip(words.first().map(|it| it.destination()))
        else {
            return;
        };
        if built.is_address {
            first.memory = Some(Addr(built.value));
        } else {
            (first.constant, first.sets_trap_request) = (Some(built.value), register == TRAP_REQUEST);
        }
        let is_relocated = built.instructions > 1 && relocated.binary_search(&first.addr).is_ok();
        let Some((parts, rest)) = run.split_at_mut_checked(built.instructions) else { return };
        if built.is_address || is_relocated || POINTERS.contains(&built.value) {
            parts.iter_mut().for_each(|part| part.normalized = without_number(&part.normalized));
        }
        if let [_, .., last] = parts {
            last.remark = Some(format!("= {:#x}", built.value));
        }
        // A page's last instruction may be a load, and then the register holds what was loaded.
        let is_held = words.get(built.instructions - 1).is_some_and(|last| last.access().is_none());
        if let Some((next, word)) = rest.first_mut().zip(words.get(built.instructions))
            && matches!(word.flow(next.addr), word::Flow::Call(None) | word::Flow::Jump(None))
            && word.source() == register
            && is_held
        {
            next.target = Some(Addr(built.value));
        }
    }

    fn follow_trampoline(&self, call: &mut Decoded) {
        let trampoline = call.target.filter(|_| call.flow == Flow::Call);
        if let Some(callee) = trampoline.and_then(|at| sequence::trampoline(self.from(at), at)) {
            (call.target, call.remark) = (Some(callee), Some(format!("through a trampoline to {callee}")));
        }
    }
}

fn data(word: Word, addr: Addr) -> Decoded {
    Decoded {
        addr,
        length: 4,
        text: format!(".word {:#x}", word.0),
        normalized: ".word".into(),
        flow: Flow::Data,
        target: None,
        memory: None,
        constant: None,
        sets_trap_request: false,
        remark: None,
    }
}

fn describe(capstone: &Capstone, word: Word, addr: Addr) -> Option<Decoded> {
    let decoded = capstone.disasm_count(&word.0.to_le_bytes(), addr.0, 1).ok()?;
    let (mnemonic, operands) = decoded.first().and_then(|it| it.mnemonic().zip(it.op_str()))?;
    let (flow, target) = match word.flow(addr) {
        word::Flow::Next => (Flow::Next, None),
        word::Flow::Branch(target) => (Flow::Branch, Some(target)),
        word::Flow::Jump(target) => (Flow::Jump, target),
        word::Flow::Call(target) => (Flow::Call, target),
        word::Flow::Return | word::Flow::Trap => (Flow::Stop, None),
    };
    let memory = word.near_address(addr).or(word.literal(addr).map(|(place, _)| place));
    let text = format!("{mnemonic} {operands}").trim_end().to_owned();
    let (text, normalized) = match target.or(memory).or(word.page(addr)).zip(text.rsplit_once('#')) {
        Some((place, (before, _))) => (format!("{before}{place}"), normalize(before) + "addr"),
        // After a call, these hold data for the VM and do nothing.
        None if text.starts_with("movk xzr") => (text, "nop".into()),
        None => (text.clone(), normalize(&text)),
    };
    Some(Decoded { text, normalized, flow, target, memory, ..data(word, addr) })
}

/// The stack pointer and the current thread, which is in x28, are the same in every method.
fn normalize(text: &str) -> String {
    static VARYING: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\[sp, #\w+\]|[ \[{][xwbhsdqvzp][0-9]{1,2}(?-u:\b)").ok());
    let neutral = |found: &Captures<'_>| match found.get_match().as_str().split_at(1) {
        ("[", slot) if slot.starts_with("sp") => "[sp]".to_owned(),
        (before, "x28") => format!("{before}x28"),
        (before, register) => format!("{before}{}N", register.trim_end_matches(char::is_numeric)),
    };
    VARYING.as_ref().map_or(text.into(), |varying| varying.replace_all(text, neutral)).into_owned()
}

/// Replaces the first number, which is the only one but for a shift.
fn without_number(text: &str) -> String {
    let Some((before, number)) = text.split_once('#') else { return text.to_owned() };
    format!("{before}addr{}", number.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '-'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn decoded(words: &[u32]) -> Vec<Decoded> {
        decode(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), Addr(0x1000), &[]).unwrap()
    }

    #[test]
    fn a_far_call_has_its_whole_address() {
        let code = decoded(&[0xd28acf08, 0xf2a24688, 0xf2dfffe8, 0xd63f0100]);
        assert_eq!((code[0].constant, code[3].target), (Some(0xffff_1234_5678), Some(Addr(0xffff_1234_5678))));
        assert_eq!(code[2].remark.as_deref(), Some("= 0xffff12345678"));
        assert_eq!(code[1].text, "movk x8, #0x1234, lsl #16");
        assert_eq!(code[1].normalized, "movk xN, addr, lsl #16");
    }

    #[test]
    fn a_call_is_followed_through_its_trampoline() {
        let code = decoded(&[0x94000001, 0x58000048, 0xd61f0100, 0xd503201f, 0xffff]);
        let texts: Vec<_> = code.iter().map(|it| it.text.as_str()).collect();
        assert_eq!(texts, ["bl 0x1004", "ldr x8, 0x100c", "br x8", ".word 0xd503201f", ".word 0xffff"]);
        assert_eq!(code[0].target, Some(Addr(0xffff_d503_201f)));
    }

    #[test]
    fn comparing_ignores_registers_and_slots_but_not_the_thread() {
        let code = decoded(&[0xf9000fea, 0xb9402388, 0x54000041]);
        let forms: Vec<_> = code.iter().map(|it| it.normalized.as_str()).collect();
        assert_eq!(forms, ["str xN, [sp]", "ldr wN, [x28, #0x20]", "b.ne addr"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_words_are_covered_once(words: Vec<u32>) {
            let addresses = decoded(&words).into_iter().map(|it| it.addr.0);
            prop_assert!(addresses.eq((0x1000..).step_by(4).take(words.len())));
        }
    }
}
