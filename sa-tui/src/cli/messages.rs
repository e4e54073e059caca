//! What rsa says on stderr.

use std::io::{self, IsTerminal, Write};

use crate::doc::{Tone, units};
use crate::error::Error;
use crate::render::palette;
use crate::render::spans::{escape, escape_but};

pub fn error(error: &Error) {
    match error {
        // Nobody is left to tell if this fails.
        Error::Arguments(error) => drop(error.print()),
        _ if error.is_closed_pipe() => {}
        _ => say(Tone::Bad, &escape_but(&error.to_string(), Some('\n'))),
    }
}

pub fn warning(text: &str) {
    say(Tone::Warn, &format!("warning: {}", escape(text)));
}

pub fn notice(text: &str) {
    say(Tone::Dim, &escape(text));
}

/// Tells a person how long the JVM stood still. Programs read it in the JSON.
pub fn pause(milliseconds: Option<f64>) {
    if let Some(milliseconds) = milliseconds.filter(|&pause| pause > 0.0 && io::stderr().is_terminal()) {
        notice(&format!("the JVM was paused for {}", units::seconds(milliseconds / 1e3)));
    }
}

fn say(tone: Tone, text: &str) {
    let line = match palette::colour(tone).filter(|_| palette::wants_colour(&io::stderr())) {
        Some(colour) => format!("\x1b[38;5;{colour}mrsa: {text}\x1b[0m\n"),
        None => format!("rsa: {text}\n"),
    };
    // Nobody is left to tell if this fails.
    let _ = io::stderr().write_all(line.as_bytes());
}
