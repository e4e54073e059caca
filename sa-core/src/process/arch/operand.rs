//! The memory operand of an instruction, from its text in any syntax that rsa writes.

/// A register and a fixed distance from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand<'a> {
    pub base: &'a str,
    pub offset: i64,
}

/// `0x1c`, `-8`, `#16` or `$4`.
pub fn number(text: &str) -> Option<i64> {
    let text = text.trim().trim_start_matches(['#', '$', '+']);
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| i64::from_str_radix(hex, 16)).ok()?.checked_mul(sign)
}

impl<'a> Operand<'a> {
    /// `None` if there is none, or it has an index. A compressed reference that is scaled from the heap's base is a base.
    pub fn of(text: &'a str) -> Option<Self> {
        let (registers, offset) = match text.split_once('[') {
            Some((_, rest)) => {
                let inside = rest.split(']').next()?;
                let split =
                    inside.rfind(',').or_else(|| inside.rfind(['+', '-'])).and_then(|at| inside.split_at_checked(at));
                let split =
                    split.and_then(|(registers, last)| Some((registers, number(last.trim_start_matches(','))?)));
                split.unwrap_or((inside, 0))
            }
            None => {
                let (before, rest) = text.split_once('(')?;
                (rest.split(')').next()?, before.rsplit([' ', ',', '*']).next().and_then(number).unwrap_or(0))
            }
        };
        let mut parts = registers.split(['+', '*', ',']).map(|part| part.trim().trim_start_matches('%'));
        match [parts.next(), parts.next(), parts.next()] {
            [Some(base), None, _] | [Some("r12"), Some(base), Some("8")] => Some(Self { base, offset }),
            _ => None,
        }
    }

    pub fn is_on_stack(self) -> bool {
        matches!(self.base, "rsp" | "sp")
    }

    /// HotSpot keeps the current thread in one register.
    pub fn is_in_thread(self) -> bool {
        matches!(self.base, "r15" | "x28")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_syntax_gives_the_same() {
        let of = |text| Operand::of(text).map(|it| (it.base, it.offset));
        assert_eq!(["mov rax, [r15+0x1b8]", "mov 0x1b8(%r15), %rax"].map(of), [Some(("r15", 0x1b8)); 2]);
        assert_eq!(["mov eax, [r12+r10*8+0xc]", "mov 0xc(%r12,%r10,8), %eax"].map(of), [Some(("r10", 12)); 2]);
        assert_eq!(
            ["ldr x0, [x28, #0x30]", "str w1, [sp, #-8]", "ldr x0, [x1]"].map(of),
            [("x28", 48), ("sp", -8), ("x1", 0)].map(Some)
        );
        assert_eq!(["mov eax, [rbx+rcx*4+0x10]", "ldr x0, [x1, x2]", "add eax, 8"].map(of), [None; 3]);
    }
}
