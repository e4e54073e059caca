//! `--jq`: JSON through a jq filter.

use std::io::{self, Write};
use std::str::FromStr;
use std::sync::Arc;

use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars};
use jaq_json::Val;

use super::json::{self, Layout};
use super::spans::escape;
use crate::error::{Error, Result};

/// The formats that jq has and jaq's library lacks.
const FORMATS: &str = r#"
    def @csv:
        map(if isstring then "\"" + (split("\"") | join("\"\"")) + "\"" elif . == null then "" else tostring end)
        | join(",");
    def @tsv:
        map(if . == null then "" else tostring end | split("\t") | join("\\t") | split("\n") | join("\\n"))
        | join("\t");
"#;

#[derive(Clone)]
pub struct Jq(Arc<jaq_core::Filter<JustLut<Val>>>);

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
        Ok(Self(Arc::new(filter)))
    }
}

impl Jq {
    /// Writes each result on a line of its own: a string bare, anything else as JSON.
    pub fn write(&self, out: &mut dyn Write, report: &serde_json::Value, layout: Layout) -> Result<()> {
        let failed = |why: &dyn std::fmt::Display| Error::Failed(format!("--jq: {why}"));
        let input = jaq_json::read::parse_single(report.to_string().as_bytes()).map_err(|why| failed(&why))?;
        let context = Ctx::<JustLut<Val>>::new(&self.0.lut, Vars::new([]));
        for result in self.0.id.run((context, input)) {
            let value = match result.map_err(jaq_core::Exn::get_err) {
                Ok(value) => value,
                Err(Ok(why)) => return Err(failed(&why)),
                Err(Err(_halted)) => break,
            };
            match serde_json::from_str(&value.to_string()).map_err(|why| failed(&why))? {
                serde_json::Value::String(text) => write_bare(out, &text)?,
                other => json::write(out, &other, layout)?,
            }
        }
        Ok(())
    }
}

/// Tabs and line breaks are let through, since filters such as `@tsv` make them.
fn write_bare(out: &mut dyn Write, text: &str) -> io::Result<()> {
    text.split('\n')
        .try_for_each(|line| writeln!(out, "{}", line.split('\t').map(escape).collect::<Vec<_>>().join("\t")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn filtered(code: &str) -> Result<String, String> {
        let report = json!({"rows": [{"name": "a\u{1b}b", "n": 1}, {"name": "c", "n": 18446744073709551615u64}]});
        let mut out = Vec::new();
        code.parse::<Jq>()?.write(&mut out, &report, Layout::OneLine).map_err(|error| error.to_string())?;
        Ok(String::from_utf8(out).unwrap())
    }

    #[test]
    fn strings_come_out_bare_and_safe_and_the_rest_as_json() {
        assert_eq!(filtered(".rows[].name").unwrap(), "a\\u{1b}b\nc\n");
        assert_eq!(filtered(".rows | map(.n)").unwrap(), "[1,18446744073709551615]\n");
        assert_eq!(filtered(".rows[1] | [.name, .name] | @tsv").unwrap(), "c\tc\n");
        assert_eq!(filtered(r#".rows[1] | [.name, 1, null, "\"x\""] | @csv"#).unwrap(), "\"c\",1,,\"\"\"x\"\"\"\n");
    }

    #[test]
    fn a_bad_filter_says_what_is_wrong() {
        assert_eq!(filtered(".rows[").unwrap_err(), "expected closing bracket at the end");
        assert_eq!(filtered("lenght").unwrap_err(), "there is no filter `lenght`");
        assert!(filtered(".rows.name").unwrap_err().starts_with("--jq: cannot index"));
    }
}
