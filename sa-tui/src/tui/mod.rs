//! The terminal UI.
//!
//! The main thread owns the state and draws it. The keyboard, signals and one worker feed it through one channel. The
//! worker and the overview's recorder read the target; the main thread does so only to complete a query.

mod app;
mod cursor;
mod draw;
mod input;
mod keys;
mod offer;
mod page;
mod prompt;
mod tabs;
mod terminal;
mod worker;

#[cfg(test)]
mod tests;

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use crossterm::event::{self, KeyEventKind};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::command::Command;
use crate::error::Result;
use crate::render::palette;
use crate::request::{Options, Request};
use crate::target::Targets;
use app::{App, Effect, Event};
use terminal::Screen;
pub use terminal::require as require_terminal;
use worker::{Done, Task};

/// The time between frames while a spinner turns, and otherwise.
const BUSY_TICK: Duration = Duration::from_millis(80);
const IDLE_TICK: Duration = Duration::from_millis(250);
/// How long cancelled work may take to clear up before rsa exits without it.
const GRACE: Duration = Duration::from_millis(500);

enum Message {
    Event(Event),
    Signal(i32),
}

/// Runs until the user quits, and gives the signal if one ended it instead. `first` opens over the overview.
pub fn run(targets: Targets, defaults: Options, first: Option<(Command, Request)>) -> Result<Option<i32>> {
    terminal::require()?;
    let mut app = App::new(targets, defaults, palette::wants_colour(&io::stdout()));
    if let Some((command, request)) = first {
        app.push(command, request);
    }
    let (messages, inbox) = mpsc::channel();
    forward_signals(messages.clone())?;
    let mut screen = Screen::take()?;
    forward_input(messages.clone());
    let worker = start_worker(messages);
    let ending = serve(&mut app, &mut screen, &inbox, &worker);
    app.cancel();
    drop(screen);
    if worker.send(Task::Drain).is_ok() {
        let deadline = Instant::now() + GRACE;
        let mut rest = std::iter::from_fn(|| inbox.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok());
        rest.find(|message| matches!(message, Message::Event(Event::Done(Done::Drained))));
    }
    // Freeing a large page would only delay the exit.
    std::mem::forget(app);
    Ok(ending?)
}

fn serve(
    app: &mut App,
    screen: &mut Screen,
    inbox: &Receiver<Message>,
    worker: &Sender<Task>,
) -> io::Result<Option<i32>> {
    let mut next = Message::Event(Event::Tick);
    loop {
        let has_exited = !app.has_exited && app.targets.iter().any(|target| !target.is_alive());
        let exit = has_exited.then_some(Message::Event(Event::Exited));
        // All that is waiting is handled before one frame is drawn, so that held keys never queue up.
        for message in exit.into_iter().chain([next]).chain(inbox.try_iter()) {
            let event = match message {
                Message::Event(event) => event,
                Message::Signal(signal) => return Ok(Some(signal)),
            };
            for effect in app.update(event, Instant::now()) {
                match effect {
                    Effect::Work(task) => worker.send(task).map_err(|_| io::Error::other("the worker has ended"))?,
                    Effect::Suspend => screen.suspend()?,
                    Effect::Quit => return Ok(None),
                }
            }
        }
        screen.0.draw(|frame| draw::draw(frame, app))?;
        let tick = if app.running.is_some() { BUSY_TICK } else { IDLE_TICK };
        next = inbox.recv_timeout(tick).unwrap_or(Message::Event(Event::Tick));
    }
}

fn start_worker(messages: Sender<Message>) -> Sender<Task> {
    let (worker, tasks) = mpsc::channel::<Task>();
    let perform = move |task: Task| {
        let is_heard = messages.send(Message::Event(Event::Done(task.perform()))).is_ok();
        crate::memory::give_back();
        is_heard
    };
    thread::spawn(move || tasks.iter().all(perform));
    worker
}

fn forward_signals(messages: Sender<Message>) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])?;
    thread::spawn(move || signals.forever().all(|signal| messages.send(Message::Signal(signal)).is_ok()));
    Ok(())
}

fn forward_input(messages: Sender<Message>) {
    thread::spawn(move || {
        while let Ok(input) = event::read() {
            let event = match input {
                event::Event::Key(key) if key.kind != KeyEventKind::Release => Event::Key(key),
                event::Event::Mouse(mouse) => Event::Mouse(mouse),
                _ => Event::Tick,
            };
            if messages.send(Message::Event(event)).is_err() {
                return;
            }
        }
        let _ = messages.send(Message::Signal(SIGHUP));
    });
}
