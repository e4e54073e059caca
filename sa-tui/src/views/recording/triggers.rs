//! Commands that run when a condition is met. Each is another rsa, so neither its memory nor its failure is the recorder's.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus, Stdio};
use std::time::Instant;

use nix::sys::resource::{Resource, setrlimit};
use sa_core::Budget;
use sa_core::report::{Finding, GaugeSample};

use super::condition::{Condition, parse_size};
use crate::context::wait;
use crate::views::prelude::{Command, Duration, Error, Result, units};

#[derive(clap::Args)]
#[group(id = "triggers")]
pub struct Args {
    /// Run a command on a finding (`deadlock`, or `finding` for any) or a gauge (`resident>90%`), in FILE.triggers
    #[arg(long, num_args = 2, value_names = ["CONDITION", "COMMAND"])]
    on: Vec<String>,
    /// How long a trigger rests after it has fired
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = humantime::parse_duration)]
    cool_down: Duration,
    /// The most that triggers may keep on disk, in all
    #[arg(long, value_name = "SIZE", default_value = "2G", value_parser = parse_size)]
    trigger_size: u64,
}

struct Trigger {
    condition: Condition,
    line: String,
    fired_at: Option<Instant>,
}

pub struct Triggers<'a> {
    args: &'a Args,
    all: Vec<Trigger>,
    folder: PathBuf,
    /// One at a time, with its line and its folder.
    running: Option<(Child, String, PathBuf)>,
    failures: Vec<String>,
}

impl<'a> Triggers<'a> {
    pub fn new(args: &'a Args, recording: &Path) -> Result<Self> {
        let trigger = |[condition, line]: &[String; 2]| {
            let condition =
                Condition::parse(condition).map_err(|why| Error::Usage(format!("--on {condition}: {why}")))?;
            crate::cli::check_line(line)?;
            // It will run in another folder.
            let line = match Command::parse(line)?.as_ref().map(Command::words) {
                Some([source, script]) if source == "source" => {
                    Command::new(source).arg(std::path::absolute(script)?.display()).to_string()
                }
                _ => line.clone(),
            };
            Ok(Trigger { condition, line, fired_at: None })
        };
        let all = args.on.as_chunks().0.iter().map(trigger).collect::<Result<_>>()?;
        Ok(Self { args, all, folder: recording.with_added_extension("triggers"), running: None, failures: Vec::new() })
    }

    /// Says what has ended or begun.
    pub fn look(&mut self, pid: i32, sample: &GaugeSample, findings: &[Finding]) -> Vec<String> {
        let mut notes = Vec::from_iter(self.reap());
        let is_rested = |it: &Trigger| it.fired_at.is_none_or(|at| at.elapsed() >= self.args.cool_down);
        let ready = self.all.iter_mut().filter(|it| self.running.is_none() && is_rested(it));
        let met = ready.filter_map(|it| Some((it.condition.met_by(sample, findings)?, it)));
        if let Some((cause, trigger)) = met.min_by_key(|(_, it)| it.fired_at) {
            trigger.fired_at = Some(Instant::now());
            let (line, folder) = (trigger.line.clone(), self.folder.join(sample.time.replace(['-', ':'], "")));
            notes.push(match self.start(pid, &line, &folder) {
                Ok(child) => {
                    self.running = Some((child, line.clone(), folder));
                    format!("{cause}: running `{line}`")
                }
                Err(error) => format!("{cause}, but {}", self.fail(format!("`{line}` was not run: {error}"))),
            });
        }
        notes
    }

    fn start(&self, pid: i32, line: &str, folder: &Path) -> io::Result<Child> {
        let room = self.args.trigger_size.saturating_sub(bytes_in(&self.folder));
        if room == 0 {
            return Err(io::Error::other(self.limit()));
        }
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut command = std::process::Command::new("/proc/self/exe");
        command.arg0("rsa").args(["batch", &pid.to_string(), "--keep-going"]).arg(format!("--execute={line}"));
        let output = File::create(folder.join("output.txt"))?;
        command.current_dir(folder).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let limit =
            move || Ok(setrlimit(Resource::RLIMIT_CORE, 0, 0).and(setrlimit(Resource::RLIMIT_FSIZE, room, room))?);
        // SAFETY: plain system calls, which are safe between fork and exec.
        unsafe { command.pre_exec(limit) }.spawn()
    }

    /// Says how the running command has ended, if it has. The kernel limits each of its files, and this their sum.
    fn reap(&mut self) -> Option<String> {
        let (child, ..) = self.running.as_mut()?;
        let is_over = bytes_in(&self.folder) > self.args.trigger_size;
        let status = if is_over { child.kill().and_then(|()| child.wait()).ok()? } else { child.try_wait().ok()?? };
        let (_, line, folder) = self.running.take()?;
        if is_over || is_past_file_limit(status) {
            let _ = fs::remove_dir_all(folder);
            return Some(self.fail(format!("`{line}` was stopped: {}", self.limit())));
        }
        Some(match status.code() {
            Some(0 | 3) => format!("`{line}` has written {}", folder.display()),
            _ => self.fail(format!("`{line}` failed; see {}", folder.join("output.txt").display())),
        })
    }

    fn limit(&self) -> String {
        format!("triggers may keep only {} (--trigger-size)", units::bytes(self.args.trigger_size))
    }

    fn fail(&mut self, failure: String) -> String {
        const MOST: usize = 5;
        self.failures
            .extend((self.failures.len() < MOST && !self.failures.contains(&failure)).then(|| failure.clone()));
        failure
    }

    /// Waits for the running command, unless the user has interrupted. Gives the first failures.
    pub fn finish(mut self, budget: &Budget) -> Vec<String> {
        while self.reap().is_none() && self.running.is_some() {
            if wait(Duration::from_millis(50), budget).is_err() {
                break;
            }
        }
        self.failures
    }
}

fn is_past_file_limit(status: ExitStatus) -> bool {
    std::os::unix::process::ExitStatusExt::signal(&status) == Some(signal_hook::consts::SIGXFSZ)
}

fn bytes_in(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let size =
        |it: fs::DirEntry| it.metadata().ok().map(|file| if file.is_dir() { bytes_in(&it.path()) } else { file.len() });
    entries.filter_map(size).sum()
}
