//! One reading of a VM: its cached memory, its warnings and its pauses.

use std::any::{Any, TypeId};
use std::cell::{Cell, OnceCell, RefCell};
use std::fmt::Display;
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use types_db::layout::meta::Meta;
use types_db::{Layout, Missing, TypeDb};

use super::Vm;
use super::collectors::stale_loads::StaleLoads;
use super::heap::copy::{Copied, Overlay};
use super::heap::image::Image;
use crate::base::account::Account;
use crate::base::workers;
use crate::process::reader::Reader;
use crate::process::{Memory, Pause, PauseLimit, Selection, Sleeper, Stopper, Target};
use crate::{Addr, Budget, Error, Result};

pub(super) const DEFAULT_MAX_PAUSE: Duration = Duration::from_secs(2);
/// Reading again costs the whole cache, so a target that is simply damaged must not cause it without end.
const MAX_REREADS: u32 = 64;

/// What walkers are handed. It derefs to a [`Reader`], and belongs to one thread: a worker makes its own.
pub struct Probe<'vm> {
    pub vm: &'vm Vm,
    pub budget: &'vm Budget,
    pub account: Account,
    pub stale_loads: StaleLoads,
    reader: Reader<'vm>,
    meta: OnceCell<Arc<Meta>>,
    /// Tables keyed by address. They go with the cache, since objects move and classes unload.
    memos: RefCell<FxHashMap<TypeId, Rc<dyn Any>>>,
    rereads: Cell<u32>,
    relied_on_outsider: Cell<bool>,
    freeze: RefCell<Option<Rc<Pause<'vm>>>>,
    overlay: Option<&'vm Overlay<'vm>>,
    copied: RefCell<Option<Rc<Copied>>>,
}

struct Resolved<L> {
    layout: Arc<L>,
    gaps: Vec<Missing>,
}

impl<L: Layout> Resolved<L> {
    fn in_db(db: &TypeDb) -> Result<Self, Missing> {
        Ok(Self { layout: L::resolve(db)?.into(), gaps: L::gaps(db) })
    }
}

impl<'vm> std::ops::Deref for Probe<'vm> {
    type Target = Reader<'vm>;

    fn deref(&self) -> &Reader<'vm> {
        &self.reader
    }
}

impl<'vm> Probe<'vm> {
    pub fn new(vm: &'vm Vm, budget: &'vm Budget) -> Self {
        Self::over(vm.target.memory(), vm, budget)
    }

    fn over(memory: &'vm dyn Memory, vm: &'vm Vm, budget: &'vm Budget) -> Self {
        Self {
            vm,
            budget,
            reader: Reader::new(memory).with_small_cache(budget.small_cache),
            meta: OnceCell::new(),
            memos: RefCell::default(),
            account: Account::default(),
            stale_loads: StaleLoads::default(),
            rereads: Cell::new(0),
            relied_on_outsider: Cell::new(false),
            freeze: RefCell::default(),
            overlay: None,
            copied: RefCell::default(),
        }
    }

    /// A probe that can [work on a copy](super::heap::copy) of the heap.
    pub fn with_overlay(vm: &'vm Vm, budget: &'vm Budget, overlay: &'vm Overlay<'vm>) -> Self {
        Self { overlay: Some(overlay), ..Self::over(overlay, vm, budget) }
    }

    pub fn can_copy(&self) -> bool {
        self.overlay.is_some()
    }

    /// From now on objects are read from the copy; with `None`, from the JVM again.
    pub fn work_on(&self, copy: Option<(Copied, Image)>) {
        let (copied, image) = copy.unzip();
        if let Some(overlay) = self.overlay {
            overlay.cover(image);
        }
        self.copied.replace(copied.map(Rc::new));
        self.refresh();
    }

    #[inline]
    pub fn copied(&self) -> Option<Rc<Copied>> {
        self.copied.borrow().clone()
    }

    pub fn target(&self) -> &'vm Target {
        &self.vm.target
    }

    /// What nearly every walker reads, and so is not looked up.
    #[inline]
    pub fn meta(&self) -> Result<&Meta> {
        match self.meta.get() {
            Some(meta) => Ok(meta),
            None => self.layout().map(|meta| &**self.meta.get_or_init(|| meta)),
        }
    }

    /// Resolves a layout, turning to debug information for what the tables lack. Keep the result out of inner loops.
    ///
    /// An optional fact that this release should have, and that neither has, costs a warning.
    pub fn layout<L: Layout>(&self) -> Result<Arc<L>> {
        let resolved = self.vm.constant(|| match Resolved::<L>::in_db(&self.vm.db) {
            Ok(resolved) if resolved.gaps.is_empty() => Ok(resolved),
            lacking => Ok(self.vm.debug_db(self.budget)?.map_or(lacking, Resolved::in_db)?),
        })?;
        for gap in &resolved.gaps {
            self.account.doubt(format!("{gap}, so rsa cannot tell what depends on that"));
        }
        Ok(resolved.layout.clone())
    }

    /// Runs `read`, which checks the inferred fields of `L` against the target. If it fails, debug information decides.
    pub fn with_checked<L: Layout, T>(&self, read: impl Fn(&Arc<L>) -> Result<T>) -> Result<T> {
        struct FromDebugInfo<L>(Arc<L>);
        let layout = self.layout::<L>()?;
        match self.reread(|| read(&layout)) {
            Err(error) if error.may_be_misplaced() => {
                let resolve = || Ok(FromDebugInfo(L::resolve(self.vm.debug_db(self.budget)?.ok_or(error)?)?.into()));
                read(&self.vm.constant::<FromDebugInfo<L>>(resolve)?.0)
            }
            result => result,
        }
    }

    /// The address of a symbol that only libjvm.so's `.symtab` has, by its mangled name.
    pub fn local_symbol(&self, name: &str) -> Result<Addr> {
        Ok(self.vm.libjvm.local_symbol(self.target(), name)?.0)
    }

    /// Drops all that was cached, so that what is read next is current.
    pub fn refresh(&self) {
        self.reader.forget();
        self.memos.borrow_mut().clear();
    }

    /// The one value of its type until the next [`refresh`](Self::refresh), made on first use.
    pub fn shared<T: Any>(&self, make: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        let known = self.memos.borrow().get(&TypeId::of::<T>()).cloned();
        if let Some(Ok(value)) = known.map(Rc::downcast) {
            return Ok(value);
        }
        let value = Rc::new(make()?);
        self.memos.borrow_mut().insert(TypeId::of::<T>(), value.clone());
        Ok(value)
    }

    /// Remembers one value for each key until the next refresh, in one of the tables that [`memos`](super::memos) names.
    pub fn memo<N: Any, K: Any + Eq + Hash, V: Any + Clone>(
        &self,
        table: N,
        key: K,
        make: impl FnOnce() -> Result<V>,
    ) -> Result<V> {
        let (_, table) = &*self.shared(|| Ok((table, RefCell::new(FxHashMap::<K, V>::default()))))?;
        if let Some(value) = table.borrow().get(&key) {
            return Ok(value.clone());
        }
        let value = make()?;
        table.borrow_mut().insert(key, value.clone());
        Ok(value)
    }

    /// Runs `read`, and on a running JVM once more from fresh memory if it met something torn.
    pub fn reread<T>(&self, mut read: impl FnMut() -> Result<T>) -> Result<T> {
        match read() {
            Err(error) if error.may_be_torn() && self.target().live().is_some() && self.rereads.get() < MAX_REREADS => {
                self.rereads.set(self.rereads.get() + 1);
                self.refresh();
                read()
            }
            result => result,
        }
    }

    /// Reads one row. A failure is read again, then costs a warning that names it; only a fatal one is passed on.
    pub fn row<T>(&self, kind: &'static str, name: impl Display, read: impl FnMut() -> Result<T>) -> Result<Option<T>> {
        self.budget.check()?;
        self.account.or_warning(kind, name, self.reread(read))
    }

    /// As [`row`](Self::row), for something that a running JVM may have freed since it was listed. That costs no warning.
    pub fn row_unless_gone<T>(
        &self,
        kind: &'static str,
        name: impl Display,
        is_gone: impl Fn() -> Result<bool>,
        mut read: impl FnMut() -> Result<T>,
    ) -> Result<Option<T>> {
        /// Its place may have been given to something that is still being made, and then freed again.
        const LOOKS: u32 = 4;
        self.budget.check()?;
        let mut result = read();
        for look in 0..LOOKS {
            if !result.as_ref().is_err_and(Error::may_be_torn) || self.target().live().is_none() {
                break;
            }
            if is_gone()? {
                return Ok(None);
            }
            if self.rereads.get() >= MAX_REREADS {
                break;
            }
            std::thread::sleep(Duration::from_millis(u64::from(look * look)));
            self.refresh();
            if is_gone()? {
                return Ok(None);
            }
            result = read();
        }
        if result.is_err() {
            self.rereads.set(self.rereads.get() + LOOKS);
        }
        self.account.or_warning(kind, name, result)
    }

    /// What `read` gives, unless it warns. Its warnings are dropped.
    pub fn if_whole<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        let mut whole = None;
        self.tentatively(|| {
            whole = Some(read()?).filter(|_| !self.account.has_warnings());
            Ok(None::<()>)
        })?;
        Ok(whole)
    }

    /// Says what is missing from the result, which makes it partial.
    pub fn warn(&self, kind: &'static str, message: impl Display) {
        self.account.warn(kind, message);
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.account.take_warnings()
    }

    /// Runs `attempt`, and takes back its warnings unless it returns `Some`.
    pub fn tentatively<T>(&self, attempt: impl FnOnce() -> Result<Option<T>>) -> Result<Option<T>> {
        self.account.tentatively(attempt)
    }

    /// Runs `own`, and beside it `help` on up to `helpers` threads with probes of their own. Their warnings are kept.
    pub fn with_helpers<T, H: Send>(
        &self,
        helpers: usize,
        help: impl Fn(&Probe<'_>) -> H + Sync,
        own: impl FnOnce() -> T,
    ) -> (T, Vec<H>) {
        let (vm, budget) = (self.vm, self.budget);
        let help = || {
            let probe = Probe::new(vm, budget);
            (help(&probe), probe.account)
        };
        let (own, helped) = workers::with_helpers(helpers, help, own);
        let (results, accounts): (_, Vec<_>) = helped.into_iter().unzip();
        accounts.into_iter().for_each(|account| self.account.absorb(account));
        (own, results)
    }

    /// Runs `work` on up to `wanted` threads, this one among them.
    pub fn on_workers<T: Send>(&self, wanted: usize, work: impl Fn(&Probe<'_>) -> Result<T> + Sync) -> Result<Vec<T>> {
        let helpers = if wanted > 1 { wanted.min(workers::worker_count()) - 1 } else { 0 };
        let (own, others) = self.with_helpers(helpers, &work, || work(self));
        [own].into_iter().chain(others).collect()
    }

    /// Fails for a snapshot that was taken without the heap. Every walk of the whole heap starts with this.
    pub fn require_heap(&self) -> Result<()> {
        match self.target().dump().filter(|dump| !dump.left_out.is_empty()) {
            Some(dump) => Err(Error::Unsupported(format!(
                "the snapshot {} leaves the heap out; take one with `rsa snapshot --heap`",
                dump.path.display()
            ))),
            None => Ok(()),
        }
    }

    /// Nearly the opposite of [`is_still`](Self::is_still), and far quicker: it ignores a stop by something else.
    pub fn may_change(&self) -> bool {
        self.target().live().is_some() && self.freeze.borrow().is_none() && self.copied.borrow().is_none()
    }

    /// Whether nothing can change: a dump, a copy, a frozen JVM, or one that something else has stopped.
    pub fn is_still(&self) -> bool {
        let Some(live) = self.target().live().filter(|_| self.frozen().is_none() && self.copied.borrow().is_none())
        else {
            return true;
        };
        let stopper = live.stopper();
        self.relied_on_outsider.set(self.relied_on_outsider.get() || stopper == Some(Stopper::Outsider));
        stopper.is_some()
    }

    /// Warns if the reading took the JVM for stopped by something else, and it has been let go since.
    pub fn check_still_stopped(&self) {
        // After a pause of ours, a stopped thread runs in the kernel for a moment on its way back to the stop.
        let stops_again = || {
            std::thread::sleep(Duration::from_millis(10));
            self.is_still()
        };
        if self.relied_on_outsider.get() && !self.is_still() && !(0..50).any(|_| stops_again()) {
            self.warn("pause", "this is not a picture of one instant: the JVM was resumed while it was read");
        }
    }

    /// Stops threads, within what is left of the reading's limit, until the guard is dropped.
    ///
    /// The cache is kept, so read through [`memory`](Reader::memory) or [`refresh`](Self::refresh) first.
    pub fn pause(&self, selection: Selection<'_>) -> Result<Rc<Pause<'vm>>> {
        self.pause_sparing(selection, &[], None)
    }

    /// As [`pause`](Self::pause), leaving `sleepers` unstopped, and perhaps with another limit for when the user gave none.
    pub fn pause_sparing(
        &self,
        selection: Selection<'_>,
        sleepers: &[Sleeper],
        default_limit: Option<Duration>,
    ) -> Result<Rc<Pause<'vm>>> {
        if let Some(freeze) = self.frozen() {
            return Ok(freeze);
        }
        let limit = PauseLimit::new(&self.account, self.budget, default_limit.unwrap_or(DEFAULT_MAX_PAUSE));
        self.target().pause(selection, sleepers, &limit).map(Rc::new)
    }

    /// Holds the whole JVM, outside a collection if that can be, while `read` runs on fresh memory.
    /// It runs again if a thread that was left asleep has woken.
    ///
    /// If the limit ends the pause early, the result stands and a warning says so.
    pub fn frozen_for<T>(&self, default_limit: Duration, mut read: impl FnMut() -> Result<T>) -> Result<T> {
        let pause = match self.pause_between_collections(default_limit) {
            Err(Error::PauseExpired) => None,
            pause => Some(pause?),
        };
        self.refresh();
        let outer = self.freeze.replace(pause.clone());
        let result = match pause.as_deref().filter(|_| outer.is_none()) {
            Some(pause) => self.until_no_sleeper_ran(pause, read),
            None => read(),
        };
        self.freeze.replace(outer);
        if pause.is_none_or(|pause| pause.check().is_err()) {
            self.warn("pause", format_args!("this is not a picture of one instant: {}", Error::PauseExpired));
        }
        result
    }

    pub fn frozen_if_asked<T>(
        &self,
        default_limit: Option<Duration>,
        mut read: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        if self.budget.freeze { self.frozen_for(default_limit.unwrap_or(DEFAULT_MAX_PAUSE), read) } else { read() }
    }

    /// The pause that holds the whole JVM, while it does.
    pub fn frozen(&self) -> Option<Rc<Pause<'vm>>> {
        self.freeze.borrow().clone().filter(|pause| pause.check().is_ok())
    }
}
