//! What the user does to a page: folding, zooming, filtering and sorting.

use std::sync::Arc;

use super::sheet::{Sort, table_key};
use super::{Content, Filter, Fold, Graft, Pane, Sheet, Slot, pictures};
use crate::doc::Block;

impl Pane {
    /// Folds or unfolds the selected line, or says what must be fetched first.
    pub fn toggle_fold(&mut self) -> Option<Graft> {
        let (fold, (line, place)) = (self.fold()?, self.line(self.slot()?)?);
        if let (Some(command), 0) = (&line.children, place.descendants) {
            return Some(Graft { path: place.path, command: command.clone() });
        }
        self.is_steered = true;
        self.arrangement.folds.insert(place.path, fold == Fold::Open);
        self.rearrange();
        None
    }

    pub fn graft(&mut self, path: u64, children: &Content) {
        Arc::make_mut(&mut self.content).graft(path, children);
        self.arrangement.folds.insert(path, false);
        self.sheet = Sheet::new(&self.content, &self.arrangement, self.viewport);
        self.settle(self.cursor.filter(|&cursor| cursor < self.sheet.slots.len()));
    }

    pub fn fold_all(&mut self, folded: bool) {
        while folded && self.select_parent().is_some() {}
        self.arrangement.folds.clear();
        self.arrangement.fold_all = Some(folded);
        self.rearrange();
    }

    /// Zooms the flame graph to the selected frame. False if there is none, or it fills the screen already.
    pub fn zoom_in(&mut self) -> bool {
        let block = self.slot().and_then(|slot| self.content.doc.blocks.get(slot.block()));
        let (Some(Block::Flames(flames)), Some(frame)) = (block, self.spot().and_then(|spot| spot.frame)) else {
            return false;
        };
        let path = pictures::flame_path(flames, frame);
        let is_new = path != self.arrangement.zoom;
        (self.arrangement.zoom, self.is_steered) = (path, true);
        self.rearrange();
        is_new
    }

    pub fn zoom_out(&mut self) {
        self.arrangement.zoom.clear();
        self.rearrange();
    }

    /// A new filter starts from the top. Clearing it stays on the line that was found.
    pub fn set_filter(&mut self, text: &str) {
        if text == self.filter().text() {
            return;
        }
        self.arrangement.filter = Filter::new(text);
        self.rearrange();
        if self.filter().is_empty() {
            self.reveal();
        } else {
            self.go_to_start();
        }
    }

    /// The table that holds the selection, else the first.
    pub fn sortable(&self) -> Option<usize> {
        let selected = self.slot().map(Slot::block);
        selected.into_iter().chain(0..self.content.doc.blocks.len()).find(|&block| self.sheet.columns(block).is_some())
    }

    pub(super) fn sort(&self, block: usize) -> Option<Sort> {
        self.arrangement.sorts.get(&table_key(self.content.table(block)?.0)).copied()
    }

    /// Sorts by the next column in sight; after the last, in the view's own order.
    pub fn sort_next(&mut self) {
        let Some(block) = self.sortable() else { return };
        let after = self.sort(block).map_or(0, |sort| sort.column + 1);
        let next = self.sheet.columns(block).and_then(|columns| columns.positions().find(|at| at.0 >= after));
        self.sort_by(block, next.map(|at| at.0), None);
    }

    pub fn sort_reverse(&mut self) {
        let Some(block) = self.sortable() else { return };
        let sort = self.sort(block);
        self.sort_by(block, Some(sort.map_or(0, |sort| sort.column)), sort.map(|sort| !sort.descending));
    }

    /// Unless told otherwise, numbers descend and text ascends.
    pub(super) fn sort_by(&mut self, block: usize, column: Option<usize>, descending: Option<bool>) {
        let Some((table, columns)) = self.content.table(block) else { return };
        let sort = column.map(|column| Sort { column, descending: descending.unwrap_or(columns.has_numbers(column)) });
        match sort {
            Some(sort) => self.arrangement.sorts.insert(table_key(table), sort),
            None => self.arrangement.sorts.remove(&table_key(table)),
        };
        self.sheet = Sheet::new(&self.content, &self.arrangement, self.viewport);
        self.go_to_start();
        let first = self.sheet.slots.iter().position(|slot| slot.origin().is_some_and(|origin| origin.0 == block));
        if let Some(first) = first.filter(|&first| Some(first) != self.cursor) {
            self.select(first);
        }
    }
}
