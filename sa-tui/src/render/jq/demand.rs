//! How much of a report a filter can see. The rest need not be made.

use std::collections::HashMap;

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Pattern};
use jaq_core::path::Part;

type Term<'a> = jaq_core::load::parse::Term<&'a str>;

/// What is read of one member, if it is a list.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rows {
    /// How many, from the first.
    pub leading: usize,
    /// Whether the number of the others matters.
    pub is_counted: bool,
}

const ALL_ROWS: Rows = Rows { leading: usize::MAX, is_counted: false };

#[derive(Debug, Default)]
pub struct Demand {
    /// `None` for a filter that may read any member.
    members: Option<HashMap<String, Rows>>,
    /// A list whose rows the filter takes one by one, as `.objects[] | …` does, reading nothing else.
    pub row_by_row: Option<String>,
}

impl Demand {
    pub fn of(code: &str) -> Self {
        let Some(term) = jaq_core::load::parse(code, |parser| parser.term()) else { return Self::default() };
        let mut reads = Reads::default();
        Self { members: reads.add(&term).map(|()| reads.0), row_by_row: iterated(&term).map(str::to_owned) }
    }

    /// `None` if the filter does not read the member.
    pub fn rows_of(&self, key: &str) -> Option<Rows> {
        self.members.as_ref().map_or(Some(ALL_ROWS), |members| members.get(key).copied())
    }
}

#[derive(Default)]
struct Reads(HashMap<String, Rows>);

impl Reads {
    /// Notes what `term` reads when its input is the report. `None` if it may see the report as a whole.
    fn add(&mut self, term: &Term<'_>) -> Option<()> {
        match term {
            Term::Num(_) | Term::Var(_) | Term::Arr(None) => Some(()),
            Term::Arr(Some(inner)) | Term::Neg(inner) | Term::TryCatch(inner, _) => self.add(inner),
            Term::Str(_, parts) => {
                parts.iter().try_for_each(|part| if let StrPart::Term(term) = part { self.add(term) } else { Some(()) })
            }
            Term::Obj(entries) => entries.iter().try_for_each(|(key, value)| match value {
                Some(value) => self.add(key).and(self.add(value)),
                None => literal(key).map(|key| self.read(key, ALL_ROWS)),
            }),
            Term::IfThenElse(branches, Some(otherwise)) => {
                branches.iter().try_for_each(|(test, then)| self.add(test).and(self.add(then))).and(self.add(otherwise))
            }
            Term::BinOp(left, BinaryOp::Pipe(None), right) => match (member(left), &**right) {
                (Some((key, [])), Term::Call("length", arguments)) if arguments.is_empty() => {
                    self.read(key, Rows { leading: 0, is_counted: true });
                    Some(())
                }
                _ => self.add(left),
            },
            Term::BinOp(
                left,
                BinaryOp::Pipe(Some(Pattern::Var(_)))
                | BinaryOp::Comma
                | BinaryOp::Alt
                | BinaryOp::Or
                | BinaryOp::And
                | BinaryOp::Math(_)
                | BinaryOp::Cmp(_),
                right,
            ) => self.add(left).and(self.add(right)),
            Term::Path(start, path) => {
                match member(term) {
                    Some((key, steps)) => self.read(key, steps.first().and_then(leading).unwrap_or(ALL_ROWS)),
                    None => self.add(start)?,
                }
                // An index is worked out from the same input as the path.
                path.0.iter().flat_map(indexes).try_for_each(|index| self.add(index))
            }
            _ => None,
        }
    }

    fn read(&mut self, key: &str, rows: Rows) {
        let known = self.0.entry(key.to_owned()).or_default();
        *known = Rows { leading: known.leading.max(rows.leading), is_counted: known.is_counted || rows.is_counted };
    }
}

type Step<'a> = (Part<Term<'a>>, jaq_core::path::Opt);

/// The key of a path that starts with `.key`, and the steps after it.
fn member<'t, 'a>(term: &'t Term<'a>) -> Option<(&'a str, &'t [Step<'a>])> {
    let Term::Path(start, path) = term else { return None };
    let (Term::Id, [(Part::Index(key), _), steps @ ..]) = (&**start, path.0.as_slice()) else { return None };
    Some((literal(key)?, steps))
}

fn literal<'a>(term: &Term<'a>) -> Option<&'a str> {
    let Term::Str(None, parts) = term else { return None };
    if let [StrPart::Str(text)] = parts[..] { Some(text) } else { None }
}

fn indexes<'t, 'a>((part, _): &'t Step<'a>) -> impl Iterator<Item = &'t Term<'a>> {
    match part {
        Part::Index(index) => [Some(index), None],
        Part::Range(from, to) => [from.as_ref(), to.as_ref()],
    }
    .into_iter()
    .flatten()
}

/// The rows that `[3]`, `[:3]` or `[1:3]` can reach.
fn leading(step: &Step<'_>) -> Option<Rows> {
    let number = |term: &Term<'_>| if let Term::Num(digits) = term { digits.parse::<usize>().ok() } else { None };
    let leading = match &step.0 {
        Part::Index(index) => number(index)?.checked_add(1)?,
        Part::Range(from, Some(to)) => from.as_ref().map_or(Some(0), number)?.max(number(to)?),
        Part::Range(_, None) => return None,
    };
    Some(Rows { leading, is_counted: false })
}

fn iterated<'a>(term: &Term<'a>) -> Option<&'a str> {
    if let Term::BinOp(left, BinaryOp::Pipe(None), _) = term {
        return iterated(left);
    }
    let (key, [(Part::Range(None, None), _), steps @ ..]) = member(term)? else { return None };
    let is_constant = |index: &Term<'_>| matches!(index, Term::Num(_)) || literal(index).is_some();
    steps.iter().flat_map(indexes).all(is_constant).then_some(key)
}
