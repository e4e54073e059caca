//! `whatis`: what any address belongs to.

use sa_core::Addr;
use sa_core::report::{AddressKind, Whereabouts};

use crate::views::prelude::*;

pub struct Whatis;

#[derive(clap::Args)]
pub struct Args {
    /// In hexadecimal
    #[arg(value_parser = super::place)]
    address: Addr,
}

impl View for Whatis {
    const NAME: &str = "whatis";
    const ABOUT: &str = "What an address belongs to";
    type Args = Args;
    type Report = Whereabouts;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Whereabouts>> {
        Ok(cx.jvm()?.whatis(args.address, cx.budget)?)
    }

    fn present(found: &Arc<Whereabouts>, _: &Args, _: &mut Page) -> Doc {
        let (name, start) = (found.name.clone().unwrap_or_default(), found.start.unwrap_or(found.address));
        let method = format!("{name}{}", found.descriptor.as_deref().unwrap_or_default());
        let inspect = Some(Command::new("inspect").arg(start));
        let (kind, link) = match found.kind {
            AddressKind::Object => ("a Java object", Some(Command::new("inspect").arg(format!("{name}@{start}")))),
            AddressKind::Heap => ("the heap, outside any object", None),
            AddressKind::Class => ("a class's Klass", inspect),
            AddressKind::Method => ("a Method", Some(Command::new("method").arg(method))),
            AddressKind::Profile => ("a method's MethodData", Some(Command::new("mdo").arg(method))),
            AddressKind::Code if found.method.is_some() => {
                ("a compiled method", Some(Command::new("nmethods").arg(method)))
            }
            AddressKind::Code => ("the code cache", found.start.and(inspect)),
            AddressKind::Thread => ("a JavaThread", inspect),
            AddressKind::Stack => ("a thread's stack", Some(Command::new("threads"))),
            AddressKind::Library => ("a library or a mapped file", None),
            AddressKind::Unmapped => ("nothing: it is not mapped", None),
            _ => ("native memory", None),
        };
        let mut fields = Fields::new().field("address", found.address).linked("is in", kind, link.clone());
        if found.name.is_some() {
            fields = fields.linked("name", name, link);
        }
        let place = found.start.map(|start| format!("{start} + {}", found.address.0.wrapping_sub(start.0)));
        for (name, value) in [("at", &place), ("field", &found.field), ("within", &found.within)] {
            fields = value.iter().fold(fields, |fields, value| fields.field(name, value));
        }
        Doc::new().with(fields)
    }
}
