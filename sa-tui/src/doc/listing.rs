//! Lines of toned text: stacks, bytecode, machine code and trees.

use std::sync::Arc;

use super::{Command, Link, Linked, Span, Tone};

/// One line. The deeper lines that follow it are its children, and fold under it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    pub depth: usize,
    pub spans: Vec<Span>,
    pub links: Vec<Link>,
    pub key: Option<String>,
    pub folded: bool,
    pub focused: bool,
    pub children: Option<Command>,
}

impl Line {
    pub fn new(depth: usize) -> Self {
        Self { depth, ..Self::default() }
    }

    pub fn span(mut self, tone: Tone, text: impl Into<String>) -> Self {
        self.spans.push(Span::new(tone, text));
        self
    }

    pub fn plain(self, text: impl Into<String>) -> Self {
        self.span(Tone::Plain, text)
    }

    pub fn dim(self, text: impl Into<String>) -> Self {
        self.span(Tone::Dim, text)
    }

    pub fn spans(mut self, spans: impl IntoIterator<Item = Span>) -> Self {
        self.spans.extend(spans);
        self
    }

    /// Names the line, so that the selection and its fold survive a refresh. By default its text does.
    pub fn key(self, key: impl ToString) -> Self {
        Self { key: Some(key.to_string()), ..self }
    }

    /// Starts folded in the TUI. Text always shows every line.
    pub fn folded(self, folded: bool) -> Self {
        Self { folded, ..self }
    }

    /// The TUI opens the page with this line selected.
    pub fn focused(self, focused: bool) -> Self {
        Self { focused, ..self }
    }

    /// Fetches the children when the line is first unfolded: the lines of the last listing that `command` presents
    /// are grafted one level below this one.
    pub fn children_from(self, command: Command) -> Self {
        Self { children: Some(command), folded: true, ..self }
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }
}

impl Linked for Line {
    fn links_mut(&mut self) -> &mut Vec<Link> {
        &mut self.links
    }
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub lines: Vec<Line>,
    /// Whether depth is drawn, as the branches of a tree.
    pub branches: bool,
}

impl Listing {
    /// Lines are printed exactly as given, tabs included. Depth only says what folds.
    pub fn verbatim() -> Self {
        Self::default()
    }

    /// Lines are indented by depth, and joined by branches.
    pub fn tree() -> Self {
        Self { branches: true, ..Self::default() }
    }

    pub fn push(&mut self, line: Line) {
        self.lines.push(line);
    }

    pub fn lines(mut self, lines: impl IntoIterator<Item = Line>) -> Self {
        self.lines.extend(lines);
        self
    }
}

/// Takes lines one by one.
pub type LineSink<'a> = &'a mut dyn FnMut(&Line);

/// A verbatim listing whose lines are made as they are printed, for when keeping them would cost more than making them.
#[derive(Clone)]
pub struct Stream(Arc<dyn Fn(LineSink<'_>) + Send + Sync>);

impl Stream {
    pub fn new(write: impl Fn(LineSink<'_>) + Send + Sync + 'static) -> Self {
        Self(Arc::new(write))
    }

    pub fn for_each(&self, mut sink: impl FnMut(&Line)) {
        self.0(&mut sink);
    }

    pub fn to_listing(&self) -> Listing {
        let mut listing = Listing::verbatim();
        self.for_each(|line| listing.push(line.clone()));
        listing
    }
}

/// Two listings, aligned line by line.
#[derive(Clone, Debug)]
pub struct SideBySide {
    pub titles: [String; 2],
    pub pairs: Vec<Pair>,
}

#[derive(Clone, Debug)]
pub struct Pair {
    pub sides: [Option<Line>; 2],
    pub differs: bool,
}

impl SideBySide {
    pub fn new(left: impl Into<String>, right: impl Into<String>) -> Self {
        Self { titles: [left.into(), right.into()], pairs: Vec::new() }
    }

    /// The margin between the sides marks a pair that `differs`: `<` or `>` where one is absent, else `≠`.
    pub fn push(&mut self, left: Option<Line>, right: Option<Line>, differs: bool) {
        self.pairs.push(Pair { sides: [left, right], differs });
    }
}
