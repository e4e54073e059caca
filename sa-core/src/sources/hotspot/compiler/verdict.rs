//! Why a call was not inlined (`opto/bytecodeInfo.cpp`). The JVM forgets, so this holds today's profile against the
//! VM's limits.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use types_db::layout::jit::{MethodMarks, Uncounted};

use super::inlining::Tree;
use crate::Result;
use crate::report::{CallFate, Morphism};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::code::NMethod;
use crate::sources::hotspot::mdo::{Body, Receivers, Record};
use crate::sources::hotspot::memos;
use crate::sources::hotspot::meta::{ClassesByName, Klass, MemberRef, Method, opcode};

const ACC_ABSTRACT: u32 = 0x400;
/// C2 takes a call for hot if its caller makes it this often for each invocation.
const HOT_FREQUENCY: f64 = 0.25;
/// A constant of product builds. Callees that leave no trace count towards it too, so it is never seen reached.
const DESIRED_METHOD_LIMIT: u64 = 8000;

/// One call in the bytecode.
pub struct Site<'a> {
    /// From the compiled method to the one that holds the call.
    pub callers: &'a [Method],
    pub opcode: u8,
    pub member: &'a MemberRef,
    pub record: Option<&'a Record>,
    /// It calls an intrinsic, and its count says nothing, so it has no `record`.
    pub is_uncounted: bool,
}

impl Site<'_> {
    pub fn receivers(&self) -> Option<&Receivers> {
        if let Body::Receivers { receivers, .. } = &self.record?.body { Some(receivers) } else { None }
    }

    fn count(&self) -> Option<u64> {
        self.record?.total()
    }
}

fn methods_by_name(probe: &Probe<'_>, holder: Klass) -> Result<Rc<FxHashMap<String, Vec<Method>>>> {
    probe.memo(memos::MethodsByName, holder, || {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for method in if holder.is_array(probe)? { Vec::new() } else { holder.methods(probe)? } {
            if let Some(name) = probe.row("method", method.0, || method.simple_name(probe))? {
                by_name.entry(name).or_default().push(method);
            }
        }
        Ok(Rc::new(by_name))
    })
}

pub struct Judge<'a, 'vm> {
    probe: &'a Probe<'vm>,
    is_c2: bool,
    inlined_bytes: u64,
    classes: Rc<ClassesByName>,
}

impl<'a, 'vm> Judge<'a, 'vm> {
    pub(super) fn new(probe: &'a Probe<'vm>, nmethod: &NMethod, tree: &Tree) -> Result<Self> {
        let inlined_bytes = tree.0.iter().filter_map(|node| Some(node.method.code_range(probe).ok()?.1)).sum();
        Ok(Self { probe, is_c2: nmethod.level == 4, inlined_bytes, classes: ClassesByName::of(probe)? })
    }

    /// The method that the call reaches, where that is one method and can be told.
    pub fn callee(&self, site: &Site<'_>) -> Result<Option<Method>> {
        let probe = self.probe;
        let only_receiver = site.receivers().filter(|it| it.morphism() == Some(Morphism::Monomorphic));
        let named = site.member.class.as_deref().map_or(&[][..], |name| self.classes.get(name));
        let loader = site.callers.last().map(|caller| caller.name(probe)?.holder.loader_data(probe)).transpose()?;
        let declared = match named {
            [only] => Some(*only),
            several => several.iter().copied().find(|klass| klass.loader_data(probe).ok() == loader),
        };
        for klass in only_receiver.and_then(|it| Some(it.rows.first()?.0)).into_iter().chain(declared) {
            for holder in klass.lineage(probe)? {
                for &method in methods_by_name(probe, holder)?.get(&site.member.name).into_iter().flatten() {
                    if *method.name(probe)?.descriptor == *site.member.descriptor {
                        return Ok(Some(method));
                    }
                }
            }
        }
        Ok(None)
    }

    /// The value of the first of these flags that the VM has, and words that name it.
    fn limit(&self, flags: &[&str]) -> Result<(u64, String)> {
        for flag in flags {
            if let Some(value) = self.probe.flag_number(flag)? {
                return Ok((value as u64, format!("{flag} is {value}")));
            }
        }
        Ok((u64::MAX, String::new()))
    }

    pub fn why_called(&self, site: &Site<'_>, callee: Option<Method>) -> Result<String> {
        let probe = self.probe;
        if !probe.is_flag_on("Inline")? {
            return Ok("inlining is off (-XX:-Inline)".into());
        }
        if let Some(reason) = self.of_dispatch(site)? {
            return Ok(reason);
        }
        let class = site.member.class.as_deref();
        let is_linker = ["invokeBasic", "linkTo"].iter().any(|start| site.member.name.starts_with(start));
        if class == Some("java.lang.invoke.MethodHandle") && is_linker {
            return Ok("the method handle is not a constant".into());
        }
        if let Some(class) = class.filter(|name| !name.starts_with('[') && self.classes.get(name).is_empty()) {
            return Ok(format!("{class} is not loaded"));
        }
        let Some(callee) = callee else { return Ok("the callee is chosen at run time, or was not loaded".into()) };
        let marks = probe.layout::<MethodMarks>()?;
        let is_marked =
            marks.dont_inline.map_or(Ok(0), |(field, bit)| probe.get(callee.0, field).map(|it| it & bit))? != 0;
        let barred = if self.is_c2 { marks.not_for_c2 } else { marks.not_for_c1 };
        let (depth, depth_limit) =
            self.limit(if self.is_c2 { &["MaxInlineLevel"] } else { &["C1MaxInlineLevel", "MaxInlineLevel"] })?;
        let (recursions, recursion_limit) = self.limit(&["MaxRecursiveInlineLevel"])?;
        Ok(match () {
            () if callee.is_native(probe)? => "native method".into(),
            () if callee.access_flags(probe)? & ACC_ABSTRACT != 0 => "virtual call with no single target".into(),
            () if is_marked => "marked @DontInline".into(),
            () if probe.get(callee.0, marks.status)? & barred != 0 => "the callee is not compilable".into(),
            () if site.callers.iter().filter(|it| **it == callee).count() as u64 > recursions => {
                format!("recursive: {recursion_limit}")
            }
            () if site.callers.len() as u64 > depth => format!("too deep: {depth_limit}"),
            () => self.of_size(site, callee)?,
        })
    }

    fn of_dispatch(&self, site: &Site<'_>) -> Result<Option<String>> {
        let Some(receivers) = site.receivers() else { return Ok(None) };
        let leading = receivers.rows.first().map_or(0, |(_, count)| u64::from(*count)) * 100 / receivers.total().max(1);
        let (enough, limit) = self.limit(&["TypeProfileMajorReceiverPercent"])?;
        Ok(match receivers.morphism() {
            Some(Morphism::Megamorphic) if self.is_c2 && leading < enough => {
                Some(format!("megamorphic: the leading receiver has {leading}%, and {limit}"))
            }
            Some(Morphism::Megamorphic | Morphism::Bimorphic) if !self.is_c2 => {
                Some("virtual call: C1 does not inline by profile".into())
            }
            _ => None,
        })
    }

    fn of_size(&self, site: &Site<'_>, callee: Method) -> Result<String> {
        let probe = self.probe;
        let size = callee.code_range(probe)?.1;
        let (small, small_limit) =
            self.limit(if self.is_c2 { &["MaxInlineSize"] } else { &["C1MaxInlineSize", "MaxInlineSize"] })?;
        if !self.is_c2 {
            return Ok(match site.opcode {
                _ if size > small => format!("too big: {small_limit}"),
                opcode::INVOKEVIRTUAL | opcode::INVOKEINTERFACE => "virtual call, or too big at this depth".into(),
                _ => "too big at this depth, not initialised, or a CompileCommand".into(),
            });
        }
        let ((large, large_limit), (code, code_limit)) =
            (self.limit(&["FreqInlineSize"])?, self.limit(&["InlineSmallCode"])?);
        let invocations = site.callers.last().map_or(Ok(0), |caller| caller.counts(probe).map(|it| it.invocations))?;
        let is_cold = site.count().is_some_and(|count| (count as f64) < HOT_FREQUENCY * invocations as f64);
        let compiled =
            callee.current_code(probe)?.filter(|it| it.level == 4).map_or(0, |it| it.stubs.since(it.verified_entry));
        let name = callee.name(probe)?;
        let in_signature =
            name.descriptor.split(';').filter_map(|part| Some(part.split_once('L')?.1.replace('/', ".")));
        let unloaded = in_signature.into_iter().find(|class| self.classes.get(class).is_empty());
        let is_throwable = |method: &Method| method.name(probe)?.holder.extends(probe, "java.lang.Throwable");
        let makes_exception = is_throwable(&callee)? && !site.callers.first().map_or(Ok(false), is_throwable)?;
        // In the order of the compiler's own tests.
        Ok(match () {
            () if is_cold && compiled > code / 4 => {
                format!("already compiled to {compiled} bytes, too many for a cold call: {code_limit}")
            }
            () if size > large => format!("too big: {large_limit}"),
            () if is_cold && size > small => format!("too big for a cold call: {small_limit}"),
            () if unloaded.is_some() => format!("{}, in its signature, is not loaded", unloaded.unwrap_or_default()),
            () if compiled > code => format!("already compiled to {compiled} bytes: {code_limit}"),
            () if makes_exception => "a method of an exception".into(),
            () if site.count() == Some(0) => "cold: never executed".into(),
            () if is_cold => "cold: rarely executed".into(),
            () if self.inlined_bytes + size >= DESIRED_METHOD_LIMIT * 3 / 4 => {
                format!("the compilation is near DesiredMethodLimit, {DESIRED_METHOD_LIMIT} bytes of bytecode")
            }
            () => "no limit explains it: a CompileCommand, the size of the whole, or a profile that has changed".into(),
        })
    }

    pub fn why_gone(&self, site: &Site<'_>, callee: Option<Method>) -> Result<(CallFate, String)> {
        let is_native = callee.map(|callee| callee.is_native(self.probe)).transpose()? == Some(true);
        let id = self.probe.layout::<Uncounted>()?.intrinsic_id;
        // The VM marks these as well, only to know them: they are inlined as any other.
        let is_ordinary = ["<init>", "valueOf", "append", "toString"].contains(&&*site.member.name)
            || site.member.name.ends_with("Value");
        let is_intrinsic = !is_ordinary && callee.map_or(Ok(0), |callee| self.probe.get(callee.0, id))? != 0;
        let (fate, reason) = match site.count() {
            Some(0) if self.is_c2 => (CallFate::NeverReached, "cold: never reached, so left out"),
            _ if is_native || is_intrinsic || site.is_uncounted => {
                (CallFate::Intrinsic, "an intrinsic, or in code that was left out")
            }
            _ => (CallFate::Inlined, "inlined with no safepoint, an intrinsic, or left out"),
        };
        Ok((fate, reason.into()))
    }
}
