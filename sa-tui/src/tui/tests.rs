//! Screens, through `update` and `draw`, with documents in place of a JVM.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use sa_core::Budget;

use super::app::{App, Effect, Event};
use super::page::Content;
use super::worker::{Done, Loaded, Task};
use crate::doc::{
    Cell, CellMap, Command, Doc, Fields, Flames, Gauge, Line, Linked, Listing, Row, Series, SideBySide, Table, Tone,
};
use crate::error::{Error, Result};

struct Run {
    ticket: u64,
    view: String,
    budget: Budget,
}

struct Session {
    app: App,
    terminal: Terminal<TestBackend>,
    now: Instant,
    /// Work that was asked for and not answered, oldest first.
    runs: Vec<Run>,
    has_quit: bool,
}

impl Session {
    /// An 80x24 screen whose first page, which refreshes by itself, shows `doc`.
    fn showing(doc: Doc) -> Self {
        let (app, terminal) = (App::new(Vec::new(), Default::default(), true), Terminal::new(TestBackend::new(80, 24)));
        let mut session =
            Self { app, terminal: terminal.unwrap(), now: Instant::now(), runs: Vec::new(), has_quit: false };
        session.send(Event::Tick).answer(doc);
        session
    }

    fn send(&mut self, event: Event) -> &mut Self {
        for effect in self.app.update(event, self.now) {
            match effect {
                Effect::Work(Task::Run { ticket, request, budget, .. }) => {
                    self.runs.push(Run { ticket, view: request.name.clone(), budget });
                }
                Effect::Quit => self.has_quit = true,
                _ => {}
            }
        }
        self.terminal.draw(|frame| super::draw::draw(frame, &mut self.app)).unwrap();
        self
    }

    fn finish(&mut self, result: Result<Loaded>) -> &mut Self {
        let ticket = self.runs.remove(0).ticket;
        self.send(Event::Done(Done::Ran { ticket, result }))
    }

    fn answer(&mut self, doc: Doc) -> &mut Self {
        self.finish(Ok(Loaded { content: Content::new(doc), warnings: Vec::new(), pause_ms: None, recorded_at: None }))
    }

    fn wait(&mut self, seconds: u64) -> &mut Self {
        self.now += Duration::from_secs(seconds);
        self.send(Event::Tick)
    }

    /// `\n` is Enter, `\x1b` Esc and `\x03` Ctrl-C.
    fn keys(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            self.send(Event::Key(match key {
                '\n' => KeyCode::Enter.into(),
                '\t' => KeyCode::Tab.into(),
                '\x1b' => KeyCode::Esc.into(),
                '\x03' => KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL),
                _ => KeyCode::Char(key).into(),
            }));
        }
        self
    }

    fn click(&mut self, text: &str) -> &mut Self {
        let lines = self.lines();
        let (row, at) = lines.iter().enumerate().find_map(|(row, line)| Some((row, line.find(text)?))).unwrap();
        let (column, kind) = (lines[row][..at].chars().count() as u16, MouseEventKind::Down(MouseButton::Left));
        self.send(Event::Mouse(MouseEvent { kind, column, row: row as u16, modifiers: KeyModifiers::NONE }))
    }

    fn lines(&self) -> Vec<String> {
        let buffer = self.terminal.backend().buffer();
        let lines = buffer.content.chunks(buffer.area.width.into());
        lines.map(|cells| cells.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned()).collect()
    }

    /// The page's lines that are not blank, with single spaces.
    fn page(&self) -> Vec<String> {
        let lines = self.lines();
        let words = |line: &String| line.trim_end_matches('▐').split_whitespace().collect::<Vec<_>>().join(" ");
        lines[3..lines.len() - 2].iter().map(words).filter(|line| !line.is_empty()).collect()
    }

    /// The text that is painted as selected.
    fn selected(&self) -> String {
        let buffer = self.terminal.backend().buffer();
        let page = buffer.content.iter().skip(3 * usize::from(buffer.area.width));
        let text: String =
            page.filter(|cell| cell.bg == ratatui::style::Color::Indexed(25)).map(|cell| cell.symbol()).collect();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        assert!(self.lines().iter().any(|line| line.contains(text)), "no {text:?} in\n{}", self.lines().join("\n"));
        self
    }
}

fn histogram(rows: &[(&str, u64)]) -> Doc {
    let row = |&(name, count): &(&str, u64)| {
        Row::new([Cell::class(name), Cell::count(count)]).link(Command::new("types").arg(name))
    };
    Doc::new().with(Table::new(["class", "count"]).rows(rows.iter().map(row)))
}

fn fruit() -> Doc {
    histogram(&[("Pear", 20), ("Apple", 3), ("Plum", 1000)])
}

fn stacks() -> Doc {
    let lines = [(0, "main"), (1, "at read"), (1, "at serve"), (0, "pricer"), (1, "at price"), (1, "at run")];
    Doc::new().with(Listing::verbatim().lines(lines.map(|(depth, text)| Line::new(depth).plain(text))))
}

fn flames() -> Flames {
    let mut flames = Flames::new();
    for (depth, name, samples) in [(0, "run", 100), (1, "parse", 25), (2, "scan", 5), (1, "price", 75)] {
        flames.push(depth, name, samples, Tone::Plain, Some(Command::new("types").arg(name)));
    }
    flames
}

fn regions(count: usize) -> CellMap {
    let mut map = CellMap::new();
    let kind = map.kind("old", 'O', Tone::Good);
    (0..count).for_each(|index| map.push(kind, 0.5, format!("region {index}"), None));
    map
}

#[test]
fn the_whole_screen_at_80_by_24() {
    let lines = Session::showing(fruit()).keys("j").lines();
    let page = [" CLASS  COUNT", " Pear      20", " Apple      3", " Plum   1,000"];
    assert_eq!(lines[..2], [" rsa  inspects a JVM from outside", " 1 JVMs"]);
    assert_eq!(lines[3..7], page);
    assert_eq!(lines[22], format!("─ → types Apple {} 2/3 · refreshing ─", "─".repeat(45)));
    assert_eq!(lines[23], " Enter attach  / filter  : command  s sort  p hold  w save       ? keys  q quit");
}

#[test]
fn enter_follows_a_link_and_esc_comes_back_to_the_same_row() {
    let mut session = Session::showing(fruit());
    assert_eq!(session.keys("j\n").runs[0].view, "types");
    session.answer(stacks()).shows("Choose a JVM › types Apple").shows("pricer");
    assert_eq!(session.keys("\x1b").selected(), "Apple 3");
}

#[test]
fn columns_sort_by_key_and_by_click() {
    let mut session = Session::showing(fruit());
    assert_eq!(session.keys("s").page(), ["CLASS▲ COUNT", "Apple 3", "Pear 20", "Plum 1,000"]);
    assert_eq!(session.keys("s").page(), ["CLASS COUNT▼", "Plum 1,000", "Pear 20", "Apple 3"]);
    assert_eq!(session.click("COUNT").page(), ["CLASS COUNT▲", "Apple 3", "Pear 20", "Plum 1,000"]);
    assert_eq!(session.keys("s").page(), ["CLASS COUNT", "Pear 20", "Apple 3", "Plum 1,000"]);
}

#[test]
fn a_filter_narrows_as_it_is_typed_and_clearing_it_stays_on_the_row() {
    let mut session = Session::showing(fruit());
    assert_eq!(session.keys("/PL").page()[1..], ["Apple 3", "Plum 1,000"]);
    assert_eq!(session.keys(" !app\n").page()[1..], ["Plum 1,000"]);
    assert_eq!(session.keys("\x1b").page().len(), 4);
    assert_eq!(session.selected(), "Plum 1,000");
}

#[test]
fn a_filtered_outline_keeps_what_is_above_and_below_a_match() {
    assert_eq!(Session::showing(stacks()).keys("-/serve").page(), ["▾ main", "at serve"]);
    assert_eq!(Session::showing(stacks()).keys("/pricer").page(), ["▾ pricer", "at price", "at run"]);
}

#[test]
fn the_selection_sort_and_folds_outlast_a_refresh() {
    let mut session = Session::showing(fruit());
    session.keys("ssj").wait(2).answer(histogram(&[("Apple", 30), ("Pear", 21), ("Plum", 1000)]));
    assert_eq!((session.selected(), &session.page()[2]), ("Pear 21".to_owned(), &"Apple 30".to_owned()));
    let mut session = Session::showing(stacks());
    assert_eq!(session.keys(" ").wait(2).answer(stacks()).page()[..2], ["▸ main +2", "▾ pricer"]);
}

#[test]
fn only_a_page_that_may_refresh_does_so_and_not_while_held() {
    let mut session = Session::showing(fruit());
    assert!(session.keys("p").wait(9).shows("held, 9 s old").runs.is_empty());
    assert!(session.keys(":flags\n").answer(fruit()).keys("p").wait(60).runs.is_empty());
    assert_eq!(session.keys("\x1b").runs[0].view, "ps");
}

#[test]
fn leaving_a_page_cancels_its_work_and_its_late_answer_is_dropped() {
    let mut session = Session::showing(fruit());
    assert!(session.keys("\n").wait(1).shows("Ctrl-C cancels").keys("\x1b").runs[0].budget.is_cancelled());
    assert_eq!(session.answer(stacks()).page()[1], "Pear 20");
}

#[test]
fn ctrl_c_cancels_work_and_quits_when_there_is_none() {
    let mut session = Session::showing(fruit());
    session.keys("\n\x03").shows("Cancelled");
    assert!(session.runs[0].budget.is_cancelled() && !session.has_quit);
    assert_eq!(session.wait(5).runs.len(), 1);
    assert!(session.keys("\x03").has_quit);
}

#[test]
fn failures_warnings_and_the_exit_of_the_jvm_are_said() {
    let mut session = Session::showing(fruit());
    session.keys("\n").finish(Err(Error::Failed("no such type".to_owned()))).shows("no such type").keys("r");
    let warnings = vec!["one region was skipped".to_owned(), "and another".to_owned()];
    session.finish(Ok(Loaded { content: Content::new(fruit()), warnings, pause_ms: None, recorded_at: None }));
    session.shows("Partial: one region was skipped").keys("!").shows("and another").keys("\x1b");
    session.send(Event::Exited).shows("The JVM has exited").shows("Plum");
}

#[test]
fn the_command_line_completes_and_complains() {
    let mut session = Session::showing(fruit());
    session.keys(":typ\tap\t").shows(":types Apple").keys("\x1b");
    session.keys(":flgs\n").shows("unrecognized subcommand 'flgs'").shows("'flags'");
    assert!(!session.keys("\x1b:help quit\n").shows("Leave rsa").has_quit);
    assert!(session.runs.is_empty());
}

#[test]
fn a_hundred_thousand_rows_scroll_under_a_fixed_heading() {
    let table = Table::new(["id"]).lazy_rows(100_000, |index| Row::new([Cell::id(index)]));
    let mut session = Session::showing(Doc::new().with(table));
    assert_eq!(session.keys("G").shows("100,000/100,000").selected(), "99999");
    assert_eq!(session.page()[..2], ["ID", "99982"]);
    assert_eq!(session.keys("g").selected(), "0");
}

#[test]
fn children_are_fetched_when_a_line_unfolds() {
    let parent = Line::new(0).plain("map").children_from(Command::new("types"));
    let mut session = Session::showing(Doc::new().with(Listing::tree().lines([parent])));
    session.keys("l").answer(Doc::new().with(Listing::tree().lines([Line::new(0).plain("size")])));
    assert_eq!(session.page(), ["▾ map", "└─ size"]);
    assert_eq!(session.keys("jhh").page(), ["▸ map +1"]);
}

#[test]
fn a_flame_graph_zooms_and_then_leads_on() {
    let mut session = Session::showing(Doc::new().with(flames()));
    assert_eq!(session.lines()[4].chars().position(|c| c == 'i'), Some(1 + 20 + 3));
    assert_eq!(session.keys("j\n").shows("25.0% · 25 samples · parse").page(), ["▏run", "▏parse", "▏scan"]);
    assert_eq!(session.keys("\x1b").page()[1], "▏parse ▏price");
    assert_eq!(session.keys("l\n\n").shows("› types price").runs.len(), 1);
}

#[test]
fn a_map_names_the_selected_cell() {
    Session::showing(Doc::new().with(regions(100))).keys("llj").shows("─ region 41 ─");
    Session::showing(Doc::new().with(regions(2048))).keys("l").shows("─ region 5 (and 4 more) ─");
}

#[test]
fn the_mouse_selects_opens_and_goes_back() {
    let mut session = Session::showing(fruit());
    assert!(session.click("Plum").runs.is_empty());
    session.click("Plum").answer(stacks()).shows("› types Plum").click("Choose a JVM");
    assert_eq!(session.selected(), "Plum 1,000");
}

#[test]
fn a_long_value_can_be_scrolled_to_or_opened() {
    let row = Row::new([Cell::text("path"), Cell::text(format!("{}END", "x".repeat(90)))]);
    let mut session = Session::showing(Doc::new().with(Table::new(["name", "value"]).rows([row])));
    session.shows("x…").keys("ll").shows("xEND").keys("hh").shows("x…").keys("\n").shows("xEND");
}

fn every_kind_of_block() -> Doc {
    let odd = "漢字\u{1b}[2J\ttext ".repeat(9);
    let mut sides = SideBySide::new(&odd, "b");
    sides.push(Some(Line::new(0).plain(&odd)), None, true);
    let mut doc = fruit()
        .with(Fields::new().field(&odd, &odd))
        .with(Gauge::new(&odd, 1, 2).part(&odd, 5, Tone::Bad).link(Command::new("info")))
        .with(Series::new("load", vec![1.0, f64::NAN, 3.0]).height(2))
        .with(regions(500))
        .with(flames())
        .with(sides);
    doc.blocks.extend(stacks().blocks);
    doc.heading(&odd).note(Tone::Warn, &odd).relate(&odd, Command::new("types").arg(&odd));
    doc
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..crate::seeded() })]

    #[test]
    fn no_keys_at_any_size_break_the_screen(
        steps in prop::collection::vec(("[jjjkhlgG<> +oi?!sS/:ep\n\t\x1b-]{0,12}", 0..130u16, 0..40u16), 1..6),
    ) {
        let mut session = Session::showing(every_kind_of_block());
        for (keys, columns, rows) in steps {
            session.terminal.backend_mut().resize(columns, rows);
            session.keys(&keys).wait(2);
            while !session.runs.is_empty() {
                session.answer(if rows % 3 == 0 { Doc::new() } else { every_kind_of_block() });
            }
            let cells = &session.terminal.backend().buffer().content;
            prop_assert!(!cells.iter().any(|cell| cell.symbol().contains(char::is_control)));
        }
    }
}
