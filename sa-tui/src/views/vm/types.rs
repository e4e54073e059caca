//! `types`: what rsa knows of the VM's C++ structures, and from where.

use sa_core::report::{self, TypeField, VmType};

use crate::views::prelude::*;

pub struct Types;

#[derive(clap::Args)]
pub struct Args {
    /// Show the fields of the types with this name, in which * matches anything
    #[arg(value_name = "TYPE")]
    name: Option<String>,
    /// Try each subsystem on this JVM, and say which views are lost with those that fail
    #[arg(long, conflicts_with = "name")]
    check: bool,
}

impl View for Types {
    const NAME: &str = "types";
    const ABOUT: &str = "The VM's type database, with the source of each fact";
    const TABS: &[Tab] = &[
        Tab { group: "VM", title: "Types", order: 790, command: "types" },
        Tab { group: "VM", title: "Check", order: 795, command: "types --check" },
    ];
    type Args = Args;
    type Report = report::Types;

    fn collect(cx: &mut Context, args: &Args) -> Result<Reading<Self::Report>> {
        let jvm = cx.jvm()?;
        Ok(if args.check { jvm.check_types(cx.budget) } else { jvm.types(args.name.as_deref(), cx.budget) }?)
    }

    fn present(report: &Arc<Self::Report>, args: &Args, _: &mut Page) -> Doc {
        if let Some(check) = &report.check {
            return super::type_check::present(check, report.has_debug_info);
        }
        let mut doc = Doc::new();
        if args.name.is_none() {
            doc.push(
                Table::new(["type", "size", "fields", "extends", "source"]).rows(report.types.iter().map(summary)),
            );
        } else {
            report.types.iter().for_each(|vm_type| describe(vm_type, &mut doc));
        }
        if !report.constants.is_empty() {
            let rows = report.constants.iter().map(|constant| {
                Row::new([Cell::text(&constant.name), Cell::id(constant.value), source(&constant.source)])
            });
            doc.heading("Constants").push(Table::new(["constant", "value", "source"]).rows(rows));
        }
        doc
    }

    fn table(report: &Arc<Self::Report>, _: &Args) -> Option<Table> {
        if report.check.is_some() {
            return None;
        }
        let rows = report.types.iter().flat_map(|owner| {
            let row = |field: Option<&TypeField>| {
                let name = field.map(|field| &field.name);
                let cells = [
                    Cell::class(&owner.name),
                    owner.size.filter(|_| field.is_none()).map(Cell::count).into(),
                    name.into(),
                    field.and_then(|field| field.offset).map(Cell::id).into(),
                    field.and_then(|field| field.type_name.as_ref()).into(),
                    source(field.map_or(&owner.source, |field| &field.source)),
                ];
                Row::new(cells).key(format!("{}::{}", owner.name, name.map_or("", String::as_str)))
            };
            [None].into_iter().chain(owner.fields.iter().map(Some)).map(row)
        });
        Some(Table::new(["type", "size", "field", "offset", "field type", "source"]).rows(rows))
    }
}

fn summary(vm_type: &VmType) -> Row {
    let cells = [
        Cell::class(&vm_type.name),
        vm_type.size.map(Cell::count).into(),
        Cell::count(vm_type.fields.len()),
        vm_type.superclass.as_ref().into(),
        source(&vm_type.source),
    ];
    Row::new(cells).link(Command::new("types").arg(&vm_type.name))
}

fn describe(vm_type: &VmType, doc: &mut Doc) {
    let superclass = vm_type.superclass.as_ref();
    doc.heading(&vm_type.name).push(
        Fields::new()
            .field("size", vm_type.size.map_or_else(Cell::unknown, |size| format!("{size} bytes").into()))
            .linked("extends", superclass.map(Cell::class), superclass.map(|name| Command::new("types").arg(name)))
            .field("source", source(&vm_type.source)),
    );
    let rows = vm_type.fields.iter().map(|field| {
        let cells = [
            field.offset.map(Cell::id).into(),
            Cell::text(&field.name),
            field.type_name.as_ref().map(Cell::class).into(),
            source(&field.source),
            field.address.into(),
        ];
        let target = field.type_name.iter().map(|name| name.trim_start_matches("const ").trim_end_matches(['*', ' ']));
        target.map(|name| Command::new("types").arg(name)).fold(Row::new(cells), Row::link)
    });
    doc.push(Table::new(["offset", "field", "type", "source", "static at"]).when_empty("No known fields.").rows(rows));
}

fn source(name: &str) -> Cell {
    Cell::text(name).tone(if name == "inferred" { Tone::Warn } else { Tone::Dim })
}
