//! Holds the inferences against debug information.

use crate::{Place, Source, TypeDb};

/// An inferred offset, size or constant, beside its true value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof {
    /// `Type::_field`, `sizeof(Type)` or the constant's name.
    pub name: String,
    pub inferred: i64,
    /// `None` if the debug information has no such fact.
    pub actual: Option<i64>,
}

impl TypeDb {
    /// Each inference that is in force here, by name. `debug` is this database with debug information merged in.
    pub fn prove(&self, debug: &TypeDb) -> Vec<Proof> {
        let offset = |place| if let Place::Offset(offset) = place { Some(offset as i64) } else { None };
        let mut proofs = Vec::new();
        for (owner, info) in self.types() {
            if let (Source::Inferred, Some(size)) = (info.source, info.size) {
                let actual = debug.type_info(owner).filter(|it| it.source == Source::Dwarf).and_then(|it| it.size);
                let name = format!("sizeof({owner})");
                proofs.push(Proof { name, inferred: size as i64, actual: actual.map(|size| size as i64) });
            }
            for name in info.fields.iter().map(|field| format!("{owner}::{}", field.name)) {
                let own = self.field(&name).filter(|field| field.source == Source::Inferred);
                let Some(inferred) = own.and_then(|field| offset(field.place)) else { continue };
                let actual = debug.locate(&name).filter(|field| field.source == Source::Dwarf);
                proofs.push(Proof { name, inferred, actual: actual.and_then(|field| offset(field.place)) });
            }
        }
        for (name, own) in self.constants().filter(|(_, constant)| constant.source == Source::Inferred) {
            let actual = debug.constants().find(|(other, it)| *other == name && it.source == Source::Dwarf);
            proofs.push(Proof { name: name.to_owned(), inferred: own.value, actual: actual.map(|(_, it)| it.value) });
        }
        proofs.sort_by(|a, b| a.name.cmp(&b.name));
        proofs
    }
}
