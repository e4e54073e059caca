//! The lines of a class.

use sa_core::report::{ClassDefinition, FieldDefinition, InstancePart, PoolEntry};

use super::list;
use super::method_listing::{self, Style, attributes, class_link, labelled, line, section};
use crate::views::prelude::*;

pub fn write(classes: &[ClassDefinition], is_tui: bool, sink: LineSink<'_>) {
    for (index, class) in classes.iter().enumerate() {
        let mut lines = Vec::new();
        if index > 0 && !is_tui {
            lines.push(Line::new(0));
        }
        let title = Line::new(0).span(Tone::Heading, &class.declaration).key(class.loaded.address);
        lines.push(title.folded(classes.len() > 1));
        facts(&mut lines, class);
        members(&mut lines, class, is_tui);
        relations(&mut lines, class);
        linkage(&mut lines, class);
        lines.iter().for_each(&mut *sink);
    }
}

fn class_line(depth: usize, name: &str) -> Line {
    line(depth).span(Tone::Class, name).link(class_link(name))
}

fn labelled_class(label: &str, name: &str) -> Line {
    labelled(1, label, "").span(Tone::Class, name).link(class_link(name))
}

fn facts(lines: &mut Vec<Line>, class: &ClassDefinition) {
    let loaded = &class.loaded;
    let loader = labelled(1, "loader", &*loaded.loader).dim(format!(" {}", loaded.loader_id));
    lines.push(loader.link(list::of_loader(loaded.loader_id)));
    lines.extend(loaded.source.as_deref().map(|source| labelled(1, "source", source)));
    if let Some(state) = loaded.state {
        let notes = [(loaded.shared, ", shared"), (loaded.hidden, ", hidden")];
        let notes: String = notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| *note).collect();
        lines.push(labelled(1, "state", "").span(list::state(state).tone, state).plain(notes));
    }
    if let Some((major, minor)) = class.major_version.zip(class.minor_version) {
        lines.push(labelled(1, "version", format!("{major}.{minor}")));
        lines.push(labelled(1, "flags", class.flags.join(", ")));
    }
    lines.extend(class.superclass.as_deref().map(|name| labelled_class("super_class", name)));
    lines.extend(class.interfaces.iter().map(|name| labelled_class("interface", name)));
    lines.extend(class.source_file.as_deref().map(|name| labelled(1, "SourceFile", name)));
    attributes(lines, 1, &class.attributes);
}

fn members(lines: &mut Vec<Line>, class: &ClassDefinition, is_tui: bool) {
    if let Some(size) = class.loaded.instance_size {
        let padding: u32 = class.layout.iter().filter(|part| part.kind == "padding").map(|part| part.size).sum();
        lines.push(labelled(1, "Instance layout", format!("{size} bytes, {padding} of them padding")));
        lines.extend(class.layout.iter().map(instance_part));
    }
    let mut fields = Vec::new();
    class.fields.iter().for_each(|it| field(&mut fields, &class.loaded.name, it));
    section(lines, 1, "Fields", fields);
    let mut methods = Vec::new();
    for method in &class.methods {
        if !methods.is_empty() && !is_tui {
            methods.push(Line::new(2));
        }
        let title = line(2).span(Tone::Method, &method.declaration).plain(";");
        method_listing::push(
            &mut methods,
            title,
            method,
            Style { depth: 2, marked_bci: None, is_folded: true, has_links: is_tui },
        );
    }
    section(lines, 1, "Methods", methods);
}

fn instance_part(part: &InstancePart) -> Line {
    let start = line(2).dim(format!("{:>4} {:>3} B  ", part.offset, part.size));
    match &part.field {
        Some(field) => start.plain(field),
        None => start.span(if part.kind == "padding" { Tone::Warn } else { Tone::Dim }, format!("({})", part.kind)),
    }
}

fn field(lines: &mut Vec<Line>, class: &str, field: &FieldDefinition) {
    let mut title = line(2).span(Tone::Strong, &field.declaration).key(&field.declaration).folded(true);
    if let Some(value) = &field.value {
        title = title.plain(" = ").span(Tone::Literal, value);
    }
    title = title.plain(";").dim(if field.injected { "  // injected by the VM" } else { "" });
    // By its name, which stays good when the object moves.
    let object = field.object.map(|_| Command::new("inspect").arg(format!("{class}.{}", field.name)));
    lines.push(object.into_iter().fold(title, Line::link));
    lines.push(labelled(3, "descriptor", &field.descriptor));
    if !field.flags.is_empty() {
        lines.push(labelled(3, "flags", field.flags.join(", ")));
    }
    lines.push(labelled(3, "offset", field.offset.to_string()));
    lines.extend(field.constant_value.as_ref().map(|value| labelled(3, "ConstantValue", value)));
    attributes(lines, 3, &field.attributes);
}

fn relations(lines: &mut Vec<Line>, class: &ClassDefinition) {
    if let Some(components) = &class.record_components {
        lines.push(line(1).dim("Record:"));
        for component in components {
            lines.push(line(2).plain(format!("{} ", component.name)).span(Tone::Class, &component.descriptor));
            attributes(lines, 3, &component.attributes);
        }
    }
    if let Some(place) = &class.enclosing_method {
        let view = if place.contains("::") { "method" } else { "class" };
        lines.push(labelled(1, "EnclosingMethod", place).link(Command::new(view).arg(place)));
    }
    lines.extend(class.nest_host.as_deref().map(|name| labelled_class("NestHost", name)));
    section(lines, 1, "NestMembers", class.nest_members.iter().map(|name| class_line(2, name)));
    section(lines, 1, "PermittedSubclasses", class.permitted_subclasses.iter().map(|name| class_line(2, name)));
    let inner = class.inner_classes.iter().map(|inner| {
        let outer = inner.outer.as_ref().map(|outer| format!(" of {outer}")).unwrap_or_default();
        let flags: String = inner.flags.iter().flat_map(|flag| [" ", flag]).collect();
        class_line(2, &inner.class)
            .plain(format!(": {}{outer}", inner.name.as_deref().unwrap_or("anonymous")))
            .dim(flags)
    });
    section(lines, 1, "InnerClasses", inner);
    let extension = class.debug_extension.iter().flat_map(|text| text.lines());
    section(lines, 1, "SourceDebugExtension", extension.map(|text| line(2).plain(text)));
}

fn linkage(lines: &mut Vec<Line>, class: &ClassDefinition) {
    let bootstraps = class.bootstrap_methods.iter().enumerate().flat_map(|(index, bootstrap)| {
        let title = line(2).dim(format!("{index}: ")).span(Tone::Method, &bootstrap.method).folded(true);
        [title].into_iter().chain(bootstrap.arguments.iter().map(|argument| line(3).span(Tone::Literal, argument)))
    });
    section(lines, 1, "BootstrapMethods", bootstraps);
    if !class.constant_pool.is_empty() {
        lines.push(line(1).dim("Constant pool:").folded(true));
        lines.extend(class.constant_pool.iter().map(pool_entry));
    }
}

fn pool_entry(entry: &PoolEntry) -> Line {
    let parts: String = entry.parts.iter().map(|index| format!("#{index} ")).collect();
    let number = line(2).dim(format!("{:>5} = ", format!("#{}", entry.index)));
    let row = number.span(Tone::Keyword, format!("{:<19}", entry.kind)).dim(parts).plain(&entry.value);
    match entry.kind {
        "Class" => row.link(class_link(&entry.value)),
        "Methodref" | "InterfaceMethodref" => row.link(Command::new("method").arg(&entry.value)),
        _ => row,
    }
}
