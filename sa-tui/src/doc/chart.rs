//! Pictures: gauges, series, maps and flame graphs.

use super::{Command, Link, Row, Tone, units};

#[derive(Clone, Debug)]
pub struct Part {
    pub name: String,
    pub amount: u64,
    pub tone: Tone,
}

/// A bar across the screen: one amount out of a total, or several stacked, with a legend.
#[derive(Clone, Debug)]
pub struct Gauge {
    pub label: String,
    pub parts: Vec<Part>,
    pub total: u64,
    /// Written after the bar.
    pub caption: String,
    pub links: Vec<Link>,
}

impl Gauge {
    /// `used` out of `total`, in a tone that warns as it fills.
    pub fn new(label: impl Into<String>, used: u64, total: u64) -> Self {
        let tone = match units::ratio(used, total) {
            0.9.. => Tone::Bad,
            0.75.. => Tone::Warn,
            _ => Tone::Good,
        };
        let caption = format!("{} of {}", units::count(used), units::count(total));
        Self { total, caption, ..Self::ratio(label).part("", used, tone) }
    }

    /// As [`Gauge::new`], captioned in bytes.
    pub fn bytes(label: impl Into<String>, used: u64, total: u64) -> Self {
        Self::new(label, used, total).caption(format!("{} of {}", units::bytes(used), units::bytes(total)))
    }

    /// A bar that its parts share out.
    pub fn ratio(label: impl Into<String>) -> Self {
        Self { label: label.into(), parts: Vec::new(), total: 0, caption: String::new(), links: Vec::new() }
    }

    /// Stacks an amount on the bar. The legend lists the parts that have a name.
    pub fn part(mut self, name: impl Into<String>, amount: u64, tone: Tone) -> Self {
        self.parts.push(Part { name: name.into(), amount, tone });
        self
    }

    pub fn caption(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }

    pub fn link(mut self, command: Command) -> Self {
        self.links.push(command.into());
        self
    }
}

/// Values over time, oldest first, scaled from zero. One that is not a number is a blank.
#[derive(Clone, Debug)]
pub struct Series {
    pub label: String,
    pub values: Vec<f64>,
    pub tone: Tone,
    /// Written after the chart: by default the last value.
    pub caption: String,
    /// In lines.
    pub height: usize,
    /// Whether all the values are fitted to the chart's width, rather than the last ones shown.
    pub is_whole: bool,
    /// The value at the top, if that is more than their maximum.
    pub top: Option<f64>,
    /// The index of a value to mark.
    pub cursor: Option<usize>,
    pub link: Option<Command>,
}

impl Series {
    pub fn new(label: impl Into<String>, values: Vec<f64>) -> Self {
        let caption = values.last().copied().map(units::number).unwrap_or_default();
        let (label, tone) = (label.into(), Tone::Kind(0));
        Self { label, values, tone, caption, height: 1, is_whole: false, top: None, cursor: None, link: None }
    }

    pub fn up_to(self, top: Option<f64>) -> Self {
        Self { top, ..self }
    }

    pub fn whole(self) -> Self {
        Self { is_whole: true, ..self }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub fn caption(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }

    pub fn height(self, height: usize) -> Self {
        Self { height: height.max(1), ..self }
    }
}

/// A box of a dashboard. Panels share out what is left of the screen.
#[derive(Clone, Debug)]
pub struct Panel {
    pub title: String,
    pub caption: String,
    pub link: Command,
    /// They take the lines that the rest leaves.
    pub charts: Vec<Series>,
    pub gauges: Vec<Gauge>,
    /// As many as fit, in columns without headings.
    pub rows: Vec<Row>,
}

impl Panel {
    pub fn new(title: &str, caption: impl Into<String>, link: &str) -> Self {
        let (charts, gauges, rows) = Default::default();
        Self { title: title.to_owned(), caption: caption.into(), link: Command::new(link), charts, gauges, rows }
    }
}

#[derive(Clone, Debug)]
pub struct Legend {
    pub name: String,
    /// Stands for the kind where there is no colour.
    pub letter: char,
    pub tone: Tone,
}

#[derive(Clone, Debug)]
pub struct MapCell {
    /// What [`CellMap::kind`] returned.
    pub kind: usize,
    /// How full the cell is, from 0 to 1.
    pub fill: f64,
    /// Shown while the cell is selected.
    pub label: String,
    pub link: Option<Command>,
}

/// Equal pieces of an address range, in order. Where they outnumber the screen's cells, neighbours are merged.
#[derive(Clone, Debug, Default)]
pub struct CellMap {
    pub legend: Vec<Legend>,
    pub cells: Vec<MapCell>,
}

impl CellMap {
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of the legend's entry called `name`, which is added if it is new.
    pub fn kind(&mut self, name: &str, letter: char, tone: Tone) -> usize {
        self.legend.iter().position(|entry| entry.name == name).unwrap_or_else(|| {
            self.legend.push(Legend { name: name.to_owned(), letter, tone });
            self.legend.len() - 1
        })
    }

    pub fn push(&mut self, kind: usize, fill: f64, label: impl Into<String>, link: Option<Command>) {
        self.cells.push(MapCell { kind, fill, label: label.into(), link });
    }
}

#[derive(Clone, Debug)]
pub struct Flame {
    pub depth: usize,
    pub name: String,
    /// Samples in this frame and in those it calls.
    pub samples: u64,
    pub tone: Tone,
    pub link: Option<Command>,
}

/// A call tree in preorder, with its roots at depth 0. The TUI draws a flame graph to zoom, and text a tree.
#[derive(Clone, Debug, Default)]
pub struct Flames {
    pub frames: Vec<Flame>,
}

impl Flames {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn push(&mut self, depth: usize, name: impl Into<String>, samples: u64, tone: Tone, link: Option<Command>) {
        self.frames.push(Flame { depth, name: name.into(), samples, tone, link });
    }

    pub(crate) fn samples(&self) -> u64 {
        self.frames.iter().filter(|frame| frame.depth == 0).map(|frame| frame.samples).sum()
    }
}
