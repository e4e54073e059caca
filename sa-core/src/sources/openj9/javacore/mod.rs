//! A javacore: lines that each begin with a tag. The output of `-Xshareclasses:printStats` opens as one too.

mod classes;
mod crash;
mod frame;
mod info;
mod memory;
mod shared_cache;
mod source;
mod threads;
mod waits;

use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::base::text::{self, class_name};
use crate::process::files;
use crate::sources::Source;
use crate::{Addr, Budget, Error, Result};

const LARGEST: u64 = 1 << 30;
/// How far into a file its kind must show.
const OPENING: u64 = 1 << 16;
/// A binary file has a zero this early. Further on, text may have one too.
const HEADER: usize = 128;
const PRINT_STATS: &str = "Current statistics for ";
/// Rules, and the bulk that no report needs.
const UNUSED: [&str; 6] = ["NULL", "1STSEGMENT", "2CIENVVAR", "3XEHSTTYPE", "3HK", "4HK"];

pub struct Javacore {
    pub path: PathBuf,
    /// What every report from this file has to admit.
    pub warnings: Vec<String>,
    pub(super) is_print_stats: bool,
    text: String,
}

impl Javacore {
    /// `None` if the file is of another kind.
    pub fn open(path: &Path, budget: &Budget) -> Result<Option<Self>> {
        let Ok(bytes) = files::map(path) else { return Ok(None) };
        let mut opening = Vec::new();
        if text::decoded(&*bytes).take(OPENING).read_to_end(&mut opening).is_err()
            || opening.iter().take(HEADER).any(|byte| *byte == 0)
        {
            return Ok(None);
        }
        let opening = String::from_utf8_lossy(&opening);
        let has_tags = ["0SECTION", "3XMTHREADINFO", "2SCLTEXT"].iter().any(|tag| opening.contains(tag));
        if !has_tags && !opening.contains(PRINT_STATS) {
            return Ok(None);
        }
        if bytes.len() as u64 > LARGEST {
            return Err(Error::Access(format!("{} is over 1 GiB, the limit for a javacore", path.display())));
        }
        let mut dump = Self::empty(path, !has_tags);
        text::for_each_line(path, budget, |_, line| dump.add(line))?;
        Ok(Some(dump.checked()))
    }

    fn empty(path: &Path, is_print_stats: bool) -> Self {
        Self { path: path.to_owned(), warnings: Vec::new(), is_print_stats, text: String::new() }
    }

    fn add(&mut self, line: &str) -> ControlFlow<()> {
        if split_tag(line).0 == "1TISIGINFO" && self.text.starts_with("0SECTION") && self.value("1TISIGINFO").is_some()
        {
            self.warnings.push(format!("{} holds several javacores, and only the first was read", self.path.display()));
            return ControlFlow::Break(());
        }
        if !line.is_empty() && !UNUSED.iter().any(|tag| line.starts_with(tag)) {
            // A thread's name may hold a line break, and its second half then has no tag.
            let continues = !self.is_print_stats && !is_tag(split_tag(line).0) && line.contains('"');
            self.text.extend((!self.text.is_empty()).then_some(if continues { ' ' } else { '\n' }));
            self.text.push_str(line);
        }
        ControlFlow::Continue(())
    }

    fn checked(mut self) -> Self {
        let name = self.path.display();
        let mut warnings: Vec<_> = self.values("1INTERNAL").map(|it| format!("the VM noted in {name}: {it}")).collect();
        warnings.sort();
        warnings.dedup();
        // Without a title it is an excerpt, which has no end to miss.
        if self.value("1TISIGINFO").is_some() && !self.values("0SECTION").any(|it| it.starts_with("Javadump End")) {
            warnings.push(format!("{name} is cut off before its end"));
        }
        self.warnings.append(&mut warnings);
        self
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines()
    }

    /// Each line as its tag and the rest.
    pub(super) fn records(&self) -> impl Iterator<Item = (&str, &str)> {
        self.lines().map(split_tag)
    }

    pub(super) fn values<'a>(&'a self, tag: &'a str) -> impl Iterator<Item = &'a str> {
        let starts = memchr::memmem::find_iter(self.text.as_bytes(), tag);
        let lines = starts.filter_map(|at| self.text.split_at_checked(at));
        lines
            .filter(|(before, _)| before.is_empty() || before.ends_with('\n'))
            .filter_map(|(_, rest)| rest.lines().next().map(split_tag))
            .filter_map(move |(found, value)| (found == tag).then_some(value))
    }

    pub(super) fn value<'a>(&'a self, tag: &'a str) -> Option<&'a str> {
        self.values(tag).next()
    }

    /// Fails unless there is a line with `tag`, which belongs to `section`.
    pub(super) fn require(&self, tag: &str, section: &str) -> Result<()> {
        match self.value(tag) {
            Some(_) => Ok(()),
            None if self.is_print_stats => Err(self.refusal()),
            None => {
                Err(Error::Unsupported(format!("{} has no {section} section, or it is cut off", self.path.display())))
            }
        }
    }
}

fn split_tag(line: &str) -> (&str, &str) {
    line.split_once([' ', '\t']).map_or((line, ""), |(tag, rest)| (tag, rest.trim_start()))
}

fn is_tag(word: &str) -> bool {
    word.len() > 4
        && word.starts_with(|c: char| c.is_ascii_digit())
        && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

/// The hexadecimal number that `text` starts with.
pub(super) fn leading_hex(text: &str) -> Option<u64> {
    let digits = text.trim_start();
    let digits = digits.strip_prefix("0x").unwrap_or(digits);
    u64::from_str_radix(digits.split(|c: char| !c.is_ascii_hexdigit()).next()?, 16).ok()
}

/// The address after the last `key`, unless it is null. A thread's name, which comes earlier, may hold anything.
pub(super) fn address_after(text: &str, key: &str) -> Option<Addr> {
    Addr(leading_hex(text.rsplit_once(key)?.1)?).non_null()
}

/// From the first quotation mark to the last, as a name may hold more of them.
pub(super) fn quoted(text: &str) -> Option<&str> {
    Some(text.split_once('"')?.1.rsplit_once('"')?.0)
}

/// `java/lang/Object(0x1234)` as the class and the address.
pub(super) fn class_at(text: &str) -> Option<(String, Addr)> {
    let (class, address) = text.rsplit_once('(')?;
    Some((class_name(class.trim()), Addr(leading_hex(address)?)))
}
