//! The program that `profile -- COMMAND` starts. It has rsa's input and output.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

use sa_core::report::Samples;
use sa_core::{Inspector, SampleOptions};

use crate::views::prelude::{Arc, Context, Error, Reading, Result};

/// What may still run when the profile is done.
#[derive(Default)]
pub struct Launched {
    child: Option<Child>,
    relays: Vec<JoinHandle<()>>,
}

impl Launched {
    pub fn of(child: Child) -> Self {
        Self { child: Some(child), relays: Vec::new() }
    }

    pub fn require_no_target(cx: &Context) -> Result<()> {
        let only = "a command can be launched only from the command line, in place of a target";
        if cx.targets.is_empty() && !cx.page.is_tui() { Ok(()) } else { Err(Error::Usage(only.to_owned())) }
    }

    pub fn spawn(command: &mut Command) -> sa_core::Result<Child> {
        let spawned = command.spawn();
        spawned.map_err(|error| {
            sa_core::Error::Access(format!("cannot start {}: {error}", command.get_program().display()))
        })
    }

    /// Its output may go through rsa, which therefore must not end first.
    pub fn wait(&mut self) -> Option<ExitStatus> {
        self.relays.drain(..).for_each(|relay| drop(relay.join()));
        self.child.take()?.wait().ok()
    }
}

pub fn follow(
    cx: &mut Context,
    command: &[OsString],
    marker: Option<&str>,
    options: &SampleOptions,
) -> Result<Reading<Samples>> {
    Launched::require_no_target(cx)?;
    let (launched, is_seen) = (RefCell::new(Launched::default()), Arc::new(AtomicBool::new(false)));
    let launch = || {
        let output = || if marker.is_some() { Stdio::piped() } else { Stdio::inherit() };
        let mut child =
            Launched::spawn(Command::new(&command[0]).args(&command[1..]).stdout(output()).stderr(output()))?;
        let marker = marker.unwrap_or_default();
        let out = child.stdout.take().map(|from| relay(from, io::stdout(), marker, &is_seen));
        let err = child.stderr.take().map(|from| relay(from, io::stderr(), marker, &is_seen));
        let pid = child.id() as i32;
        launched.replace(Launched { child: Some(child), relays: out.into_iter().chain(err).collect() });
        Ok(pid)
    };
    let has_ended = || launched.borrow_mut().child.as_mut().is_none_or(|child| !matches!(child.try_wait(), Ok(None)));
    let sampled = Inspector::sample_launch(launch, &|| is_seen.load(Relaxed) || has_ended(), options, cx.budget);
    let mut launched = launched.into_inner();
    // Of a program that has ended, the last output comes before the report.
    if launched.child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(Some(_)))) {
        launched.relays.drain(..).for_each(|relay| drop(relay.join()));
    }
    *cx.page.state() = launched;
    let mut reading = sampled?;
    let unseen = marker.filter(|_| !is_seen.load(Relaxed));
    reading.warnings.extend(unseen.map(|marker| format!("the program did not print '{marker}' while it was sampled")));
    Ok(reading)
}

fn relay(
    mut from: impl Read + Send + 'static,
    mut to: impl Write + Send + 'static,
    marker: &str,
    is_seen: &Arc<AtomicBool>,
) -> JoinHandle<()> {
    let (marker, is_seen) = (marker.as_bytes().to_vec(), Arc::clone(is_seen));
    thread::spawn(move || {
        let (mut buffer, mut recent) = ([0; 8192], Vec::<u8>::new());
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            // The program goes on even if nobody reads what it prints.
            let _ = to.write_all(&buffer[..length]).and_then(|()| to.flush());
            recent.drain(..recent.len().saturating_sub(marker.len()));
            recent.extend(&buffer[..length]);
            is_seen.fetch_or(recent.windows(marker.len()).any(|it| it == marker), Relaxed);
        }
    })
}
