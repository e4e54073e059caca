//! A program on a real pseudo-terminal, and what its screen shows.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::kill;
use nix::unistd::Pid;
use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};
use tempfile::TempDir;

use crate::support::*;

pub const ESCAPE: &str = "\x1b";

pub struct Terminal {
    /// The program's working directory, which also takes its history and temporary files.
    pub dir: TempDir,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    parser: Arc<Mutex<vt100::Parser>>,
    initial_modes: String,
}

impl Terminal {
    /// `rsa` at 80x24.
    pub fn rsa(arguments: &str) -> Self {
        Self::start(&format!("{RSA} {arguments}"), &[])
    }

    pub fn start(line: &str, environment: &[(&str, &str)]) -> Self {
        let dir = scratch_dir();
        let pair = native_pty_system().openpty(size(80, 24)).unwrap();
        let initial_modes = format!("{:?}", pair.master.get_termios());
        let mut command = CommandBuilder::from_argv(shlex::split(line).unwrap().into_iter().map(Into::into).collect());
        command.cwd(dir.path());
        command.env_remove("NO_COLOR");
        command.env("TERM", "xterm-256color");
        command.env("XDG_STATE_HOME", dir.path());
        command.env("TMPDIR", dir.path());
        environment.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let parser = Arc::new(Mutex::new(vt100::Parser::new(side(24), side(80), 0)));
        let (mut output, screen) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&parser));
        thread::spawn(move || {
            let mut bytes = [0; 8192];
            while let Ok(length @ 1..) = output.read(&mut bytes) {
                screen.lock().unwrap().process(&bytes[..length]);
            }
        });
        Self { dir, keyboard: pair.master.take_writer().unwrap(), master: pair.master, child, parser, initial_modes }
    }

    pub fn keys(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.parser.lock().unwrap().screen_mut().set_size(side(rows), side(columns));
        self.master.resize(size(columns, rows)).unwrap();
        self
    }

    pub fn screen(&self) -> vt100::Screen {
        self.parser.lock().unwrap().screen().clone()
    }

    /// The screen's text, a line to a row.
    pub fn text(&self) -> String {
        let screen = self.screen();
        screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn wait(&mut self, what: &str, holds: impl Fn(&Self) -> bool) -> &mut Self {
        let start = Instant::now();
        while !holds(self) {
            let text = self.text();
            assert!(start.elapsed() < PATIENCE && !text.contains("internal error"), "no {what} on:\n{text}");
            thread::sleep(Duration::from_millis(2));
        }
        self
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.wait(text, |terminal| terminal.text().contains(text))
    }

    #[track_caller]
    pub fn hides(&mut self, text: &str) -> &mut Self {
        self.wait(&format!("end of {text}"), |terminal| !terminal.text().contains(text))
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        kill(Pid::from_raw(self.child.process_id().unwrap().cast_signed()), signal).unwrap();
        self
    }

    pub fn ending(&mut self) -> ExitStatus {
        wait_for_some("the program to end", || self.child.try_wait().unwrap())
    }

    #[track_caller]
    pub fn is_restored(&mut self) -> &mut Self {
        self.wait("restored terminal", |terminal| {
            let screen = terminal.screen();
            let has_its_modes = format!("{:?}", terminal.master.get_termios()) == terminal.initial_modes;
            let is_taken = screen.alternate_screen() || screen.hide_cursor();
            has_its_modes && !is_taken && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        })
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::SIGKILL).ending();
        }
    }
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, pixel_width: 0, pixel_height: 0 }
}

fn side(cells: u16) -> NonZeroU16 {
    cells.try_into().unwrap()
}
