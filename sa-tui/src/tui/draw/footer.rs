//! The lines below the page: what is missing, how fresh the page is, and the keys or the prompt.

use ratatui::layout::{Position, Rect};

use super::canvas::Canvas;
use crate::doc::{Span, Tone, units};
use crate::render::spans::{blank, line_width, safe, skip, width};
use crate::tui::app::{App, Hit, Running};
use crate::tui::keys::{self, Action};
use crate::tui::prompt::{Prompt, Purpose};
use crate::views::clock_time;

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

pub struct Banner {
    text: Span,
    more: Option<String>,
}

/// Why the page in sight is stale or partial, if it is.
pub fn banner(app: &App) -> Option<Banner> {
    let visit = app.visit().filter(|visit| visit.pane.is_some())?;
    if app.has_exited {
        let text = Span::new(Tone::Bad, "The JVM has exited. This is the last that was read; :ps lists others.");
        return Some(Banner { text, more: None });
    }
    let stale = visit.problem.as_ref().map(|problem| safe(Tone::Bad, &format!("Not refreshed: {problem}")));
    let text = stale.or_else(|| Some(safe(Tone::Warn, &format!("Partial: {}", visit.warnings.first()?))))?;
    let count = visit.warnings.len() + usize::from(visit.problem.is_some());
    Some(Banner { text, more: Some(if count > 1 { format!(" all {count}") } else { " in full".to_owned() }) })
}

pub fn draw_banner(canvas: &mut Canvas, mut rest: Rect, banner: Banner) {
    canvas.hit(rest, Hit::Action(Action::Warnings));
    if let Some(more) = banner.more {
        canvas.put_right(
            &mut rest,
            vec![blank(2), Span::new(Tone::Heading, keys::name(Action::Warnings)), Span::dim(more)],
        );
    }
    canvas.put(&mut rest, vec![banner.text]);
}

/// A spinner, what is being done and how far it has come.
pub fn activity(app: &App, running: &Running) -> Vec<Span> {
    let elapsed = app.now - running.since;
    let spinner = SPINNER[(elapsed.as_millis() / 80) as usize % SPINNER.len()];
    let progress = running.budget.progress();
    let share = progress.as_ref().filter(|progress| progress.total > 0).map(|it| units::ratio(it.done, it.total));
    let share = share.map(|share| format!(" {:.0}%", share.min(1.0) * 100.0)).unwrap_or_default();
    let label = progress.as_ref().map_or("reading", |progress| &progress.label);
    let time = if elapsed.as_secs() > 0 { format!(" · {} s", elapsed.as_secs()) } else { String::new() };
    vec![Span::new(Tone::Heading, spinner), safe(Tone::Plain, &format!(" {label}{share}")), Span::dim(time)]
}

pub fn status(canvas: &mut Canvas, mut rest: Rect, app: &App) {
    canvas.rule(rest);
    canvas.put(&mut rest, vec![Span::dim("─")]);
    canvas.put_right(&mut rest, vec![Span::dim("─")]);
    let padded =
        |spans: Vec<Span>| if spans.is_empty() { spans } else { [vec![blank(1)], spans, vec![blank(1)]].concat() };
    if let Some((message, _)) = &app.message {
        canvas.put(&mut rest, padded(vec![safe(message.tone, &message.text)]));
        return;
    }
    let mut facts = Vec::new();
    for fact in self::facts(app) {
        facts.extend((!facts.is_empty()).then(|| Span::dim(" · ")).into_iter().chain(fact));
    }
    canvas.put_right(&mut rest, padded(facts));
    canvas.put(&mut rest, padded(subject(app)));
}

/// What the selection is or leads to.
fn subject(app: &App) -> Vec<Span> {
    let Some(pane) = app.pane() else { return Vec::new() };
    if let Some(notice) = app.awaited().and_then(|running| running.notice.as_ref()) {
        return vec![safe(Tone::Warn, notice)];
    }
    match (pane.spot().filter(|spot| !spot.label.is_empty()), pane.links().first()) {
        (Some(spot), _) => vec![safe(Tone::Plain, &spot.label)],
        (None, Some(link)) => vec![Span::dim("→ "), safe(Tone::Dim, &link.command.to_string())],
        (None, None) => Vec::new(),
    }
}

fn facts(app: &App) -> Vec<Vec<Span>> {
    let (Some(visit), Some(pane)) = (app.visit(), app.pane()) else { return Vec::new() };
    let filter = (!pane.filter().is_empty()).then(|| safe(Tone::Warn, &format!("/{}", pane.filter().text())));
    let position =
        pane.position().map(|(at, of)| Span::dim(format!("{}/{}", units::count(at as u64), units::count(of as u64))));
    let pause = visit.pause_ms.filter(|_| !app.targets.is_empty()).map(|pause| match pause {
        0.0 => Span::dim("no stop"),
        _ => Span::new(Tone::Warn, format!("stopped {}", units::seconds(pause / 1e3))),
    });
    let age = visit.read_at.map(|at| match (app.now - at).as_secs() {
        0..2 => "just read".to_owned(),
        seconds @ 2..60 => format!("{seconds} s old"),
        seconds => format!("{} old", units::seconds(seconds as f64)),
    });
    let freshness = match (app.awaited(), visit.interval().filter(|_| app.is_live())) {
        (Some(running), _) => Some(activity(app, running)),
        (None, Some(_)) if app.is_held => age.map(|age| vec![Span::new(Tone::Warn, format!("held, {age}"))]),
        (None, Some(_)) => Some(vec![Span::new(Tone::Good, "refreshing")]),
        (None, None) => age.filter(|_| app.is_live() || app.has_exited).map(|age| vec![Span::dim(age)]),
    };
    let recorded = visit.recorded_at.as_ref().map(|time| Span::dim(format!("recorded {}", clock_time(time))));
    [filter, position, pause, recorded].into_iter().flatten().map(|span| vec![span]).chain(freshness).collect()
}

/// Gives the place of the text cursor while something is typed.
pub fn keys_or_prompt(canvas: &mut Canvas, mut rest: Rect, app: &App) -> Option<Position> {
    if let Some(prompt) = &app.prompt {
        return Some(draw_prompt(canvas, rest, prompt));
    }
    let hint = |action, label: &str| vec![Span::new(Tone::Heading, keys::name(action)), Span::dim(format!(" {label}"))];
    for (action, label) in [(Action::Quit, "quit"), (Action::Help, "keys  ")] {
        let area = canvas.put_right(&mut rest, hint(action, label));
        canvas.hit(area, Hit::Action(action));
    }
    for (action, label) in hints(app) {
        let spans = [hint(action, label), vec![blank(2)]].concat();
        if line_width(&spans) <= rest.width.into() {
            let area = canvas.put(&mut rest, spans);
            canvas.hit(area, Hit::Action(action));
        }
    }
    None
}

/// The keys that would do something now, the most useful first.
fn hints(app: &App) -> impl Iterator<Item = (Action, &'static str)> {
    let pane = app.pane();
    let has = |test: fn(&crate::tui::page::Pane) -> bool| pane.is_some_and(test);
    let is_flame = has(|pane| pane.spot().is_some_and(|spot| spot.frame.is_some()));
    let is_narrowed = has(|pane| pane.is_zoomed() || !pane.filter().is_empty());
    let is_timed = app.visit().is_some_and(|visit| visit.interval().is_some()) && app.is_live();
    let open = match () {
        () if is_flame => "zoom",
        () if app.targets.is_empty() => "attach",
        () => "open",
    };
    let hints = [
        (app.awaited().is_some(), Action::Interrupt, "cancel"),
        (is_flame || has(|pane| !pane.links().is_empty()), Action::Open, open),
        (is_narrowed || app.tabs.open().stack.len() > 1, Action::Back, "back"),
        (app.period().is_some(), Action::Time(-1), "time"),
        (app.all_links().len() > 1, Action::Links, "links"),
        (has(|pane| pane.fold().is_some()), Action::Fold, "fold"),
        (app.tabs.all.len() > 1, Action::NextTab(1), "next"),
        (pane.is_some(), Action::Filter, "filter"),
        (true, Action::Command, "command"),
        (has(|pane| pane.sortable().is_some()), Action::Sort, "sort"),
        (app.is_live() && !is_timed, Action::Refresh, "refresh"),
        (is_timed, Action::Hold, if app.is_held { "resume" } else { "hold" }),
        (pane.is_some(), Action::Save, "save"),
    ];
    hints.into_iter().filter(|hint| hint.0).map(|(_, action, label)| (action, label))
}

fn draw_prompt(canvas: &mut Canvas, mut rest: Rect, prompt: &Prompt) -> Position {
    let (sign, advice) = match prompt.purpose {
        Purpose::Command => (":", "Tab completes · ↑ history"),
        Purpose::Filter => ("/", "Enter keeps · Esc clears"),
        Purpose::Save => ("Save as ", ".json and .csv choose the format"),
    };
    canvas.put(&mut rest, vec![Span::new(Tone::Heading, sign)]);
    let text = safe(Tone::Plain, prompt.input.value());
    if width(&text.text) + width(advice) + 4 < rest.width.into() {
        canvas.put_right(&mut rest, vec![Span::dim(advice)]);
    }
    let scroll = prompt.input.visual_scroll(usize::from(rest.width).saturating_sub(2));
    canvas.line(rest, skip(vec![text], scroll));
    Position::new(rest.x + prompt.input.visual_cursor().saturating_sub(scroll) as u16, rest.y)
}
