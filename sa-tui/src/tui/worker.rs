//! Running views, opening targets and saving pages. One thread does it, a task at a time.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use sa_core::{Budget, report};

use super::page::Content;
use crate::context::{Medium, Page, write_whole};
use crate::error::{Error, Result};
use crate::render::json::Layout;
use crate::render::{csv, text};
use crate::request::{Request, contain_panic};
use crate::target::{Opening, Target, Targets};
use crate::view::Answer;

/// What the worker keeps for a page between its runs.
pub struct Memory {
    page: Page,
    answer: Option<Box<dyn Answer>>,
}

pub type SharedMemory = Arc<Mutex<Memory>>;

pub fn new_memory() -> SharedMemory {
    Arc::new(Mutex::new(Memory { page: Page::new(Medium::Tui), answer: None }))
}

pub enum Task {
    Run {
        ticket: u64,
        request: Arc<Request>,
        targets: Targets,
        budget: Budget,
        memory: SharedMemory,
    },
    Identify(Targets),
    FindEmptyTabs(Targets),
    Open(Target, Opening),
    Save {
        path: PathBuf,
        content: Arc<Content>,
        memory: SharedMemory,
    },
    /// It waits for all earlier tasks to end, so that no pause of ours still holds the JVM.
    Drain,
}

pub enum Done {
    Ran { ticket: u64, result: Result<Loaded> },
    Identified(Option<Box<report::Info>>),
    EmptyTabs(Vec<&'static str>),
    Opened(Result<Targets>),
    Saved(Result<PathBuf>),
    Drained,
}

pub struct Loaded {
    pub content: Content,
    pub warnings: Vec<String>,
    pub pause_ms: Option<f64>,
    pub recorded_at: Option<String>,
}

impl Task {
    pub fn perform(self) -> Done {
        match self {
            Self::Run { ticket, request, targets, budget, memory } => {
                Done::Ran { ticket, result: contain_panic(|| run(&request, &targets, &budget, &memory)) }
            }
            Self::Identify(targets) => {
                let info = targets.first().map(|jvm| contain_panic(|| Ok(jvm.info(&Budget::default())?)));
                Done::Identified(info.and_then(Result::ok).map(|reading| reading.report.into()))
            }
            Self::FindEmptyTabs(targets) => {
                let found = targets.first().and_then(|it| contain_panic(|| Ok(super::offer::empty_tabs(it))).ok());
                Done::EmptyTabs(found.unwrap_or_default())
            }
            Self::Open(target, opening) => Done::Opened(contain_panic(|| Ok(vec![target.open(&opening)?]))),
            Self::Save { path, content, memory } => {
                Done::Saved(contain_panic(|| save(&path, &content, &memory)).map(|()| path))
            }
            Self::Drain => Done::Drained,
        }
    }
}

fn run(request: &Request, targets: &Targets, budget: &Budget, memory: &SharedMemory) -> Result<Loaded> {
    if budget.is_cancelled() {
        return Err(sa_core::Error::Cancelled.into());
    }
    let memory = &mut *memory.lock().unwrap_or_else(PoisonError::into_inner);
    let answer = request.run(targets, budget, &mut memory.page)?.answer;
    let mut doc = answer.doc(&mut memory.page);
    doc.keep_top(request.options.top.unwrap_or(usize::MAX));
    let loaded = Loaded {
        content: Content::new(doc),
        warnings: answer.warnings().to_vec(),
        pause_ms: answer.pause_ms(),
        recorded_at: answer.recorded_at().map(str::to_owned),
    };
    memory.answer = Some(answer);
    Ok(loaded)
}

/// The file's extension chooses the format.
fn save(path: &Path, content: &Content, memory: &SharedMemory) -> Result<()> {
    if path.is_file() {
        return Err(Error::Failed(format!("{} exists: choose another name", path.display())));
    }
    let memory = memory.lock().unwrap_or_else(PoisonError::into_inner);
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    write_whole(path, |file| {
        let mut out = BufWriter::new(file);
        match (extension.to_str(), &memory.answer) {
            (Some("json"), Some(answer)) => answer.write_json(&mut out, Layout::Indented)?,
            (Some("csv"), Some(answer)) => csv::write(&mut out, &answer.table())?,
            _ => {
                let mut doc = content.doc.clone();
                doc.keep_top(usize::MAX);
                text::write(&mut out, &doc, text::Style::PLAIN)?;
            }
        }
        Ok(out.flush()?)
    })
}
