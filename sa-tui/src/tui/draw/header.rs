//! The three lines above the page.

use ratatui::layout::Rect;
use sa_core::report::Period;

use super::canvas::Canvas;
use crate::doc::{Span, Tone, units};
use crate::render::spans::{blank, elide, safe, width};
use crate::tui::app::{App, Hit};
use crate::tui::keys::Action;
use crate::views::in_format;

/// Which JVM this is, and whether it still runs.
pub fn title(canvas: &mut Canvas, mut rest: Rect, app: &App) {
    canvas.put(&mut rest, vec![Span::new(Tone::Heading, " rsa ")]);
    let Some(target) = app.targets.first() else {
        canvas.put(&mut rest, vec![Span::dim(" inspects a JVM from outside")]);
        return;
    };
    let state = match (app.has_exited, target.is_live()) {
        (true, _) => Span::new(Tone::Bad, "✕ exited "),
        (false, true) => Span::new(Tone::Good, "● live "),
        (false, false) => Span::new(Tone::Keyword, target.period().map_or("■ dump ".to_owned(), moment)),
    };
    let info = app.identity.as_deref();
    let build = info.map(|info| safe(Tone::Dim, &format!("  JDK {} · {}  ", info.vm.version, info.vm.gc)));
    let untested = info.and_then(|info| info.vm.untested.as_ref()).map(|_| Span::new(Tone::Warn, "untested release  "));
    canvas.put_right(&mut rest, build.into_iter().chain(untested).chain([state]).collect());
    let file = info.and_then(|info| info.file.as_deref()?.rsplit('/').next()).map(str::to_owned);
    let name = file.or(target.pid().map(|pid| format!("pid {pid}"))).unwrap_or_default();
    let command = info.and_then(|info| info.command.as_deref()).unwrap_or_default();
    canvas.put(&mut rest, vec![blank(1), safe(Tone::Strong, &name), blank(2), safe(Tone::Plain, command)]);
}

fn moment(period: Period) -> String {
    let time = in_format(jiff::Timestamp::from_second(period.at as i64).ok(), "%T");
    match (period.end - period.at).round() {
        0.0 => format!("■ {time}, the end "),
        before @ ..60.0 => format!("■ {time}, end -{before} s "),
        before => format!("■ {time}, end -{} ", units::seconds(before)),
    }
}

pub fn groups(canvas: &mut Canvas, mut rest: Rect, app: &App) {
    let groups = app.tabs.groups();
    let has_numbers = groups.iter().map(|group| width(group) + 4).sum::<usize>() <= rest.width.into();
    let current = groups.iter().position(|&group| group == app.tabs.open().tab.group).unwrap_or(0);
    let fits = |first: &usize| {
        groups[*first..=current].iter().map(|group| width(group) + 2).sum::<usize>() <= rest.width.into()
    };
    for (number, group) in groups.iter().enumerate().skip((0..current).find(fits).unwrap_or(current)) {
        let key = Span::dim(if has_numbers { format!(" {} ", number + 1) } else { " ".to_owned() });
        let area = canvas.put(&mut rest, vec![key, Span::plain(*group), blank(1)]);
        canvas.hit(area, Hit::Action(Action::Group(number)));
        if number == current {
            canvas.restyle(area, canvas.selection().bold());
        }
    }
}

/// The group's tabs; or, once links were followed, the way back.
pub fn trail(canvas: &mut Canvas, mut rest: Rect, app: &App) {
    canvas.rule(rest);
    canvas.put(&mut rest, vec![Span::dim("─")]);
    let open = app.tabs.open();
    if open.stack.len() > 1 {
        let commands = open.stack[1..].iter().map(|visit| visit.command.to_string());
        return crumbs(canvas, rest, [open.tab.title.to_owned()].into_iter().chain(commands).collect());
    }
    let members = app.tabs.members(open.tab.group);
    if members.len() == 1 && open.tab.title == open.tab.group {
        return;
    }
    // Where not all fit, those up to the current one must.
    let needed = |tabs: &[usize]| tabs.iter().map(|index| width(app.tabs.all[*index].tab.title) + 3).sum::<usize>();
    let current = members.iter().position(|index| *index == app.tabs.current).unwrap_or(0);
    let first = (0..current).find(|first| needed(&members[*first..=current]) <= rest.width.into()).unwrap_or(current);
    for index in members.into_iter().skip(first) {
        let is_current = index == app.tabs.current;
        let title = Span::new(if is_current { Tone::Heading } else { Tone::Plain }, app.tabs.all[index].tab.title);
        canvas.put(&mut rest, vec![blank(1)]);
        let area = canvas.put(&mut rest, vec![title]);
        canvas.put(&mut rest, vec![Span::dim(" ─")]);
        canvas.hit(area, Hit::Tab(index));
        if is_current {
            canvas.restyle(area, ratatui::style::Style::new().underlined());
        }
    }
}

fn crumbs(canvas: &mut Canvas, mut rest: Rect, crumbs: Vec<String>) {
    const SEPARATOR: &str = " › ";
    const WIDEST_EARLIER: usize = 28;
    let (last, room) = (crumbs.len() - 1, usize::from(rest.width).saturating_sub(7));
    let span = |(index, text): (usize, &String)| match index == last {
        true => elide(safe(Tone::Heading, text), room),
        false => elide(safe(Tone::Plain, text), WIDEST_EARLIER),
    };
    let spans: Vec<Span> = crumbs.iter().enumerate().map(span).collect();
    let needed = |first: usize| spans[first..].iter().map(|span| width(&span.text) + width(SEPARATOR)).sum::<usize>();
    let first = (0..last).find(|&first| needed(first) <= room).unwrap_or(last);
    canvas.put(&mut rest, vec![Span::dim(if first > 0 { " … › " } else { " " })]);
    for (index, span) in spans.into_iter().enumerate().skip(first) {
        let area = canvas.put(&mut rest, vec![span]);
        canvas.hit(area, Hit::Crumb(index + 1));
        canvas.put(&mut rest, vec![Span::dim(if index == last { " " } else { SEPARATOR })]);
    }
}
