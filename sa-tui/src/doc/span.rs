//! Runs of text, and the tones that stand in for colours.

use super::units;

/// What a piece of text is. The palette decides how that looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Dim,
    Strong,
    Heading,
    Good,
    Warn,
    Bad,
    /// A class name. Where it must be cut, it loses its start.
    Class,
    /// A method name. Where it must be cut, it loses its start.
    Method,
    /// A thread's name. Where it must be cut, it loses its middle, and so keeps its number.
    Thread,
    Keyword,
    Literal,
    Address,
    /// One of eight colours that only tell kinds apart: region types, tiers, receivers.
    Kind(u8),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Span {
    pub text: String,
    pub tone: Tone,
}

impl Span {
    pub fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self { text: text.into(), tone }
    }

    pub fn plain(text: impl Into<String>) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub fn dim(text: impl Into<String>) -> Self {
        Self::new(Tone::Dim, text)
    }

    /// A bar `width` columns wide, filled to `share` (0 to 1).
    pub fn bar(tone: Tone, share: f64, width: usize) -> Self {
        Self::new(tone, units::bar(share, width))
    }
}

impl From<&str> for Span {
    fn from(text: &str) -> Self {
        Self::plain(text)
    }
}

impl From<String> for Span {
    fn from(text: String) -> Self {
        Self::plain(text)
    }
}
