//! Where the user is: tabs in groups, each a stack of visited pages, as in a browser.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sa_core::Inspector;

use super::offer;
use super::page::Pane;
use super::worker::{SharedMemory, new_memory};
use crate::command::Command;
use crate::request::Request;
use crate::view::Tab;
use crate::views;

/// Pages that are further out of sight are read again when the user returns, so that memory stays level.
const TABS_KEPT: u64 = 3;
const PAGES_KEPT: usize = 6;
const LONGEST_TRAIL: usize = 100;

/// A command, and what came of it.
pub struct Visit {
    pub command: Command,
    pub request: Arc<Request>,
    pub memory: SharedMemory,
    pub pane: Option<Pane>,
    /// Why the last run failed.
    pub problem: Option<String>,
    pub warnings: Vec<String>,
    pub pause_ms: Option<f64>,
    pub read_at: Option<Instant>,
    /// Of a recording's entry, in RFC 3339.
    pub recorded_at: Option<String>,
    /// When the last run ended, well or badly.
    pub tried_at: Option<Instant>,
    /// Whether the user named this page, rather than coming past its tab.
    pub is_asked_for: bool,
}

impl Visit {
    pub fn new(command: Command, request: Request, is_asked_for: bool) -> Self {
        let (request, memory, warnings) = (Arc::new(request), new_memory(), Vec::new());
        let (pane, problem, pause_ms, read_at, tried_at) = (None, None, None, None, None);
        let recorded_at = None;
        Self {
            command,
            request,
            memory,
            pane,
            problem,
            warnings,
            pause_ms,
            read_at,
            recorded_at,
            tried_at,
            is_asked_for,
        }
    }

    /// It runs again, and knows nothing of its earlier runs.
    pub fn start_anew(&mut self) {
        (self.memory, self.tried_at) = (new_memory(), None);
    }

    /// What took a stop of the JVM to read is kept, and so is the dashboard's past.
    fn let_go(&mut self) {
        if self.request.job.cost().is_none() && self.command.view() != "overview" && self.pane.take().is_some() {
            self.start_anew();
        }
    }

    /// What running it would cost, while that keeps it from running.
    pub fn unaccepted_cost(&self) -> Option<&'static str> {
        self.request.job.cost().filter(|_| !self.is_asked_for && self.pane.is_none())
    }

    /// Under `--freeze` every reading stops the JVM, so none happens unasked.
    pub fn interval(&self) -> Option<Duration> {
        self.request.job.refresh().filter(|_| !self.request.options.freeze)
    }
}

pub struct OpenTab {
    pub tab: Tab,
    pub stack: Vec<Visit>,
    /// Higher for a tab that was left later.
    recency: u64,
}

pub struct Tabs {
    /// The tabs of a group are neighbours.
    pub all: Vec<OpenTab>,
    pub current: usize,
    switches: u64,
}

impl Tabs {
    /// Those of the tabs that the views declare which the target has.
    pub fn of_target(target: Option<&Inspector>) -> Self {
        let has = |tab: &&Tab| target.is_none_or(|target| offer::has(target, tab.command));
        let mut tabs: Vec<Tab> = views::all().flat_map(|view| view.tabs()).filter(has).copied().collect();
        let declared = tabs.clone();
        let first_of = |group| declared.iter().filter(|tab| tab.group == group).map(|tab| tab.order).min();
        tabs.sort_by_key(|tab| (first_of(tab.group), tab.group, tab.order));
        Self::new(tabs)
    }

    pub fn picker() -> Self {
        Self::new(vec![Tab { group: "JVMs", title: "Choose a JVM", order: 0, command: "ps" }])
    }

    pub fn new(tabs: Vec<Tab>) -> Self {
        let all = tabs.into_iter().map(|tab| OpenTab { tab, stack: Vec::new(), recency: 0 }).collect();
        Self { all, current: 0, switches: 0 }
    }

    pub fn open(&self) -> &OpenTab {
        &self.all[self.current]
    }

    pub fn stack(&mut self) -> &mut Vec<Visit> {
        &mut self.all[self.current].stack
    }

    pub fn groups(&self) -> Vec<&'static str> {
        let mut groups: Vec<_> = self.all.iter().map(|open| open.tab.group).collect();
        groups.dedup();
        groups
    }

    /// The tabs of a group, by index.
    pub fn members(&self, group: &str) -> Vec<usize> {
        (0..self.all.len()).filter(|&index| self.all[index].tab.group == group).collect()
    }

    pub fn select(&mut self, index: usize) {
        self.switches += 1;
        self.all[self.current].recency = self.switches;
        self.current = index;
    }

    pub fn drop_pages_out_of_sight(&mut self) {
        for (index, open) in self.all.iter_mut().enumerate() {
            let is_recent = index == self.current || open.recency + TABS_KEPT > self.switches;
            if open.stack.len() > LONGEST_TRAIL {
                open.stack.remove(1);
            }
            open.stack.iter_mut().rev().skip(if is_recent { PAGES_KEPT } else { 0 }).for_each(Visit::let_go);
        }
    }

    /// Takes out the tabs of these commands, but for the one in sight.
    pub fn remove(&mut self, commands: &[&str]) {
        let current = self.open().tab.command;
        self.all.retain(|open| open.tab.command == current || !commands.contains(&open.tab.command));
        self.current = self.all.iter().position(|open| open.tab.command == current).unwrap_or(0);
    }

    pub fn step(&mut self, by: isize) {
        self.select(wrapped(self.current, by, self.all.len()));
    }

    /// Opens a group on the tab last used in it; if it is open already, on its next tab.
    pub fn select_group(&mut self, number: usize) {
        let members = self.groups().get(number).map(|group| self.members(group)).unwrap_or_default();
        let next = match members.iter().position(|&index| index == self.current) {
            Some(at) => Some(members[wrapped(at, 1, members.len())]),
            None => members.into_iter().rev().max_by_key(|&index| self.all[index].recency),
        };
        if let Some(next) = next {
            self.select(next);
        }
    }

    pub fn step_group(&mut self, by: isize) {
        let groups = self.groups();
        let at = groups.iter().position(|&group| group == self.open().tab.group).unwrap_or(0);
        self.select_group(wrapped(at, by, groups.len()));
    }
}

pub fn wrapped(index: usize, by: isize, len: usize) -> usize {
    (index as isize + by).rem_euclid(len.max(1) as isize) as usize
}
