//! What is compared for the views whose own rows would answer the wrong question.
//!
//! Recipes read a view's JSON, whose keys are a promise, so that a change in how the view looks does not change them.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value as Json;

use crate::doc::{Cell, Command, Linked, Row, Table};
use crate::error::Result;
use crate::render::json;
use crate::view::Answer;

#[derive(Clone, Copy, Default)]
pub struct Recipe {
    rows: Option<fn(&Json) -> Table>,
    /// Columns that are shown, but do not make a row differ.
    pub incidental: &'static [&'static str],
    /// Columns of the comparison that only programs get.
    pub hidden: &'static [&'static str],
    /// Whether the news is what stayed the same.
    pub seeks_stillness: bool,
}

impl Recipe {
    pub fn of(view: &str) -> Self {
        let with = |rows| Self { rows: Some(rows), ..Self::default() };
        match view {
            "nmethods" => Self { incidental: &["size"], hidden: &["size a", "size b"], ..with(compiled_methods) },
            "classes" => with(classes),
            "histo" => with(histogram),
            "counters" => with(counters),
            "jit" => with(compile_statistics),
            "mdo" => with(profiles),
            "sites" => with(sites),
            "threads" => Self {
                incidental: &["cpu"],
                hidden: &["state a", "at a", "stack", "stack a", "stack b", "cpu a", "cpu b"],
                seeks_stillness: true,
                ..with(threads)
            },
            _ => Self::default(),
        }
    }

    pub fn table(&self, answer: &dyn Answer) -> Result<Table> {
        let Some(rows) = self.rows else { return Ok(answer.table()) };
        Ok(rows(&json::gather(answer)?))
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

fn list<'a>(json: &'a Json, key: &str) -> impl Iterator<Item = &'a Json> + use<'a> {
    json[key].as_array().into_iter().flatten()
}

fn text<'a>(json: &'a Json, key: &str) -> &'a str {
    json[key].as_str().unwrap_or_default()
}

fn signature(json: &Json) -> String {
    format!("{}{}", text(json, "method"), text(json, "descriptor"))
}

/// Each method that has code in use, at its highest tier.
fn compiled_methods(report: &Json) -> Table {
    let mut best: BTreeMap<(String, bool), (u64, u64)> = BTreeMap::new();
    for code in list(report, "nmethods").filter(|code| code["state"] == "in_use") {
        let known = best.entry((signature(code), code["osr"] == true)).or_default();
        *known = (code["level"].as_u64().unwrap_or(0), code["size"].as_u64().unwrap_or(0)).max(*known);
    }
    let rows = best.into_iter().map(|((method, is_osr), (tier, size))| {
        let name = if is_osr { format!("{method} OSR") } else { method.clone() };
        Row::new([Cell::method(name), Cell::id(tier), Cell::bytes(size)]).link(Command::new("nmethods").arg(method))
    });
    Table::new(["method", "tier", "size"]).rows(rows)
}

fn classes(report: &Json) -> Table {
    let rows = list(report, "classes").map(|class| {
        let name = text(class, "name");
        Row::new([Cell::class(name), Cell::count(1)]).link(Command::new("class").arg(name))
    });
    Table::new(["class", "copies"]).rows(rows)
}

/// Without the view's ranks, so that the classes of one name add up.
fn histogram(report: &Json) -> Table {
    let rows = list(report, "classes").map(|class| {
        let (name, amount) = (text(class, "name"), |key: &str| class[key].as_u64().unwrap_or(0));
        Row::new([Cell::count(amount("instances")), Cell::bytes(amount("bytes")), Cell::class(name)])
            .link(Command::new("objects").arg(name))
    });
    Table::new(["instances", "bytes", "class"]).rows(rows)
}

/// Each in its unit, so that the ticks of two machines compare.
fn counters(report: &Json) -> Table {
    let units: HashMap<_, _> = list(report, "groups").map(|it| (text(it, "name"), text(it, "unit"))).collect();
    let rows = list(report, "counters").map(|counter| {
        let unit = units.get(text(counter, "group")).copied().unwrap_or_default();
        let cell = match (counter["value"].as_u64(), unit, report["ticks_per_second"].as_f64()) {
            (Some(ticks), "ticks", Some(rate)) if rate > 0.0 => Cell::seconds(ticks as f64 / rate),
            (Some(bytes), "bytes", _) => Cell::bytes(bytes),
            (Some(count), ..) => Cell::count(count),
            _ => Cell::text(counter["value"].as_str().map_or_else(|| counter["value"].to_string(), str::to_owned)),
        };
        Row::new([Cell::text(text(counter, "name")), cell])
    });
    Table::new(["counter", "value"]).rows(rows)
}

fn compile_statistics(report: &Json) -> Table {
    let mut rows = vec![Row::new(["compilation enabled".into(), Cell::text(&report["enabled"])])];
    let mut add = |subject: &str, figures: &Json| {
        for (name, figure) in figures.as_object().into_iter().flatten().filter(|(name, _)| *name != "level") {
            let cell = match (figure.as_u64(), figure.as_f64()) {
                (_, Some(seconds)) if name.ends_with("seconds") => Cell::seconds(seconds),
                (Some(bytes), _) if name == "bytes" => Cell::bytes(bytes),
                (Some(count), _) => Cell::count(count),
                _ => continue,
            };
            rows.push(Row::new([format!("{subject} {}", name.replace('_', " ")).into(), cell]));
        }
    };
    add("total", &report["totals"]);
    list(report, "compilers").for_each(|compiler| add(text(compiler, "compiler"), compiler));
    list(report, "tiers").for_each(|tier| add(&format!("tier {}", tier["level"]), tier));
    list(report, "deoptimizations").for_each(|it| {
        add(&format!("deoptimisations for {},", text(it, "reason")), &serde_json::json!({"count": it["count"]}))
    });
    for (name, key) in [("methods not compilable", "not_compilable"), ("methods recompiled often", "recompiled")] {
        rows.push(Row::new([name.into(), Cell::count(list(report, key).count())]));
    }
    Table::new(["statistic", "value"]).rows(rows)
}

/// Each counter of each site, with its share of the site, since two runs never count the same.
fn profiles(report: &Json) -> Table {
    let mut rows = Vec::new();
    for method in list(report, "methods") {
        let link = Command::new("mdo").arg(signature(method));
        let mut add = |what: String, count: u64, share: Option<f64>| {
            let share = share.map(|share| format!("{:.0}%", share * 100.0));
            let cells = [Cell::method(format!("{} {what}", signature(method))), Cell::count(count), share.into()];
            rows.push(Row::new(cells).link(link.clone()));
        };
        for counter in ["invocations", "backedges"] {
            add(counter.to_owned(), method[counter].as_u64().unwrap_or(0), None);
        }
        list(method, "traps")
            .for_each(|trap| add(format!("trap {}", text(trap, "reason")), trap["count"].as_u64().unwrap_or(0), None));
        for site in list(method, "sites") {
            let own = ["taken", "not_taken", "count"].map(|name| (name.replace('_', " "), site[name].as_u64()));
            let receivers = list(site, "receivers").map(|it| (text(it, "class").to_owned(), it["count"].as_u64()));
            let cases = list(site, "cases")
                .map(|it| (format!("case {}", it["value"]).replace("case null", "default"), it["count"].as_u64()));
            let counts: Vec<(String, u64)> = own
                .into_iter()
                .chain(receivers)
                .chain(cases)
                .filter_map(|(name, count)| Some((name, count.filter(|&count| count > 0)?)))
                .collect();
            let total = counts.iter().map(|(_, count)| count).sum();
            for (name, count) in counts {
                add(format!("@{} {name}", site["bci"]), count, Some(crate::doc::units::ratio(count, total)));
            }
        }
    }
    Table::new(["counter", "count", "share"]).rows(rows)
}

fn sites(report: &Json) -> Table {
    let rows = list(report, "sites").map(|site| {
        let name = format!("{} @{}", signature(site), site["bci"]);
        let cells = [Cell::method(name), text(site, "morphism").into(), site["count"].as_u64().map(Cell::count).into()];
        Row::new(cells).link(Command::new("mdo").arg(signature(site)))
    });
    Table::new(["site", "morphism", "count"]).rows(rows)
}

/// A thread has not moved if its state and every frame are the same. Its CPU time tells stuck from spinning.
fn threads(report: &Json) -> Table {
    let mut namesakes: HashMap<&str, usize> = HashMap::new();
    list(report, "threads").for_each(|thread| *namesakes.entry(text(thread, "name")).or_default() += 1);
    let rows = list(report, "threads").filter(|thread| list(thread, "frames").next().is_some()).map(|thread| {
        let name = text(thread, "name");
        let is_unique = namesakes[name] == 1 && !name.is_empty();
        let mut stack = DefaultHasher::new();
        list(thread, "frames")
            .for_each(|frame| (stable_name(text(frame, "method")), frame["line"].as_u64()).hash(&mut stack));
        let is_own =
            |frame: &&Json| !["java.", "jdk.", "sun."].iter().any(|package| text(frame, "method").starts_with(package));
        let at = list(thread, "frames").find(is_own).or(list(thread, "frames").next()).map(|frame| {
            let line = frame["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
            Cell::method(stable_name(text(frame, "method")) + &line)
        });
        Row::new([
            if is_unique { name.into() } else { format!("{name} #{}", thread["id"]).into() },
            text(thread, "state").into(),
            thread["cpu_ms"].as_f64().map(|milliseconds| Cell::seconds(milliseconds / 1e3)).into(),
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
