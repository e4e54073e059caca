//! The look of each tone. The colours are middle shades of the 256, which read on dark and on light backgrounds.

use std::io::IsTerminal;

use crate::doc::Tone;

pub const ACCENT: u8 = 32;
pub const GREY: u8 = 244;
const KINDS: [u8; 8] = [ACCENT, 35, 172, 134, 37, 168, 100, 99];

pub fn colour(tone: Tone) -> Option<u8> {
    match tone {
        Tone::Plain | Tone::Strong | Tone::Thread => None,
        Tone::Dim => Some(GREY),
        Tone::Heading => Some(ACCENT),
        Tone::Good => Some(35),
        Tone::Warn => Some(172),
        Tone::Bad => Some(167),
        Tone::Class => Some(30),
        Tone::Method => Some(68),
        Tone::Keyword => Some(134),
        Tone::Literal => Some(64),
        Tone::Address => Some(103),
        Tone::Kind(kind) => Some(KINDS[usize::from(kind) % KINDS.len()]),
    }
}

pub fn is_bold(tone: Tone) -> bool {
    matches!(tone, Tone::Strong | Tone::Heading | Tone::Bad)
}

/// Whether `stream` is a terminal whose user has not declined colour.
pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
