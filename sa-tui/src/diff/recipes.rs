//! What is compared for the views whose own rows would answer the wrong question.
//!
//! A recipe reads the view's report, so that a change in how the view looks does not change it.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use sa_core::report::{
    Classes, CodeState, CounterValue, Counters, Histogram, MethodProfiles, NMethods, Retained, Sites, ThreadDump,
};

use crate::doc::{Cell, Command, Linked, Row, Table, units};
use crate::error::{Error, Result};
use crate::view::Answer;
use crate::views::JitReport;

/// `None` for a report of another type.
type Rows = fn(&dyn Any) -> Option<Table>;

#[derive(Clone, Copy, Default)]
pub struct Recipe {
    rows: Option<Rows>,
    /// Columns that are shown, but do not make a row differ.
    pub incidental: &'static [&'static str],
    /// Columns of the comparison that only programs get.
    pub hidden: &'static [&'static str],
    /// Whether a row's amounts include those of others, so that they have no sum.
    pub nests: bool,
    /// It is only for a table that the view keys by address.
    replaces_addresses: bool,
    /// Whether the news is what stayed the same.
    pub seeks_stillness: bool,
}

impl Recipe {
    pub fn of(view: &str) -> Self {
        let with = |rows: Rows| Self { rows: Some(rows), ..Self::default() };
        match view {
            "nmethods" => Self {
                incidental: &["size"],
                hidden: &["size a", "size b"],
                ..with(|report| report.downcast_ref().map(compiled_methods))
            },
            "classes" => with(|report| report.downcast_ref().map(classes)),
            "histo" => with(|report| report.downcast_ref().map(histogram)),
            "counters" => with(|report| report.downcast_ref().map(counters)),
            "jit" => with(|report| report.downcast_ref().map(compile_statistics)),
            "mdo" => with(|report| report.downcast_ref().map(profiles)),
            "retained" => Self {
                nests: true,
                replaces_addresses: true,
                ..with(|report| report.downcast_ref().map(holders_by_path))
            },
            "sites" => with(|report| report.downcast_ref().map(sites)),
            "threads" => Self {
                incidental: &["cpu"],
                hidden: &["state a", "at a", "stack", "stack a", "stack b", "cpu a", "cpu b"],
                seeks_stillness: true,
                ..with(|report| report.downcast_ref().map(threads))
            },
            _ => Self::default(),
        }
    }

    pub fn table(&self, answer: &dyn Answer) -> Result<Table> {
        let applies = !self.replaces_addresses || answer.table().columns.iter().any(|column| column.name == "address");
        let Some(rows) = self.rows.filter(|_| applies) else { return Ok(answer.table()) };
        rows(answer.report()).ok_or_else(|| Error::Failed("this view cannot be compared".to_owned()))
    }
}

/// A name without the counter and the address that the JVM gives a hidden class anew in every run.
pub fn stable_name(name: &str) -> String {
    let mut stable = String::new();
    let mut rest = name;
    while let Some((before, after)) = rest.split_once('/') {
        let is_lambda = before.contains("$$Lambda") || before.contains("LambdaForm$");
        let end = match after.strip_prefix("0x") {
            Some(digits) => digits.trim_start_matches(|c: char| c.is_ascii_hexdigit()),
            None if is_lambda => after.trim_start_matches(|c: char| c.is_ascii_digit()),
            None => after,
        };
        if end.len() == after.len() {
            stable.extend([before, "/"]);
        } else {
            let uncounted = before.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('$');
            stable += uncounted.filter(|name| name.ends_with("$$Lambda")).unwrap_or(before);
        }
        rest = end;
    }
    stable + rest
}

/// Each method that has code in use, at its highest tier.
fn compiled_methods(report: &NMethods) -> Table {
    let mut best: BTreeMap<(String, bool), (u8, u64)> = BTreeMap::new();
    for code in report.nmethods.iter().filter(|code| code.state == CodeState::InUse) {
        let method = [&code.method, &code.descriptor].map(|part| part.as_deref().unwrap_or_default()).concat();
        let method = code.guest.as_ref().map_or(method, ToString::to_string);
        let known = best.entry((method, code.osr)).or_default();
        *known = (code.level, code.size).max(*known);
    }
    let rows = best.into_iter().map(|((method, is_osr), (tier, size))| {
        let name = if is_osr { format!("{method} OSR") } else { method.clone() };
        Row::new([Cell::method(name), Cell::id(tier), Cell::bytes(size)]).link(Command::new("nmethods").arg(method))
    });
    Table::new(["method", "tier", "size"]).rows(rows)
}

fn classes(report: &Classes) -> Table {
    let names = report.classes.iter().map(|class| &*class.name);
    let rows = names.map(|name| Row::new([Cell::class(name), Cell::count(1)]).link(Command::new("class").arg(name)));
    Table::new(["class", "copies"]).rows(rows)
}

/// Without the view's ranks, so that the classes of one name add up.
fn histogram(report: &Histogram) -> Table {
    let rows = report.classes.iter().map(|class| {
        Row::new([Cell::count(class.instances), Cell::bytes(class.bytes), Cell::class(&class.name)])
            .link(Command::new("objects").arg(&class.name))
    });
    Table::new(["instances", "bytes", "class"]).rows(rows)
}

/// The nodes of the tree, each named by the fields that lead to it. The entries of a collection count as one.
fn holders_by_path(report: &Retained) -> Table {
    let (mut rows, mut above) = (Vec::new(), Vec::<Option<String>>::new());
    for node in &report.tree {
        above.truncate(node.depth as usize);
        let class = node.object.as_ref().map(|it| it.mirror_of.as_ref().unwrap_or(&it.class));
        let field = node
            .field
            .as_ref()
            .map(|field| if field.starts_with('[') { "[*]".to_owned() } else { format!(".{field}") });
        let path = match above.last() {
            None => node.field.as_ref().or(class).cloned(),
            // Which entries are shown is chance, and so is all below them.
            Some(_) if node.is_entry => None,
            Some(path) => path
                .as_ref()
                .zip(class)
                .map(|(path, class)| format!("{path}{}", field.unwrap_or(format!(" → {class}")))),
        };
        let size = Cell::from(node.object.as_ref().map(|it| Cell::bytes(it.size)));
        let row = |(path, class): (&String, &String)| {
            Row::new([
                Cell::text(path),
                Cell::bytes(node.retained),
                size.clone(),
                Cell::count(node.children),
                Cell::class(class),
            ])
        };
        rows.extend(path.as_ref().zip(class).map(row));
        above.push(path);
    }
    Table::new(["holder", "retained", "size", "children", "class"]).rows(rows)
}

/// Each in its unit, so that the ticks of two machines compare.
fn counters(report: &Counters) -> Table {
    let units: HashMap<_, _> = report.groups.iter().map(|group| (&group.name, group.unit)).collect();
    let rows = report.counters.iter().map(|counter| {
        let amount = counter.number().and_then(|number| u64::try_from(number).ok());
        let cell = match (amount, units.get(&counter.group).copied(), report.ticks_per_second, &counter.value) {
            (Some(ticks), Some("ticks"), Some(rate @ 1..), _) => Cell::seconds(ticks as f64 / rate as f64),
            (Some(bytes), Some("bytes"), ..) => Cell::bytes(bytes),
            (Some(count), ..) => Cell::count(count),
            (.., CounterValue::Text(text)) => Cell::text(text),
            _ => counter.number().map(Cell::text).into(),
        };
        Row::new([Cell::text(&counter.name), cell])
    });
    Table::new(["counter", "value"]).rows(rows)
}

fn compile_statistics(report: &JitReport) -> Table {
    let table = Table::new(["statistic", "value"]);
    let JitReport::Summary(jit) = report else { return table };
    let mut rows = vec![Row::new(["compilation enabled".into(), Cell::text(jit.enabled)])];
    let mut add = |subject: &str, figures: &[(&str, Option<Cell>)]| {
        let row =
            |(name, cell): &(&str, Option<Cell>)| Some(Row::new([format!("{subject} {name}").into(), cell.clone()?]));
        rows.extend(figures.iter().filter_map(row));
    };
    let (count, bytes) = (|count: u64| Some(Cell::count(count)), |bytes| Some(Cell::bytes(bytes)));
    if let Some(it) = &jit.totals {
        add("total", &[("compiles", count(it.compiles)), ("osr compiles", count(it.osr_compiles))]);
        add("total", &[("bailouts", count(it.bailouts)), ("invalidated", count(it.invalidated))]);
        add("total", &[("bytes", bytes(it.bytes)), ("seconds", it.seconds.map(Cell::seconds))]);
    }
    for it in &jit.compilers {
        add(&it.compiler, &[("queued", count(it.queued)), ("nmethods", count(it.nmethods))]);
        add(&it.compiler, &[("bytes", bytes(it.bytes)), ("cpu seconds", it.cpu_seconds.map(Cell::seconds))]);
    }
    for it in &jit.tiers {
        let (tier, recent_seconds) = (format!("tier {}", it.level), Some(Cell::seconds(it.recent_seconds)));
        add(&tier, &[("nmethods", count(it.nmethods)), ("in use", count(it.in_use)), ("bytes", bytes(it.bytes))]);
        add(&tier, &[("compiles", it.compiles.map(Cell::count)), ("seconds", it.seconds.map(Cell::seconds))]);
        add(&tier, &[("recent compiles", count(it.recent_compiles)), ("recent seconds", recent_seconds)]);
    }
    for it in &jit.deoptimizations {
        add(&format!("deoptimisations for {},", it.reason), &[("count", count(it.count))]);
    }
    let (not_compilable, recompiled) = (jit.not_compilable.len() as u64, jit.recompiled.len() as u64);
    add("methods", &[("not compilable", count(not_compilable)), ("recompiled often", count(recompiled))]);
    table.rows(rows)
}

/// Each counter of each site, with its share of the site, since two runs never count the same.
fn profiles(report: &MethodProfiles) -> Table {
    let mut rows = Vec::new();
    for method in &report.methods {
        let signature = format!("{}{}", method.method, method.descriptor);
        let link = Command::new("mdo").arg(&signature);
        let mut add = |what: &str, count: u64, share: Option<f64>| {
            let share = share.map(|share| format!("{:.0}%", share * 100.0));
            let cells = [Cell::method(format!("{signature} {what}")), Cell::count(count), share.into()];
            rows.push(Row::new(cells).link(link.clone()));
        };
        add("invocations", method.invocations, None);
        add("backedges", method.backedges, None);
        method.traps.iter().for_each(|trap| add(&format!("trap {}", trap.reason), trap.count, None));
        for site in &method.sites {
            let own = [("taken", site.taken), ("not taken", site.not_taken), ("count", site.count)];
            let own = own.map(|(name, count)| (name.to_owned(), count.unwrap_or(0)));
            let receivers = site.receivers.iter().flatten().map(|it| (it.class.to_string(), it.count));
            let case = |value: Option<i32>| value.map_or("default".to_owned(), |value| format!("case {value}"));
            let cases = site.cases.iter().map(|it| (case(it.value), it.count));
            let counts: Vec<_> =
                own.into_iter().chain(receivers).chain(cases).filter(|(_, count)| *count > 0).collect();
            let total = counts.iter().map(|(_, count)| count).sum();
            for (name, count) in counts {
                add(&format!("@{} {name}", site.bci), count, Some(units::ratio(count, total)));
            }
        }
    }
    Table::new(["counter", "count", "share"]).rows(rows)
}

fn sites(report: &Sites) -> Table {
    let rows = report.sites.iter().map(|site| {
        let signature = format!("{}{}", site.method, site.descriptor);
        let name = Cell::method(format!("{signature} @{}", site.bci));
        Row::new([name, Cell::text(site.morphism), Cell::count(site.count)]).link(Command::new("mdo").arg(signature))
    });
    Table::new(["site", "morphism", "count"]).rows(rows)
}

/// A thread has not moved if its state and every frame are the same. Its CPU time tells stuck from spinning.
fn threads(report: &ThreadDump) -> Table {
    let mut namesakes: HashMap<&str, usize> = HashMap::new();
    report.threads.iter().for_each(|thread| *namesakes.entry(&thread.name).or_default() += 1);
    let rows = report.threads.iter().filter(|thread| !thread.frames.is_empty()).map(|thread| {
        let (name, frames) = (thread.name.as_str(), || thread.frames.iter().map(|frame| &**frame));
        let id = thread.id.filter(|_| namesakes[name] > 1 || name.is_empty());
        let mut stack = DefaultHasher::new();
        frames().for_each(|frame| (stable_name(&frame.method), frame.line).hash(&mut stack));
        let at = thread.own_frame().map(|frame| {
            Cell::method(stable_name(&frame.method) + &frame.line.map(|line| format!(":{line}")).unwrap_or_default())
        });
        Row::new([
            id.map_or(name.into(), |id| format!("{name} #{id}").into()),
            thread.state.name().into(),
            thread.cpu_ms.map(|milliseconds| Cell::seconds(milliseconds / 1e3)).into(),
            at.into(),
            format!("{:08x}", stack.finish() as u32).into(),
        ])
    });
    Table::new(["thread", "state", "cpu", "at", "stack"]).rows(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_classes_have_one_name_in_every_run_and_release() {
        for name in
            ["Shop$$Lambda$1/834600351::run", "Shop$$Lambda$12/0x00007f8cd4001858::run", "Shop$$Lambda/0x7f8c::run"]
        {
            assert_eq!(stable_name(name), "Shop$$Lambda::run");
        }
        for name in ["Shop$1::add(Ljava/lang/String;)V", "/opt/jdk/8/lib"] {
            assert_eq!(stable_name(name), name);
        }
    }
}
