//! `histo`: objects by class, and what has changed since the last time.

use std::collections::HashMap;

use sa_core::report::{ClassTotal, Histogram};

use super::{ScopeArgs as Args, WALK_COST, note_layout};
use crate::views::prelude::*;

pub struct Histo;

impl View for Histo {
    const NAME: &str = "histo";
    const ABOUT: &str = "Objects by class";
    const TABS: &[Tab] = &[
        Tab { group: "Heap", title: "Histogram", order: 210, command: "histo" },
        Tab { group: "Heap", title: "Live", order: 220, command: "histo --live" },
    ];
    const TERMINAL_ROWS: Option<usize> = Some(40);
    type Args = Args;
    type Report = Histogram;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Histogram>> {
        Ok(cx.jvm()?.histogram(args.live, cx.budget)?)
    }

    fn cost(args: &Args) -> Option<&'static str> {
        Some(match args.live {
            true => "This stops the JVM while every live object is found.",
            false => WALK_COST,
        })
    }

    fn present(histogram: &Arc<Histogram>, args: &Args, page: &mut Page) -> Doc {
        let (objects, bytes) = (units::count(histogram.instances), units::bytes(histogram.bytes));
        let classes = units::counted(histogram.classes.len() as u64, "class", "classes");
        let mut summary =
            format!("{objects} {}objects of {classes}, {bytes}", if histogram.live { "reachable " } else { "" });
        let earlier = page.earlier::<Histogram>();
        let mut columns = vec!["instances", "bytes", "share", "class"];
        if let Some((_, age)) = &earlier {
            summary += &format!("; changes are over {}", units::seconds(age.as_secs_f64()));
            columns.splice(2..2, ["instances change", "bytes change"]);
        }
        let mut before: Option<HashMap<_, _>> = earlier.as_ref().map(|(earlier, _)| keyed(&earlier.classes).collect());
        let row = |name: &str, now: (u64, u64), was: Option<(u64, u64)>| {
            let mut cells = vec![Cell::count(now.0), Cell::bytes(now.1)];
            if let Some((instances, bytes)) = was {
                cells.extend([
                    Cell::count_change(now.0 as i64 - instances as i64),
                    Cell::bytes_change(now.1 as i64 - bytes as i64),
                ]);
            }
            cells.extend([Cell::bar(units::ratio(now.1, histogram.bytes)), Cell::class(name)]);
            let objects = Command::new(if args.live { "objects --live" } else { "objects" }).arg(name);
            Row::new(cells).link(objects).link(Command::new("classes").arg(name))
        };
        let totals = |class: &ClassTotal| (class.instances, class.bytes);
        let mut rows = Vec::new();
        for (key, class) in keyed(&histogram.classes) {
            let was = before.as_mut().map(|before| before.remove(&key).map_or((0, 0), totals));
            rows.push(row(&class.name, totals(class), was).key(key));
        }
        let mut gone: Vec<_> = before.into_iter().flatten().collect();
        gone.sort_by(|a, b| a.0.cmp(&b.0));
        rows.extend(gone.into_iter().map(|(key, class)| row(&class.name, (0, 0), Some(totals(class))).key(key)));

        let mut doc = Doc::new();
        doc.note(Tone::Plain, summary);
        note_layout(&mut doc, histogram.inferred_layout.as_ref());
        doc.push(Table::new(columns).optional(["share", "instances change"]).rows(rows));
        doc
    }
}

/// Classes of one name are told apart by their rank.
fn keyed(classes: &[ClassTotal]) -> impl Iterator<Item = (String, &ClassTotal)> {
    let mut seen = HashMap::<&str, u32>::new();
    classes.iter().map(move |class| match *seen.entry(&class.name).and_modify(|count| *count += 1).or_insert(1) {
        1 => (class.name.clone(), class),
        rank => (format!("{} #{rank}", class.name), class),
    })
}
