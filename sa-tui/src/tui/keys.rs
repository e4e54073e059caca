//! The one table of keys, from which come dispatch, the footer and the help.

use crossterm::event::KeyCode::{
    self, BackTab, Backspace, Char, Down, End, Enter, Esc, F, Home, Left, PageDown, PageUp, Right, Tab, Up,
};
use crossterm::event::{KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Step(isize),
    /// In half screens.
    Leap(isize),
    Left,
    Right,
    Sideways(isize),
    Open,
    Back,
    Links,
    Details,
    Fold,
    FoldAll(bool),
    NextTab(isize),
    NextGroup(isize),
    Group(usize),
    /// A recording's cursor, by seconds.
    Time(isize),
    TimeLeap(isize),
    Filter,
    Sort,
    Reverse,
    Command,
    EditCommand,
    Refresh,
    Hold,
    Save,
    Warnings,
    Help,
    Interrupt,
    Suspend,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Key {
    Plain(KeyCode),
    Control(char),
}
use Key::{Control, Plain};

pub struct Binding {
    /// The keys as the help names them. The footer shows the first word.
    pub shown: &'static str,
    pub help: &'static str,
    keys: &'static [(Key, Action)],
}

const fn bind(shown: &'static str, help: &'static str, keys: &'static [(Key, Action)]) -> Binding {
    Binding { shown, help, keys }
}

const fn key(c: char) -> Key {
    Plain(Char(c))
}

const FAR: isize = isize::MAX;

#[rustfmt::skip]
pub const BINDINGS: &[Binding] = &[
    bind("↑↓ k j", "move", &[
        (Plain(Up), Action::Step(-1)), (key('k'), Action::Step(-1)),
        (Plain(Down), Action::Step(1)), (key('j'), Action::Step(1)),
    ]),
    bind("PgUp PgDn", "a screen (^B ^F)", &[
        (Plain(PageUp), Action::Leap(-2)), (Control('b'), Action::Leap(-2)),
        (Plain(PageDown), Action::Leap(2)), (Control('f'), Action::Leap(2)),
    ]),
    bind("^U ^D", "half a screen", &[(Control('u'), Action::Leap(-1)), (Control('d'), Action::Leap(1))]),
    bind("g G", "first, last (Home End)", &[
        (key('g'), Action::Step(-FAR)), (Plain(Home), Action::Step(-FAR)),
        (key('G'), Action::Step(FAR)), (Plain(End), Action::Step(FAR)),
    ]),
    bind("←→ h l", "fold, choose or scroll", &[
        (Plain(Left), Action::Left), (key('h'), Action::Left),
        (Plain(Right), Action::Right), (key('l'), Action::Right),
    ]),
    bind("< >", "scroll sideways", &[(key('<'), Action::Sideways(-1)), (key('>'), Action::Sideways(1))]),
    bind("Space", "fold or unfold", &[(key(' '), Action::Fold)]),
    bind("- +", "fold all, unfold all", &[(key('-'), Action::FoldAll(true)), (key('+'), Action::FoldAll(false))]),
    bind("Enter", "follow the link, zoom", &[(Plain(Enter), Action::Open)]),
    bind("Esc", "go back", &[(Plain(Esc), Action::Back), (Plain(Backspace), Action::Back)]),
    bind("o", "all links from here", &[(key('o'), Action::Links)]),
    bind("i", "the row in full", &[(key('i'), Action::Details)]),
    bind("Tab", "next tab (Shift: back)", &[(Plain(Tab), Action::NextTab(1)), (Plain(BackTab), Action::NextTab(-1))]),
    bind("1-9 [ ]", "group of tabs", &[(key('['), Action::NextGroup(-1)), (key(']'), Action::NextGroup(1))]),
    bind(",.{}", "a recording's time", &[
        (key(','), Action::Time(-1)), (key('.'), Action::Time(1)),
        (key('{'), Action::TimeLeap(-1)), (key('}'), Action::TimeLeap(1)),
    ]),
    bind("/", "filter (!word: without)", &[(key('/'), Action::Filter)]),
    bind("s", "sort by the next column", &[(key('s'), Action::Sort)]),
    bind("S", "reverse the order", &[(key('S'), Action::Reverse)]),
    bind(":", "run any command", &[(key(':'), Action::Command)]),
    bind("e", "edit this page's command", &[(key('e'), Action::EditCommand)]),
    bind("r", "read again (F5)", &[(key('r'), Action::Refresh), (Plain(F(5)), Action::Refresh)]),
    bind("p", "hold or resume refreshing", &[(key('p'), Action::Hold)]),
    bind("w", "save as text, JSON or CSV", &[(key('w'), Action::Save)]),
    bind("!", "the page's warnings", &[(key('!'), Action::Warnings)]),
    bind("?", "these keys", &[(key('?'), Action::Help), (Plain(F(1)), Action::Help)]),
    bind("^C", "cancel work, else quit", &[(Control('c'), Action::Interrupt)]),
    bind("^Z", "suspend", &[(Control('z'), Action::Suspend)]),
    bind("q", "quit", &[(key('q'), Action::Quit)]),
];

pub fn action(event: KeyEvent) -> Option<Action> {
    let pressed = match event.code {
        Char(c) if event.modifiers.contains(KeyModifiers::CONTROL) => Control(c),
        Char(digit @ '1'..='9') => return Some(Action::Group(digit as usize - '1' as usize)),
        code => Plain(code),
    };
    BINDINGS.iter().flat_map(|binding| binding.keys).find(|(key, _)| *key == pressed).map(|&(_, action)| action)
}

/// The name of the key for `action`.
pub fn name(action: Action) -> &'static str {
    let binding = BINDINGS.iter().find(|binding| binding.keys.iter().any(|&(_, bound)| bound == action));
    binding.and_then(|binding| binding.shown.split(' ').next()).unwrap_or_default()
}
