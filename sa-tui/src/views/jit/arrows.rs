//! Branches drawn in a margin. The shortest get the inner lanes, and one that finds no lane only shows its direction.

const LANES: usize = 6;

const UP: usize = 1;
const DOWN: usize = 2;
const LEFT: usize = 4;
const RIGHT: usize = 8;
/// By the sides of a cell that a line touches.
const GLYPHS: [char; 16] = [' ', '│', '│', '│', '─', '╯', '╮', '┤', '─', '╰', '╭', '├', '─', '┴', '┬', '┼'];

#[derive(Clone, Copy, Default)]
struct MarginRow {
    /// Innermost first.
    sides: [usize; LANES],
    head: Option<char>,
}

pub struct Margin(Vec<MarginRow>);

impl Margin {
    /// Each branch goes from one row to another.
    pub fn new(rows: usize, mut branches: Vec<(usize, usize)>) -> Self {
        let mut margin = vec![MarginRow::default(); rows];
        // The row that each lane leads to, so that branches to one place can share it.
        let mut owners = vec![[None; LANES]; rows];
        branches.sort_by_key(|(from, to)| from.abs_diff(*to));
        for (from, to) in branches {
            let (top, bottom) = (from.min(to), from.max(to));
            let is_free = |lane: &usize| owners[top..=bottom].iter().all(|row| row[*lane].is_none_or(|it| it == to));
            let Some(lane) = (0..LANES).find(is_free) else {
                margin[from].head.get_or_insert(if to > from { '↓' } else { '↑' });
                margin[to].head = Some('▸');
                continue;
            };
            for row in top..=bottom {
                owners[row][lane] = Some(to);
                margin[row].sides[lane] |= if row > top { UP } else { 0 } | if row < bottom { DOWN } else { 0 };
            }
            for row in [from, to] {
                margin[row].sides[lane] |= RIGHT;
                margin[row].sides[..lane].iter_mut().for_each(|sides| *sides |= LEFT | RIGHT);
            }
            margin[from].head.get_or_insert('─');
            margin[to].head = Some('▸');
        }
        Self(margin)
    }

    pub fn beside(&self, row: usize) -> String {
        let MarginRow { sides, head } = self.0[row];
        sides.iter().rev().map(|sides| GLYPHS[*sides]).chain([head.unwrap_or(' ')]).collect()
    }

    /// For a line of comment that stands above `row`.
    pub fn above(&self, row: usize) -> String {
        self.0[row].sides.iter().rev().map(|sides| GLYPHS[sides & UP]).chain([' ']).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(rows: usize, branches: &[(usize, usize)]) -> Vec<String> {
        let margin = Margin::new(rows, branches.to_vec());
        (0..rows).map(|row| margin.beside(row).trim().to_owned()).collect()
    }

    #[test]
    fn a_longer_branch_goes_round_a_shorter_one() {
        assert_eq!(drawn(5, &[(0, 4), (3, 1)]), ["╭──", "│╭▸", "││", "│╰─", "╰─▸"]);
    }

    #[test]
    fn branches_to_one_place_share_a_lane() {
        assert_eq!(drawn(3, &[(0, 2), (1, 2)]), ["╭─", "├─", "╰▸"]);
    }

    #[test]
    fn a_branch_without_a_lane_shows_its_direction() {
        let nested: Vec<_> = (0..=LANES).map(|row| (row, 2 * LANES + 1 - row)).collect();
        assert_eq!(drawn(2 * LANES + 2, &nested)[0], "↓");
    }
}
