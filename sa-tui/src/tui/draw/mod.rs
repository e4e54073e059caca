//! Drawing the state. From the top: the JVM, the groups of tabs, the tabs or the trail, the page, status and keys.

mod body;
mod canvas;
mod footer;
mod header;
mod overlay;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin};

use super::app::{App, Hit};
use super::page::Viewport;
use crate::doc::Span;
use canvas::Canvas;

const SMALLEST: (u16, u16) = (30, 8);

pub fn draw(frame: &mut Frame, app: &mut App) {
    let area = frame.area();
    let mut canvas = Canvas::new(frame.buffer_mut(), app.viewport.colour);
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        canvas.line(area, vec![Span::dim("The window is too small")]);
        app.hits.clear();
        return;
    }
    let banner = footer::banner(app);
    let heights = [1, 1, 1, area.height - 5 - u16::from(banner.is_some()), u16::from(banner.is_some()), 1, 1];
    let [title, groups, trail, body, banner_line, status, keys] =
        Layout::vertical(heights.map(Constraint::Length)).areas(area);
    let inset = Margin::new(1, 0);
    let page = body.inner(inset);
    app.viewport = Viewport { columns: page.width.into(), lines: page.height.into(), ..app.viewport };
    let viewport = app.viewport;
    if let Some(pane) = app.pane_mut() {
        pane.resize(viewport);
    }

    canvas.hit(page, Hit::Body);
    header::title(&mut canvas, title, app);
    header::groups(&mut canvas, groups, app);
    header::trail(&mut canvas, trail, app);
    body::draw(&mut canvas, page, app);
    if let Some(banner) = banner {
        footer::draw_banner(&mut canvas, banner_line.inner(inset), banner);
    }
    footer::status(&mut canvas, status, app);
    let cursor = footer::keys_or_prompt(&mut canvas, keys.inner(inset), app);
    overlay::candidates(&mut canvas, body, app);
    app.overlay_top = overlay::draw(&mut canvas, area, app);
    app.hits = canvas.into_hits();
    if let Some(cursor) = cursor {
        frame.set_cursor_position(cursor);
    }
}
