//! Names Java frames. Threads share most of theirs, so each is made once.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Activation, JavaFrame, RawFrame};
use crate::Result;
use crate::report::StackFrame;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::Klass;

#[derive(Default)]
pub struct FrameNames {
    frames: FxHashMap<(JavaFrame, Option<u32>, bool), Arc<StackFrame>>,
    modules: FxHashMap<Klass, Option<Arc<str>>>,
}

impl FrameNames {
    /// The frame without its locks and locals.
    pub fn name(&mut self, probe: &Probe<'_>, raw: &RawFrame, frame: JavaFrame) -> Result<Arc<StackFrame>> {
        let (compile_id, approximate) = match &raw.activation {
            Activation::Compiled(site) => (Some(site.debug.nmethod.id), site.desc.is_none()),
            _ => (None, false),
        };
        if let Some(known) = self.frames.get(&(frame, compile_id, approximate)) {
            return Ok(known.clone());
        }
        let name = frame.method.name(probe)?;
        // Only the module is read from the heap, and a frame is of use without it.
        let module = self.modules.entry(name.holder).or_insert_with(|| module(probe, name.holder).ok().flatten());
        let named = Arc::new(StackFrame {
            method: name.qualified.clone(),
            descriptor: Some(name.descriptor.clone()),
            kind: frame.kind,
            file: name.holder.source_file(probe)?,
            line: frame.bci.map(|bci| frame.method.line_at(probe, bci)).transpose()?.flatten(),
            bci: frame.bci,
            module: module.clone(),
            compile_id,
            approximate,
            ..StackFrame::default()
        });
        self.frames.insert((frame, compile_id, approximate), named.clone());
        Ok(named)
    }
}

/// `java.base@21.0.2`, as a stack trace spells it.
fn module(probe: &Probe<'_>, klass: Klass) -> Result<Option<Arc<str>>> {
    const LONGEST: u64 = 1024;
    let follow = |path: &[&'static str]| {
        let found = path.iter().try_fold(klass.mirror(probe)?, |object, field| match object {
            Some(object) if object.has_field(probe, field)? => object.reference(probe, field),
            _ => Ok(None),
        })?;
        found.map(|text| text.string_prefix(probe, LONGEST)).transpose()
    };
    let Some(name) = follow(&["module", "name"])? else { return Ok(None) };
    let version = follow(&["module", "descriptor", "version", "version"])?;
    Ok(Some(version.map_or_else(|| name.as_str().into(), |version| format!("{name}@{version}").into())))
}
