//! Taking over the terminal, and giving it back however rsa ends.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::{panic, thread};

use crossterm::event::DisableMouseCapture;
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use signal_hook::consts::SIGTSTP;

use crate::error::{Error, Result};

/// Clicks and the wheel. crossterm's `EnableMouseCapture` would also report every move, a flood over a slow link.
const REPORT_CLICKS: &str = "\x1b[?1000h\x1b[?1006h";

pub struct Screen(pub Terminal<CrosstermBackend<BufWriter<Stdout>>>);

pub fn require() -> Result<()> {
    if io::stdin().is_terminal() && io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|it| it != "dumb")
    {
        return Ok(());
    }
    let remedy =
        "run it in one (ssh -t, docker exec -it), or print a view, such as `rsa threads <pid>`; see rsa --help";
    Err(Error::Failed(format!("the TUI needs a terminal: {remedy}")))
}

impl Screen {
    pub fn take() -> io::Result<Self> {
        let (report, drawing_thread) = (panic::take_hook(), thread::current().id());
        // The panics of other threads reach the screen as errors of their command.
        panic::set_hook(Box::new(move |panic| {
            if thread::current().id() == drawing_thread {
                leave();
                report(panic);
            }
        }));
        crate::memory::before_ending(leave);
        let screen = Self(Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?);
        enter()?;
        Ok(screen)
    }

    /// Stops rsa until the shell resumes it.
    pub fn suspend(&mut self) -> io::Result<()> {
        leave();
        signal_hook::low_level::raise(SIGTSTP)?;
        enter()?;
        let size = self.0.size()?;
        self.0.resize(size.into())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if !thread::panicking() {
            leave();
        }
    }
}

fn enter() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    write!(io::stdout(), "{REPORT_CLICKS}")?;
    execute!(io::stdout(), EnterAlternateScreen, terminal::Clear(terminal::ClearType::All))
}

/// A terminal that is gone cannot be restored, so errors are of no use.
fn leave() {
    let _ = execute!(io::stdout(), DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
    let _ = terminal::disable_raw_mode();
}
