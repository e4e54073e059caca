//! Names the samples of a HotSpot JVM.

pub mod allocation;
pub mod causes;
pub mod launch;
mod listings;
pub mod waiting;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::listings::Listings;
use super::Probe;
use super::code::{Blob, NMethod};
use super::meta::Method;
use super::stack::{Activation, JavaFrame, RawFrame, Stack, Walker};
use super::threads::JavaThread;
use super::threads::list::java_threads;
use crate::base::account::Account;
use crate::process::Tid;
use crate::process::sampling::Sample;
use crate::profiler::{Code, Named, Namer, Place};
use crate::report::{SampledFrame, SampledKind, Samples, Syntax};
use crate::{Addr, Error, Result};

pub struct HotSpotCode<'a, 'vm> {
    probe: &'a Probe<'vm>,
    thread_names: FxHashMap<Tid, Arc<str>>,
    /// The `JavaThread`s as they were last listed.
    java_threads: FxHashMap<Tid, Addr>,
    symbols: FxHashMap<Addr, Code>,
    /// What Truffle has compiled each nmethod for, by compile id.
    guests: FxHashMap<u32, Option<Arc<str>>>,
    listings: Option<Listings>,
    /// Only for the doctor.
    causes: Option<causes::Causes>,
}

#[derive(Default)]
struct Walked {
    frames: Vec<SampledFrame>,
    places: Vec<Place>,
    java: Vec<JavaFrame>,
    is_complete: bool,
}

impl<'a, 'vm> HotSpotCode<'a, 'vm> {
    pub fn new(probe: &'a Probe<'vm>, syntax: Syntax) -> Self {
        let mut this = Self {
            probe,
            thread_names: FxHashMap::default(),
            java_threads: FxHashMap::default(),
            symbols: FxHashMap::default(),
            guests: FxHashMap::default(),
            listings: Some(Listings::new(syntax)),
            causes: None,
        };
        // Reading libjvm's symbols takes long enough to lose samples, so it comes first.
        this.native_code(probe.vm.libjvm.module.base);
        this
    }

    /// For a run with no end: drops what would grow or go stale, and reads no machine code.
    pub fn start_afresh(&mut self) {
        self.listings = None;
        self.thread_names.clear();
        self.guests.clear();
    }

    fn thread_name(&mut self, tid: Tid) -> Arc<str> {
        if let Some(name) = self.thread_names.get(&tid) {
            return name.clone();
        }
        let probe = self.probe;
        let read = |addr| JavaThread::read(probe, addr).ok();
        if !self.java_threads.contains_key(&tid) {
            let threads = java_threads(probe).unwrap_or_default().into_iter();
            self.java_threads = threads.filter_map(|addr| Some((read(addr)?.tid(probe).ok()?, addr))).collect();
        }
        let thread = self.java_threads.get(&tid).and_then(|addr| read(*addr));
        let java_name = thread.filter(|it| it.tid(probe).ok() == Some(tid)).and_then(|it| it.name(probe).ok()?);
        let name = java_name.or_else(|| probe.target().task(tid)?.name).unwrap_or_else(|| format!("thread {tid}"));
        self.thread_names.entry(tid).or_insert(name.into()).clone()
    }

    fn native_code(&mut self, pc: Addr) -> Code {
        let name = || {
            let (module, symbol) =
                self.probe.native_name(pc).map_or(("unknown".into(), None), |it| (it.module, it.symbol));
            Code::native(module, symbol)
        };
        self.symbols.entry(pc).or_insert_with(name).clone()
    }

    /// The guest function that Truffle compiled it for. The doctor blames lines of Java, so it gets none.
    fn guest(&mut self, nmethod: &NMethod) -> Option<Arc<str>> {
        let read = || Some(nmethod.guest(self.probe).filter(|_| self.causes.is_none())?.to_string().into());
        self.guests.entry(nmethod.id).or_insert_with(read).clone()
    }

    /// `None` outside the code cache.
    fn generated_code(&mut self, pc: Addr) -> Result<Option<Code>> {
        let Some(blob) = self.probe.blob_at(pc)? else { return Ok(None) };
        let nmethod = blob.nmethod(self.probe)?;
        let is_osr = nmethod.as_ref().is_some_and(|it| it.osr_bci.is_some());
        let (name, module, compile_id) = match (nmethod, self.probe.codelet_at(pc)?) {
            (Some(nmethod), _) => {
                let module = if nmethod.level == 0 {
                    "native wrappers".into()
                } else {
                    format!("compiled tier {}", nmethod.level)
                };
                let name = nmethod.method.name(self.probe)?.qualified.clone();
                (self.guest(&nmethod).unwrap_or(name), module, Some(nmethod.id))
            }
            (None, Some(codelet)) => (codelet.name, "interpreter".into(), None),
            (None, None) => (self.stub_name(&blob, pc), "stubs".into(), None),
        };
        Ok(Some(Code { name, module: module.into(), compile_id, is_generated: true, is_osr }))
    }

    fn doubt_unless_torn(&self, subject: &str, error: &Error) {
        if !error.may_be_torn() && !error.is_fatal() {
            self.probe.account.doubt(format!("rsa cannot tell {subject}: {error}"));
        }
    }

    fn stub_name(&self, blob: &Blob, pc: Addr) -> Arc<str> {
        self.probe.routine_at(pc).ok().flatten().map_or_else(|| blob.name.clone(), |routine| routine.name)
    }

    pub fn attach_listings(&self, report: &mut Samples) {
        self.listings.iter().for_each(|listings| listings.attach_to(self.probe, report));
    }

    fn java_frame(&self, method: Method, kind: SampledKind) -> Result<SampledFrame> {
        let name = method.name(self.probe)?;
        Ok(SampledFrame { method: name.qualified.clone(), descriptor: Some(name.descriptor.clone()), kind })
    }

    /// The method of an nmethod that has no frame at this point, or none that was found.
    fn frame_of_code(&self, pc: Addr) -> Result<Option<SampledFrame>> {
        let nmethod = self.probe.blob_at(pc)?.map(|blob| blob.nmethod(self.probe)).transpose()?.flatten();
        let kind = |level| if level == 0 { SampledKind::Native } else { SampledKind::Compiled };
        nmethod.map(|nmethod| self.java_frame(nmethod.method, kind(nmethod.level))).transpose()
    }

    fn places(&self, top: &RawFrame) -> Result<Vec<Place>> {
        let place = |frame: JavaFrame| {
            let (name, bci) = (frame.method.name(self.probe)?, frame.bci.map_or(-1, |bci| bci as i32));
            Ok(Place { method: name.qualified.clone(), descriptor: name.descriptor.clone(), bci })
        };
        top.java_frames().map(place).collect()
    }

    fn stack(&mut self, sample: &Sample<'_>) -> Result<Walked> {
        let stack = Stack::new(sample.registers.sp, sample.stack);
        let trace = Walker::new(self.probe, &stack, None)?.mixed(true).trace(Some(&sample.registers));
        let mut frames = Vec::new();
        for frame in &trace.frames {
            match &frame.activation {
                Activation::Interpreted { method, .. } => {
                    frames.push(self.java_frame(*method, SampledKind::Interpreted)?)
                }
                Activation::NativeWrapper(nmethod) => {
                    frames.push(self.java_frame(nmethod.method, SampledKind::Native)?)
                }
                Activation::Compiled(site) => {
                    // What Truffle inlines is its interpreter, which says nothing of the guest's program.
                    if let Some(guest) = self.guest(&site.debug.nmethod) {
                        frames.push(SampledFrame::other(guest, SampledKind::Compiled));
                        continue;
                    }
                    for scope in site.scopes.split_last().map(|(_, inlined)| inlined).unwrap_or_default() {
                        frames.push(self.java_frame(scope.method, SampledKind::Inlined)?);
                    }
                    frames.push(self.java_frame(site.debug.nmethod.method, SampledKind::Compiled)?);
                }
                Activation::Stub(blob) if blob.is_nmethod() => frames.extend(self.frame_of_code(frame.at.pc)?),
                Activation::Stub(blob) => {
                    frames.push(SampledFrame::other(self.stub_name(blob, frame.at.pc), SampledKind::Stub))
                }
                Activation::Foreign => {
                    // A return address can lie just past the end of its function.
                    let within = frame.at.pc.offset(-i64::from(frame.at.pc != sample.registers.pc));
                    frames.push(SampledFrame::other(self.native_code(within).name, SampledKind::Native))
                }
                Activation::Signal(_) => {}
            }
        }
        // Every Java thread starts with the same C frames.
        if let Some(first_java) = frames.iter().rposition(|frame| frame.descriptor.is_some()) {
            frames.truncate(first_java + 1);
        }
        let top = trace.frames.first().filter(|top| top.at.pc == sample.registers.pc);
        let places = top.map(|top| self.places(top)).transpose()?.unwrap_or_default();
        let java = trace.frames.iter().filter(|_| self.causes.is_some()).flat_map(RawFrame::java_frames).collect();
        Ok(Walked { frames, places, java, is_complete: trace.cut.is_none() })
    }
}

impl Namer for HotSpotCode<'_, '_> {
    fn refresh(&mut self) {
        self.probe.refresh();
    }

    fn name(&mut self, sample: &Sample<'_>) -> Result<Named> {
        let pc = sample.registers.pc;
        let code = match self.generated_code(pc) {
            Err(error) if error.is_fatal() => return Err(error),
            // Code may be freed between a sample and its naming. Any other failure would repeat for every sample.
            Err(error) => {
                self.doubt_unless_torn("the code that ran", &error);
                Code::native("code cache".into(), None)
            }
            Ok(code) => code.unwrap_or_else(|| self.native_code(pc)),
        };
        if let Some((listings, compile_id)) = self.listings.as_mut().zip(code.compile_id) {
            listings.note(self.probe, compile_id, pc, sample.weight);
        }
        let Walked { mut frames, places, java, is_complete } =
            self.stack(sample).inspect_err(|error| self.doubt_unless_torn("who called", error)).unwrap_or_default();
        // A walk leaves out a stub that has no frame, and may not get started at all.
        let is_stub = &*code.module == "stubs";
        if frames.first().is_none_or(|top| is_stub && top.kind != SampledKind::Stub) {
            let kind = if code.compile_id.is_some() {
                SampledKind::Compiled
            } else if code.is_generated {
                SampledKind::Stub
            } else {
                SampledKind::Native
            };
            let method = self.frame_of_code(pc).ok().flatten();
            frames.insert(0, method.unwrap_or_else(|| SampledFrame::other(code.name.clone(), kind)));
        }
        self.causes.as_mut().and_then(|causes| causes.note(self.probe, pc, &code, &frames, &java));
        Ok(Named { thread: self.thread_name(sample.tid), code, frames, is_complete, places })
    }

    fn account(&self) -> &Account {
        &self.probe.account
    }
}
