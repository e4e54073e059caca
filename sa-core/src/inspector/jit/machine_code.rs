//! Machine code and inlining. Each takes a compile id, a METHOD, an address as `0x…`, or the name of a stub.

use std::rc::Rc;

use crate::report::{
    Allocations, AnnotatedMethod, CodeState, Disassembly, InlinedCopies, Inlining, RemainingCalls, Syntax,
};
use crate::sources::hotspot::code::select::{Selected, select};
use crate::sources::hotspot::code::{NMethod, disassemble};
use crate::sources::hotspot::meta::find_methods;
use crate::sources::hotspot::{Probe, compiler, mdo};
use crate::{Budget, Error, Inspector, Reading, Result};

impl Inspector {
    /// The instructions of an nmethod, a stub or a codelet of the interpreter, with all that the JVM knows of them.
    ///
    /// Of several compilations it takes the one in use, of the highest tier.
    pub fn disassemble(&self, code: &str, syntax: Syntax, budget: &Budget) -> Result<Reading<Disassembly>> {
        self.read(budget, |probe| listing(probe, &select(probe, code)?, syntax))
    }

    /// What a compilation has inlined, and what it has not.
    pub fn inlining(&self, code: &str, budget: &Budget) -> Result<Reading<Inlining>> {
        self.read(budget, |probe| {
            let selected = select(probe, code)?;
            let nmethod = live_nmethod(probe, &selected)?;
            let tree = compiler::inlining::read(probe, &nmethod)?;
            warn_if_freed(probe, &nmethod)?;
            Ok(Inlining { others: selected.other_summaries(probe)?, ..tree })
        })
    }

    /// The calls that optimised code has not inlined, the most often counted first.
    pub fn remaining_calls(&self, budget: &Budget) -> Result<Reading<RemainingCalls>> {
        self.read(budget, compiler::remaining::read)
    }

    /// The compilations that hold an inlined copy of a method.
    pub fn inlined_copies(&self, method: &str, budget: &Budget) -> Result<Reading<InlinedCopies>> {
        self.read(budget, |probe| compiler::copies::read(probe, method))
    }

    /// What a compilation still allocates or boxes, and what it has removed.
    pub fn allocations(&self, code: &str, budget: &Budget) -> Result<Reading<Allocations>> {
        self.read(budget, |probe| {
            let selected = select(probe, code)?;
            let (nmethod, listing) = (live_nmethod(probe, &selected)?, listing(probe, &selected, Syntax::Intel)?);
            let report = compiler::allocations::read(probe, &nmethod, &listing)?;
            Ok(Allocations { others: listing.others, ..report })
        })
    }

    /// A method's bytecode, its profile, and its machine code if it has any.
    pub fn annotate(&self, code: &str, syntax: Syntax, budget: &Budget) -> Result<Reading<AnnotatedMethod>> {
        self.read(budget, |probe| {
            let (method, selected) = if code.starts_with(|first: char| first.is_ascii_digit()) {
                let selected = select(probe, code)?;
                (live_nmethod(probe, &selected)?.method, Some(selected))
            } else {
                let methods = find_methods(probe, code)?.into_iter();
                let busiest = methods.max_by_key(|method| method.counts(probe).map_or(0, |it| it.invocations));
                let method = busiest.ok_or_else(|| Error::NoMatch(format!("no method matches '{code}'")))?;
                let mut nmethods = probe.nmethods()?;
                nmethods.retain(|nmethod| nmethod.method == method && nmethod.state != CodeState::Dead);
                (method, Selected::best_of(nmethods))
            };
            let places = method.instructions(probe)?.into_iter().map(|it| method.scope_at(probe, it.bci as i32));
            Ok(AnnotatedMethod {
                bytecode: places.collect::<Result<_>>()?,
                profile: mdo::profile_of(probe, method, true)?,
                code: selected.map(|selected| listing(probe, &selected, syntax)).transpose()?,
                samples: None,
                samples_elsewhere: Vec::new(),
            })
        })
    }
}

fn listing(probe: &Probe<'_>, selected: &Selected, syntax: Syntax) -> Result<Disassembly> {
    let nmethod = selected.blob.nmethod(probe)?;
    // A collection moves the objects that the code refers to.
    let code = probe.between_collections_or_held(|| disassemble(probe, &selected.blob, selected.code, syntax))?;
    nmethod.map(|nmethod| warn_if_freed(probe, &nmethod)).transpose()?;
    Ok(Disassembly { others: selected.other_summaries(probe)?, ..code })
}

fn live_nmethod(probe: &Probe<'_>, selected: &Selected) -> Result<Rc<NMethod>> {
    let nmethod = selected.blob.nmethod(probe)?.filter(|nmethod| nmethod.state != CodeState::Dead);
    nmethod.ok_or_else(|| Error::NoMatch(format!("the code at {} is no live compiled method", selected.blob.addr)))
}

fn warn_if_freed(probe: &Probe<'_>, nmethod: &NMethod) -> Result<()> {
    if !nmethod.is_current(probe)? {
        probe.warn("nmethod", format_args!("nmethod {} was freed while it was read", nmethod.id));
    }
    Ok(())
}
