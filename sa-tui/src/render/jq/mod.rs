//! `--jq`: JSON through a jq filter.

mod demand;

use std::io::{self, Write};
use std::str::FromStr;
use std::sync::Arc;

use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars};
use jaq_json::{Map, Val};
use serde::ser::Error as _;
use serde::{Serialize, Serializer};

use self::demand::Demand;
use super::json::{self, Layout};
use super::members::{Member, Members};
use super::spans::escape;
use crate::error::{Error, Result};
use crate::memory;

/// The formats that jq has and jaq's library lacks.
const FORMATS: &str = r#"
    def @csv:
        map(if isstring then "\"" + (split("\"") | join("\"\"")) + "\"" elif . == null then "" else tostring end)
        | join(",");
    def @tsv:
        map(if . == null then "" else tostring end | split("\\") | join("\\\\")
            | split("\r") | join("\\r") | split("\t") | join("\\t") | split("\n") | join("\\n"))
        | join("\t");
"#;

#[derive(Clone)]
pub struct Jq {
    filter: Arc<jaq_core::Filter<JustLut<Val>>>,
    demand: Arc<Demand>,
}

impl FromStr for Jq {
    type Err = String;

    fn from_str(code: &str) -> Result<Self, String> {
        let arena = Arena::default();
        let formats = load::parse(FORMATS, |parser| parser.defs()).into_iter().flatten();
        let loader = Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(formats));
        let modules = loader.load(&arena, File { code, path: () }).map_err(|errors| {
            let expectation = errors.iter().find_map(|(_, error)| match error {
                load::Error::Lex(errors) => errors.first().map(|(expected, at)| (expected.as_str(), *at)),
                load::Error::Parse(errors) => errors.first().map(|(expected, at)| (expected.as_str(), *at)),
                load::Error::Io(_) => None,
            });
            match expectation {
                Some((expected, "")) => format!("expected {expected} at the end"),
                Some((expected, at)) => format!("expected {expected} at `{at}`"),
                None => "modules cannot be loaded".to_owned(),
            }
        })?;
        let compiler = Compiler::default().with_funs(jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()));
        let filter = compiler.compile(modules).map_err(|errors| {
            let undefined = errors.iter().flat_map(|(_, errors)| errors);
            undefined
                .map(|(name, kind)| format!("there is no {} `{name}`", kind.as_str()))
                .collect::<Vec<_>>()
                .join("; ")
        })?;
        Ok(Self { filter: filter.into(), demand: Demand::of(code).into() })
    }
}

impl Jq {
    /// Writes each result on a line of its own: a string bare, anything else as JSON.
    pub fn write(&self, out: &mut dyn Write, report: &dyn Members, layout: Layout) -> Result<()> {
        memory::reckon();
        let (mut input, mut is_done) = (Map::default(), false);
        report.try_for_each(|key, member| {
            let Some(wanted) = self.demand.rows_of(key) else { return Ok(()) };
            let name = Val::from(key.to_owned());
            let value = match member {
                Member::Other(value) => to_val(&value)?,
                Member::List(rows) if self.demand.row_by_row.as_deref() == Some(key) => {
                    is_done = true;
                    for row in rows {
                        let alone = Map::from_iter([(name.clone(), Val::from_iter([to_val(&row)?]))]);
                        if !self.run(out, alone, layout)? {
                            break;
                        }
                    }
                    return Ok(());
                }
                Member::List(rows) => {
                    let made = rows.take(if wanted.is_counted { usize::MAX } else { wanted.leading }).enumerate();
                    let kept = made.map(|(index, row)| {
                        let advice =
                            format_args!("cut it with --top N, or take its rows one by one with `.{key}[] | …`");
                        memory::require_room(format_args!("--jq on the whole of `{key}`"), advice)?;
                        if index < wanted.leading { to_val(&row) } else { Ok(Val::Null) }
                    });
                    kept.collect::<Result<_>>()?
                }
            };
            input.insert(name, value);
            Ok::<_, Error>(())
        })?;
        if is_done { Ok(()) } else { self.run(out, input, layout).map(drop) }
    }

    /// False if the filter has called `halt`. With `halt_error` it fails.
    fn run(&self, out: &mut dyn Write, input: Map, layout: Layout) -> Result<bool> {
        let context = Ctx::<JustLut<Val>>::new(&self.filter.lut, Vars::new([]));
        for result in self.filter.id.run((context, Val::obj(input))) {
            match result.map_err(jaq_core::Exn::get_err) {
                Ok(list @ (Val::Arr(_) | Val::Obj(_))) => match json::write(out, &AsJson(&list), layout) {
                    Err(why) if why.kind() == io::ErrorKind::InvalidData => return Err(failed(why)),
                    written => written?,
                },
                Ok(single) => match to_json(&single).map_err(failed)? {
                    serde_json::Value::String(text) => write_bare(out, &text)?,
                    other => json::write(out, &other, layout)?,
                },
                Err(Ok(why)) => return Err(failed(why)),
                Err(Err(halt)) => match halt.get_halt() {
                    Ok(0) | Err(_) => return Ok(false),
                    Ok(code) => return Err(failed(format_args!("the filter halted with code {code}"))),
                },
            }
        }
        Ok(true)
    }
}

fn failed(why: impl std::fmt::Display) -> Error {
    Error::Failed(format!("--jq: {why}"))
}

fn to_val(value: &serde_json::Value) -> Result<Val> {
    jaq_json::read::parse_single(value.to_string().as_bytes()).map_err(failed)
}

fn to_json(value: &Val) -> serde_json::Result<serde_json::Value> {
    serde_json::from_str(&value.to_string())
}

/// A result, which is written without a second copy of it.
struct AsJson<'a>(&'a Val);

impl Serialize for AsJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Val::Arr(items) => serializer.collect_seq(items.iter().map(AsJson)),
            Val::Obj(entries) => {
                serializer.collect_map(entries.iter().map(|(key, value)| (AsJson(key), AsJson(value))))
            }
            single => to_json(single).map_err(S::Error::custom)?.serialize(serializer),
        }
    }
}

/// Tabs and line breaks are let through, since filters such as `@tsv` make them.
fn write_bare(out: &mut dyn Write, text: &str) -> io::Result<()> {
    text.split('\n')
        .try_for_each(|line| writeln!(out, "{}", line.split('\t').map(escape).collect::<Vec<_>>().join("\t")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn filtered(code: &str) -> Result<String, String> {
        let report = json!({"rows": [{"name": "a\u{1b}b", "n": 1}, {"name": "c", "n": 18446744073709551615u64}]});
        output(&code.parse()?, &report)
    }

    fn output(jq: &Jq, report: &serde_json::Value) -> Result<String, String> {
        let mut out = Vec::new();
        jq.write(&mut out, report, Layout::OneLine).map_err(|error| error.to_string())?;
        Ok(String::from_utf8(out).unwrap())
    }

    #[test]
    fn strings_come_out_bare_and_safe_and_the_rest_as_json() {
        assert_eq!(filtered(".rows[].name").unwrap(), "a\\u{1b}b\nc\n");
        assert_eq!(filtered(".rows | map(.n)").unwrap(), "[1,18446744073709551615]\n");
        assert_eq!(filtered(".rows[1] | [.name, .name] | @tsv").unwrap(), "c\tc\n");
        assert_eq!(filtered(r#"["a\\t\t"] | @tsv"#).unwrap().trim_end(), r"a\\t\t");
        assert_eq!(filtered(r#".rows[1] | [.name, 1, null, "\"x\""] | @csv"#).unwrap(), "\"c\",1,,\"\"\"x\"\"\"\n");
    }

    #[test]
    fn a_bad_filter_says_what_is_wrong() {
        assert_eq!(filtered(".rows[").unwrap_err(), "expected closing bracket at the end");
        assert_eq!(filtered("lenght").unwrap_err(), "there is no filter `lenght`");
        assert!(filtered(".rows.name").unwrap_err().starts_with("--jq: cannot index"));
        assert_eq!(filtered("halt(5)").unwrap_err(), "--jq: the filter halted with code 5");
        assert!(filtered("[nan]").unwrap_err().starts_with("--jq: "));
    }

    #[test]
    fn common_filters_ask_for_little() {
        let rows = |code| Demand::of(code).rows_of("rows").map(|rows| rows.leading);
        assert_eq!(rows(r#"{bytes, share: (.bytes / .total)}, "\(.name)""#), None);
        assert_eq!(rows(".rows[0].name, .rows[1:3][].n"), Some(3));
        assert_eq!(rows(".rows | length"), Some(0));
        assert_eq!(rows("keys"), Some(usize::MAX));
        assert_eq!(Demand::of(".rows[].n | select(. > 1) | [.] | @tsv").row_by_row.as_deref(), Some("rows"));
    }

    fn any_filter() -> impl Strategy<Value = String> {
        let leaves = ". .n .rows .rows[] .rows[]? .rows[1] .rows[-1] .rows[:2] .rows[1:] .rows[-2:3] .rows[.n] .rows[][0] \
            .rows[][.n] .vm .vm[] .vm[0] .absent .absent[] .[] .[0] {n} {rows} length keys halt 1";
        let shapes = [
            "A | B",
            "(A) | B",
            "A, B",
            "A // B",
            "(A) + (B)",
            "[A], B",
            "{a: (A)} | B",
            "(A) as $x | B",
            r#""\(A)", B"#,
            "try (A) catch 0 | B",
            "if A then B end",
            "if A then B else 0 end",
            "(A)[B]",
            "(A) |= (B)",
            "def length: A; B",
        ];
        let leaf = prop::sample::select(leaves.split_whitespace().map(str::to_owned).collect::<Vec<_>>());
        leaf.prop_recursive(2, 4, 2, move |inner| {
            (prop::sample::select(shapes.to_vec()), inner.clone(), inner)
                .prop_map(|(shape, a, b)| shape.replace('B', &b).replace('A', &a))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, ..crate::seeded() })]

        #[test]
        fn what_is_left_unmade_changes_no_result(code in any_filter()) {
            let report = json!({"n": 1, "rows": [[1, 2], [3, 4], [5, 6], [7, 8]], "vm": {"a": 1}});
            let jq: Jq = code.parse().unwrap();
            let of_everything = Jq { demand: Arc::default(), ..jq.clone() };
            prop_assert_eq!(output(&jq, &report).ok(), output(&of_everything, &report).ok());
        }
    }
}
