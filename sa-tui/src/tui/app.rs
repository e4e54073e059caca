//! The TUI's state, and how work is started and its results taken in. Nothing here touches the target.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{KeyEvent, MouseEvent};
use ratatui::layout::Rect;
use sa_core::{Budget, report};

use super::keys::Action;
use super::page::{Graft, Pane, Viewport};
use super::prompt::Prompt;
use super::tabs::{Tabs, Visit};
use super::worker::{Done, Loaded, SharedMemory, Task, new_memory};
use crate::command::Command;
use crate::doc::{Link, Span, Tone};
use crate::error::Result;
use crate::request::{Options, Request};
use crate::target::Targets;

const MESSAGE_LIFE: Duration = Duration::from_secs(8);

pub enum Event {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Done(Done),
    /// Time has passed, or the window has changed size.
    Tick,
    Exited,
}

pub enum Effect {
    Work(Task),
    Suspend,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The user waits for it.
    Asked,
    Timer,
    /// For the children of the line at this path.
    Graft(u64),
}

pub struct Running {
    ticket: u64,
    /// That of the page which the work is for.
    owner: SharedMemory,
    pub reason: Reason,
    pub budget: Budget,
    pub since: Instant,
    pub notice: Option<String>,
}

pub enum Overlay {
    Help,
    Links { links: Vec<Link>, chosen: usize },
    Text { title: String, entries: Vec<(String, Span)> },
}

/// What a click on a part of the screen does.
#[derive(Clone, Copy, Debug)]
pub enum Hit {
    Action(Action),
    Tab(usize),
    /// Goes back until this many pages are left.
    Crumb(usize),
    Body,
    Link(usize),
}

pub struct App {
    pub targets: Targets,
    pub defaults: Options,
    pub identity: Option<Box<report::Info>>,
    pub has_exited: bool,
    /// Whether the user has stopped the refreshing.
    pub is_held: bool,
    pub tabs: Tabs,
    pub running: Option<Running>,
    pub prompt: Option<Prompt>,
    pub history: Vec<String>,
    pub overlay: Option<Overlay>,
    /// How far an overlay is scrolled.
    pub overlay_top: usize,
    pub message: Option<(Span, Instant)>,
    pub now: Instant,
    /// Set by drawing, as are the hits.
    pub viewport: Viewport,
    pub hits: Vec<(Rect, Hit)>,
    pub effects: Vec<Effect>,
    tickets: u64,
}

impl App {
    /// With no target, it starts at the list of JVMs.
    pub fn new(targets: Targets, defaults: Options, colour: bool) -> Self {
        let mut app = Self {
            targets: Targets::new(),
            defaults,
            identity: None,
            has_exited: false,
            is_held: false,
            tabs: Tabs::picker(),
            running: None,
            prompt: None,
            history: Vec::new(),
            overlay: None,
            overlay_top: 0,
            message: None,
            now: Instant::now(),
            viewport: Viewport { columns: 78, lines: 19, colour },
            hits: Vec::new(),
            effects: Vec::new(),
            tickets: 0,
        };
        if !targets.is_empty() {
            app.adopt(targets);
            app.start_at_the_time_given();
        }
        app
    }

    pub fn update(&mut self, event: Event, now: Instant) -> Vec<Effect> {
        self.now = now;
        self.message.take_if(|(_, at)| now - *at > MESSAGE_LIFE);
        match event {
            Event::Key(key) => self.press(key),
            Event::Mouse(mouse) => self.point(mouse),
            Event::Done(done) => self.take_in(done),
            Event::Exited => self.has_exited = true,
            Event::Tick => {}
        }
        self.schedule();
        std::mem::take(&mut self.effects)
    }

    pub fn visit(&self) -> Option<&Visit> {
        self.tabs.open().stack.last()
    }

    pub fn pane(&self) -> Option<&Pane> {
        self.visit()?.pane.as_ref()
    }

    pub fn pane_mut(&mut self) -> Option<&mut Pane> {
        self.tabs.stack().last_mut()?.pane.as_mut()
    }

    /// Work that the user is waiting for.
    pub fn awaited(&self) -> Option<&Running> {
        self.running.as_ref().filter(|running| running.reason != Reason::Timer)
    }

    /// Whether what is shown can go out of date.
    pub fn is_live(&self) -> bool {
        !self.has_exited && (self.targets.is_empty() || self.targets.iter().any(|target| target.is_live()))
    }

    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.message = Some((Span::new(tone, text), self.now));
    }

    pub fn show(&mut self, overlay: Overlay) {
        (self.overlay, self.overlay_top) = (Some(overlay), 0);
    }

    /// Opens a page over the current one.
    pub fn push(&mut self, command: Command, request: Request) {
        self.open_first_page();
        self.tabs.stack().push(Visit::new(command, request, true));
    }

    pub fn refresh(&mut self) {
        if self.awaited().is_none() {
            self.start(Reason::Asked, None);
        }
    }

    pub fn fetch(&mut self, graft: Graft) {
        match Request::parse(&graft.command, &self.defaults) {
            Ok(request) => self.start(Reason::Graft(graft.path), Some(request)),
            Err(error) => self.say(Tone::Bad, error.to_string()),
        }
    }

    /// Stops the running work, which releases the JVM.
    pub fn cancel(&mut self) {
        if let Some(running) = self.running.take() {
            running.budget.cancel();
        }
    }

    /// As `cancel`, and keeps the page from starting again by itself.
    pub fn give_up(&mut self) {
        self.cancel();
        let now = self.now;
        if let Some(visit) = self.tabs.stack().last_mut() {
            visit.tried_at = Some(now);
            visit.problem = visit.pane.is_none().then(|| "Cancelled.".to_owned());
        }
    }

    fn adopt(&mut self, targets: Targets) {
        self.cancel();
        self.effects.push(Effect::Work(Task::Identify(targets.clone())));
        let tabs = Tabs::of_target(targets.first().map(Arc::as_ref));
        (self.targets, self.tabs, self.identity, self.has_exited) = (targets, tabs, None, false);
    }

    fn open_first_page(&mut self) {
        if self.visit().is_some() {
            return;
        }
        let command = Command::new(self.tabs.open().tab.command);
        // What a view costs is the JVM's time, and a file has no JVM to hold up.
        let is_free = self.targets.first().is_some_and(|target| !target.is_live() && target.views().is_some());
        match Request::parse(&command, &self.defaults) {
            Ok(request) => self.tabs.stack().push(Visit::new(command, request, is_free)),
            Err(error) => self.say(Tone::Bad, error.to_string()),
        }
    }

    /// Keeps the worker on the page in sight: drops work for any other, and starts what is due.
    fn schedule(&mut self) {
        self.open_first_page();
        // Of a JVM that has exited, nothing could be read again.
        if !self.has_exited {
            self.tabs.drop_pages_out_of_sight();
        }
        let is_in_sight =
            |running: &Running| self.visit().is_some_and(|visit| Arc::ptr_eq(&visit.memory, &running.owner));
        if !self.running.as_ref().is_none_or(is_in_sight) {
            self.cancel();
        }
        if let Some(running) = &mut self.running {
            running.notice = running.budget.take_notices().pop().or(running.notice.take());
            return;
        }
        let Some(visit) = self.visit().filter(|visit| visit.unaccepted_cost().is_none()) else { return };
        let is_reading = self.overlay.is_some() || self.is_held;
        let interval = visit.interval().filter(|_| self.is_live() && !is_reading && visit.pane.is_some());
        match (visit.tried_at, interval) {
            (None, _) => self.start(Reason::Asked, None),
            (Some(tried_at), Some(interval)) if self.now >= tried_at + interval => self.start(Reason::Timer, None),
            _ => {}
        }
    }

    /// Runs the page's own request, or another on its behalf.
    fn start(&mut self, reason: Reason, other: Option<Request>) {
        self.cancel();
        let Some(visit) = self.tabs.stack().last_mut() else { return };
        // Costly work that is left halfway must be asked for again.
        visit.is_asked_for = false;
        let owner = Arc::clone(&visit.memory);
        let (request, memory) = match other {
            Some(request) => (Arc::new(request), new_memory()),
            None => (Arc::clone(&visit.request), Arc::clone(&owner)),
        };
        self.tickets += 1;
        let (ticket, budget, targets) = (self.tickets, request.options.budget(), self.targets.clone());
        self.running = Some(Running { ticket, owner, reason, budget: budget.clone(), since: self.now, notice: None });
        self.effects.push(Effect::Work(Task::Run { ticket, request, targets, budget, memory }));
    }

    fn take_in(&mut self, done: Done) {
        match done {
            Done::Ran { ticket, result } => {
                if let Some(running) = self.running.take_if(|running| running.ticket == ticket) {
                    self.load(running.reason, result);
                }
            }
            Done::Identified(identity) => {
                self.identity = identity;
                // After the first page, which is waited for.
                self.effects.push(Effect::Work(Task::FindEmptyTabs(self.targets.clone())));
            }
            Done::EmptyTabs(commands) => self.tabs.remove(&commands),
            Done::Opened(Ok(targets)) => {
                self.message = None;
                self.adopt(targets);
            }
            Done::Saved(Ok(path)) => self.say(Tone::Good, format!("Saved {}", path.display())),
            Done::Opened(Err(error)) => {
                self.message = None;
                let entries = vec![(String::new(), Span::plain(error.to_string()))];
                self.show(Overlay::Text { title: "Cannot open it".to_owned(), entries });
            }
            Done::Saved(Err(error)) => self.say(Tone::Bad, error.to_string()),
            Done::Drained => self.effects.push(Effect::Suspend),
        }
    }

    fn load(&mut self, reason: Reason, result: Result<Loaded>) {
        let (now, viewport) = (self.now, self.viewport);
        let Some(visit) = self.tabs.stack().last_mut() else { return };
        visit.tried_at = Some(now);
        match (reason, result) {
            (Reason::Graft(path), Ok(loaded)) => {
                visit.pane.iter_mut().for_each(|pane| pane.graft(path, &loaded.content));
                visit.warnings.extend(loaded.warnings);
            }
            (Reason::Graft(_), Err(error)) => self.say(Tone::Bad, error.to_string()),
            (_, Ok(Loaded { content, warnings, pause_ms, recorded_at })) => {
                visit.recorded_at = recorded_at;
                match &mut visit.pane {
                    Some(pane) => pane.replace(content),
                    None => visit.pane = Some(Pane::new(content, viewport)),
                }
                (visit.warnings, visit.pause_ms, visit.read_at, visit.problem) = (warnings, pause_ms, Some(now), None);
            }
            (_, Err(error)) => visit.problem = Some(error.to_string()),
        }
    }
}
