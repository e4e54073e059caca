//! Runs `rsa demo` on a pseudo-terminal and saves its screen as SVG. `scripts/picture` explains the arguments.

use std::error::Error;
use std::fmt::Write as _;
use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use vt100::{Cell, Color, Parser, Screen};

const COLUMNS: u16 = 120;
const ROWS: u16 = 36;
/// Of a cell, in pixels.
const WIDTH: u16 = 9;
const HEIGHT: u16 = 18;
/// Long enough for the charts to fill.
const WARM_UP: Duration = Duration::from_secs(90);
const PATIENCE: Duration = Duration::from_secs(180);

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Theme {
    ink: &'static str,
    paper: &'static str,
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [rsa, file, theme, steps @ ..] = &arguments[..] else { return Err("too few arguments".into()) };
    let theme = match theme.as_str() {
        "dark" => Theme { ink: "#dcdcdc", paper: "#18181c" },
        "light" => Theme { ink: "#141414", paper: "#ffffff" },
        _ => return Err("the theme is dark or light".into()),
    };

    let terminal = native_pty_system().openpty(PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() })?;
    let mut command = CommandBuilder::from_argv(vec![rsa.into(), "demo".into()]);
    command.env_remove("NO_COLOR");
    command.env("TERM", "xterm-256color");
    let mut demo = terminal.slave.spawn_command(command)?;
    let (mut keyboard, output) = (terminal.master.take_writer()?, pieces_of(terminal.master.try_clone_reader()?));

    let mut parser = Parser::new(ROWS.try_into()?, COLUMNS.try_into()?, 0);
    let start = Instant::now();
    let mut watch_until = |is_ready: &dyn Fn(&Screen) -> bool| loop {
        // Only between two frames is the output silent.
        match output.recv_timeout(Duration::from_millis(200)) {
            Ok(bytes) => parser.process(&bytes),
            Err(_) if is_ready(parser.screen()) => return Ok(()),
            Err(_) if start.elapsed() > PATIENCE => return Err(format!("gave up at:\n{}", parser.screen().contents())),
            Err(_) => {}
        }
    };
    watch_until(&|_| start.elapsed() > WARM_UP)?;
    for [keys, text] in steps.as_chunks().0 {
        keyboard.write_all(keys.as_bytes())?;
        watch_until(&|screen| screen.contents().contains(text))?;
    }
    fs::write(file, svg(parser.screen(), &theme)?)?;
    Ok(demo.kill()?)
}

fn pieces_of(mut output: Box<dyn Read + Send>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = [0; 8192];
        while let Ok(length @ 1..) = output.read(&mut bytes)
            && sender.send(bytes[..length].to_vec()).is_ok()
        {}
    });
    receiver
}

fn svg(screen: &Screen, theme: &Theme) -> Result<String> {
    let (width, height) = ((COLUMNS + 2) * WIDTH, (ROWS + 1) * HEIGHT);
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<rect width="100%" height="100%" rx="8" fill="{}"/>
<g transform="translate({WIDTH} {WIDTH})" font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="15">
"#,
        theme.paper
    );
    for row in 0..ROWS {
        let cells: Vec<_> =
            (0..COLUMNS).filter_map(|column| Some((column * WIDTH, screen.cell(row, column)?))).collect();
        let look = |cell: &Cell| (colours(cell, theme), cell.bold());
        for run in cells.chunk_by(|a, b| look(a.1) == look(b.1)) {
            draw_run(&mut svg, run, row * HEIGHT, theme)?;
        }
    }
    Ok(svg + "</g>\n</svg>\n")
}

/// Cells of one look, each with its left edge.
fn draw_run(svg: &mut String, run: &[(u16, &Cell)], top: u16, theme: &Theme) -> Result<()> {
    let (left, first) = run[0];
    let (ink, paper) = colours(first, theme);
    if paper != theme.paper {
        let width = run.len() * usize::from(WIDTH);
        writeln!(svg, r#"<rect x="{left}" y="{top}" width="{width}" height="{HEIGHT}" fill="{paper}"/>"#)?;
    }
    let pieces = run.iter().filter_map(|(left, cell)| Some((left, block(cell)?)));
    let bars: String =
        pieces.map(|(left, (width, height))| format!("M{left} {}h{width}v-{height}h-{width}z", top + HEIGHT)).collect();
    if !bars.is_empty() {
        writeln!(svg, r#"<path d="{bars}" fill="{ink}"/>"#)?;
    }
    // Each word gets its place and its width, so that no font can shift the columns.
    let words = run.split(|(_, cell)| cell.contents().trim().is_empty() || block(cell).is_some());
    for word in words.filter(|word| !word.is_empty()) {
        let text: String = word.iter().map(|(_, cell)| cell.contents()).collect();
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let place = format!(r#"x="{}" y="{}" textLength="{}""#, word[0].0, top + 14, word.len() * usize::from(WIDTH));
        let weight = if first.bold() { r#" font-weight="bold""# } else { "" };
        writeln!(svg, r#"<text {place} fill="{ink}"{weight}>{text}</text>"#)?;
    }
    Ok(())
}

/// The size of a bar's piece, which fonts draw with gaps.
fn block(cell: &Cell) -> Option<(f32, f32)> {
    let letter = cell.contents().chars().next()?;
    let eighths = |steps: &str| Some((steps.chars().position(|step| step == letter)? + 1) as f32 / 8.0);
    let (width, height) = (f32::from(WIDTH), f32::from(HEIGHT));
    eighths("▁▂▃▄▅▆▇█").map(|part| (width, height * part)).or_else(|| Some((width * eighths("▏▎▍▌▋▊▉")?, height)))
}

fn colours(cell: &Cell, theme: &Theme) -> (String, String) {
    let (ink, paper) = (colour(cell.fgcolor(), theme.ink), colour(cell.bgcolor(), theme.paper));
    if cell.inverse() { (paper, ink) } else { (ink, paper) }
}

/// xterm's palette. rsa uses none of the first 16, which themes redefine.
fn colour(colour: Color, default: &str) -> String {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let [red, green, blue] = match colour {
        Color::Idx(grey @ 232..) => [8 + 10 * (grey - 232); 3],
        Color::Idx(index @ 16..) => [36, 6, 1].map(|place| level((index - 16) / place % 6)),
        Color::Rgb(red, green, blue) => [red, green, blue],
        _ => return default.to_owned(),
    };
    format!("#{red:02x}{green:02x}{blue:02x}")
}
