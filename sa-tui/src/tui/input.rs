//! What keys, clicks and typed commands do.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::app::{App, Effect, Hit, Overlay};
use super::keys::{self, Action};
use super::page::{Graft, Pane};
use super::prompt::{Prompt, Purpose};
use super::tabs::wrapped;
use super::worker::Task;
use crate::command::Command;
use crate::completion::{Builtin, Completer, described_by};
use crate::doc::{Link, Span, Tone};
use crate::error::{Error, Result};
use crate::request::Request;
use crate::views;

const WHEEL_LINES: isize = 3;

const BUILTINS: &[Builtin] = &[
    ("attach", "Leave this JVM for the one with this pid"),
    ("open", "Leave this JVM for a file"),
    ("at", "Go to a time of a recording: 14:03:20, +90s, -5m, or a range A..B"),
    ("save", "Write this page to a file: .json, .csv or text"),
    ("help", "List the keys"),
    ("quit", "Leave rsa"),
];

impl App {
    pub(super) fn press(&mut self, key: KeyEvent) {
        self.message = None;
        let action = keys::action(key);
        match (self.prompt.take(), action) {
            (Some(prompt), Some(Action::Interrupt)) => self.type_in(prompt, KeyCode::Esc.into()),
            (Some(prompt), _) => self.type_in(prompt, key),
            (None, Some(action)) => self.act(action),
            (None, None) => self.overlay = None,
        }
    }

    pub(super) fn point(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        let hit = self.hits.iter().rev().find(|(area, _)| area.contains(position)).copied();
        match (mouse.kind, hit) {
            (MouseEventKind::ScrollUp, _) => self.act(Action::Step(-WHEEL_LINES)),
            (MouseEventKind::ScrollDown, _) => self.act(Action::Step(WHEEL_LINES)),
            (MouseEventKind::ScrollLeft, _) => self.act(Action::Sideways(-1)),
            (MouseEventKind::ScrollRight, _) => self.act(Action::Sideways(1)),
            (MouseEventKind::Down(MouseButton::Right), _) => self.act(Action::Back),
            (MouseEventKind::Down(MouseButton::Left), hit) => {
                self.prompt = None;
                match (self.overlay.take(), hit) {
                    (Some(Overlay::Links { links, .. }), Some((_, Hit::Link(index)))) => {
                        links.into_iter().nth(index).into_iter().for_each(|link| self.follow(link.command));
                    }
                    (None, Some((_, Hit::Action(action)))) => self.act(action),
                    (None, Some((_, Hit::Tab(index)))) => self.tabs.select(index),
                    (None, Some((_, Hit::Crumb(pages)))) => self.tabs.stack().truncate(pages),
                    (None, Some((area, Hit::Body))) => {
                        let (column, line) = (position.x - area.x, position.y - area.y);
                        if self.pane_mut().is_some_and(|pane| pane.click(column.into(), line.into())) {
                            self.act(Action::Open);
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn act(&mut self, action: Action) {
        if let Some(overlay) = self.overlay.take() {
            return self.act_in_overlay(overlay, action);
        }
        match action {
            Action::Quit => self.effects.push(Effect::Quit),
            Action::Interrupt if self.awaited().is_none() => self.effects.push(Effect::Quit),
            Action::Interrupt => {
                self.give_up();
                self.say(Tone::Warn, "Cancelled");
            }
            Action::Suspend => {
                self.give_up();
                self.effects.push(Effect::Work(Task::Drain));
            }
            Action::NextTab(by) => self.tabs.step(by),
            Action::NextGroup(by) => self.tabs.step_group(by),
            Action::Group(number) => self.tabs.select_group(number),
            Action::Time(steps) => self.move_cursor(steps, false),
            Action::TimeLeap(steps) => self.move_cursor(steps, true),
            Action::Open => self.open(),
            Action::Back => self.go_back(),
            Action::Refresh => self.refresh(),
            Action::Hold => self.is_held = !self.is_held,
            Action::Help => self.show(Overlay::Help),
            Action::Links => self.offer_links(),
            Action::Details => self.show_details(),
            Action::Warnings => self.show_warnings(),
            Action::Command => self.ask_for_command(""),
            Action::EditCommand => {
                self.ask_for_command(&self.visit().map(|visit| format!("{} ", visit.command)).unwrap_or_default());
            }
            Action::Filter => {
                self.prompt = self.pane().map(|pane| Prompt::new(Purpose::Filter, pane.filter().text(), None));
            }
            Action::Save => self.prompt = self.pane().map(|_| Prompt::new(Purpose::Save, &self.file_name(), None)),
            _ => {
                if let Some(graft) = self.pane_mut().and_then(|pane| act_on_pane(pane, action)) {
                    self.fetch(graft);
                }
            }
        }
    }

    /// Any key that an overlay has no use for closes it.
    fn act_in_overlay(&mut self, overlay: Overlay, action: Action) {
        self.overlay = match (overlay, action) {
            (Overlay::Links { links, chosen }, Action::Step(by) | Action::NextTab(by)) => {
                Some(Overlay::Links { chosen: wrapped(chosen, by.signum(), links.len()), links })
            }
            (Overlay::Links { links, chosen }, Action::Open)
            | (Overlay::Links { links, .. }, Action::Group(chosen)) => {
                links.into_iter().nth(chosen).into_iter().for_each(|link| self.follow(link.command));
                return;
            }
            (overlay, Action::Step(by) | Action::Leap(by)) => {
                self.overlay_top = self.overlay_top.saturating_add_signed(by);
                Some(overlay)
            }
            (_, Action::Quit | Action::Suspend | Action::Command | Action::EditCommand) => return self.act(action),
            _ => None,
        };
    }

    fn open(&mut self) {
        let Some(pane) = self.pane_mut() else { return self.refresh() };
        if pane.zoom_in() {
            return;
        }
        match (pane.links().first().cloned(), pane.fold()) {
            (Some(link), _) => self.follow(link.command),
            (None, Some(_)) => self.act(Action::Fold),
            (None, None) => self.show_details(),
        }
    }

    /// Undoes one thing: a filter, else a zoom, else the last link followed, else the wait for work.
    fn go_back(&mut self) {
        let is_deep = self.tabs.stack().len() > 1;
        match self.pane_mut() {
            Some(pane) if !pane.filter().text().is_empty() => pane.set_filter(""),
            Some(pane) if pane.is_zoomed() => pane.zoom_out(),
            _ if is_deep => drop(self.tabs.stack().pop()),
            _ => {
                if self.awaited().is_some() {
                    self.give_up();
                }
            }
        }
    }

    /// The links of the selection, then those of the page.
    pub(super) fn all_links(&self) -> Vec<Link> {
        let mut links: Vec<Link> = Vec::new();
        for link in self.pane().iter().flat_map(|pane| [&pane.links(), &pane.content.doc.related[..]].concat()) {
            if links.iter().all(|known| known.command != link.command) {
                links.push(link);
            }
        }
        links
    }

    fn offer_links(&mut self) {
        match self.all_links() {
            links if links.is_empty() => self.say(Tone::Dim, "Nothing links from here"),
            links => self.show(Overlay::Links { links, chosen: 0 }),
        }
    }

    fn show_details(&mut self) {
        if let Some(entries) = self.pane().map(Pane::details).filter(|entries| !entries.is_empty()) {
            self.show(Overlay::Text { title: "In full".to_owned(), entries });
        }
    }

    fn show_warnings(&mut self) {
        let texts = self.visit().into_iter().flat_map(|visit| visit.problem.iter().chain(&visit.warnings));
        match texts.map(|text| ("•".to_owned(), Span::plain(text))).collect::<Vec<_>>() {
            entries if entries.is_empty() => self.say(Tone::Good, "Nothing is missing from this page"),
            entries => self.show(Overlay::Text { title: "What is missing".to_owned(), entries }),
        }
    }

    fn ask_for_command(&mut self, text: &str) {
        let completer =
            Completer::new(BUILTINS, self.pane().map(Pane::names).unwrap_or_default(), self.targets.first().cloned());
        self.prompt = Some(Prompt::new(Purpose::Command, text, Some(completer)));
    }

    fn file_name(&self) -> String {
        let pid = self.targets.first().and_then(|target| target.pid()).map(|pid| format!("-{pid}"));
        format!("{}{}.txt", self.visit().map_or("rsa", |visit| visit.command.view()), pid.unwrap_or_default())
    }

    fn type_in(&mut self, mut prompt: Prompt, key: KeyEvent) {
        let text = prompt.input.value().to_owned();
        let step = if matches!(key.code, KeyCode::Up | KeyCode::BackTab) { -1 } else { 1 };
        match (prompt.purpose, key.code) {
            (Purpose::Filter, KeyCode::Esc) => return self.pane_mut().into_iter().for_each(|pane| pane.set_filter("")),
            (_, KeyCode::Esc) | (Purpose::Filter, KeyCode::Enter) => return,
            (_, KeyCode::Backspace) if text.is_empty() => return,
            (Purpose::Command, KeyCode::Enter) => return self.run_line(text),
            (Purpose::Save, KeyCode::Enter) => return self.save(text.trim()),
            (Purpose::Filter, KeyCode::Up | KeyCode::Down) => self.act(Action::Step(step)),
            (Purpose::Command, KeyCode::Up) if prompt.chosen.is_none() => prompt.recall(&self.history, 1),
            (Purpose::Command, KeyCode::Down) if prompt.is_recalling() => prompt.recall(&self.history, -1),
            (_, KeyCode::Tab | KeyCode::BackTab | KeyCode::Up | KeyCode::Down) => prompt.choose(step),
            _ => prompt.edit(key),
        }
        if let (Purpose::Filter, Some(pane)) = (prompt.purpose, self.pane_mut()) {
            pane.set_filter(prompt.input.value());
        }
        self.prompt = Some(prompt);
    }

    fn save(&mut self, path: &str) {
        if let (Some(visit), Some(pane)) = (self.visit(), self.pane()) {
            let (content, memory) = (Arc::clone(&pane.content), Arc::clone(&visit.memory));
            self.effects.push(Effect::Work(Task::Save { path: path.into(), content, memory }));
        }
    }

    fn run_line(&mut self, line: String) {
        match Command::parse(&line) {
            Ok(None) => return,
            Ok(Some(command)) => self.follow(command),
            Err(error) => self.say(Tone::Bad, error.to_string()),
        }
        self.history.retain(|earlier| *earlier != line);
        self.history.push(line);
    }

    fn follow(&mut self, command: Command) {
        match self.try_follow(command) {
            Ok(()) => {}
            Err(error @ Error::Arguments(_)) => {
                let entries = error.to_string().lines().map(|line| (String::new(), Span::plain(line))).collect();
                self.show(Overlay::Text { title: "Usage".to_owned(), entries });
            }
            Err(error) => self.say(Tone::Bad, error.to_string()),
        }
    }

    fn try_follow(&mut self, command: Command) -> Result<()> {
        match (command.view(), &command.words()[1..]) {
            ("q" | "quit" | "exit", _) => self.effects.push(Effect::Quit),
            ("help", []) => self.show(Overlay::Help),
            ("help", [topic, ..]) => match BUILTINS.iter().find(|(name, _)| name == topic) {
                Some((_, help)) => self.say(Tone::Plain, *help),
                // clap gives a view's help as an error.
                None => return Request::parse(&Command::new("").arg(topic).arg("--help"), &self.defaults).map(drop),
            },
            ("w" | "save", [path]) => self.save(path),
            ("w" | "save", _) => self.act(Action::Save),
            ("attach" | "open", [target]) => {
                let target = target.parse()?;
                self.give_up();
                self.say(Tone::Dim, format!("Opening {target}…"));
                self.effects.push(Effect::Work(Task::Open(target, self.defaults.opening.clone())));
            }
            ("at", time) => self.go_to(time.join(" ").parse()?)?,
            ("attach" | "open", _) => return self.try_follow(Command::new("ps")),
            (word, []) if views::find(word).is_none() && word != "diff" && described_by(word).next().is_some() => {
                return described_by(word).next().map_or(Ok(()), |view| self.try_follow(Command::new(view.name())));
            }
            // A finding of a timeline moves the cursor, so that the pages after it are of its time too.
            ("doctor", [at]) if at.starts_with("--at=") => {
                self.go_to(at.trim_start_matches("--at=").parse()?)?;
                return self.try_follow(Command::new("doctor"));
            }
            _ => {
                let request = Request::parse(&command, &self.defaults)?;
                self.push(command, request);
            }
        }
        Ok(())
    }
}

fn act_on_pane(pane: &mut Pane, action: Action) -> Option<Graft> {
    match action {
        Action::Step(lines) => pane.step(lines),
        Action::Leap(halves) => pane.leap(halves),
        Action::Left => pane.go_left(),
        Action::Right => return pane.go_right(),
        Action::Sideways(steps) => pane.scroll_sideways(steps),
        Action::Fold => return pane.toggle_fold(),
        Action::FoldAll(folded) => pane.fold_all(folded),
        Action::Sort => pane.sort_next(),
        Action::Reverse => pane.sort_reverse(),
        _ => {}
    }
    None
}
