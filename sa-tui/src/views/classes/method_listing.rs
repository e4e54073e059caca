//! The lines of a method, for `method` and `class`.

use std::collections::HashMap;

use sa_core::report::{Attributes, BytecodeInstruction, MethodCode, MethodDefinition, StackMapFrame};

use crate::views::prelude::*;

#[derive(Clone, Copy)]
pub struct Style {
    /// That of the title.
    pub depth: usize,
    pub marked_bci: Option<u32>,
    pub is_folded: bool,
    /// Whether each instruction leads to its profile, which only the TUI can follow.
    pub has_links: bool,
}

/// A line that is indented as deep as it folds.
pub fn line(depth: usize) -> Line {
    Line::new(depth).plain("  ".repeat(depth))
}

pub fn labelled(depth: usize, label: &str, value: impl Into<String>) -> Line {
    line(depth).dim(format!("{label}: ")).plain(value)
}

/// Adds a label with its rows one level below, unless there are none.
pub fn section(lines: &mut Vec<Line>, depth: usize, label: &str, rows: impl IntoIterator<Item = Line>) {
    let mut rows = rows.into_iter().peekable();
    if rows.peek().is_some() {
        lines.push(line(depth).dim(format!("{label}:")));
        lines.extend(rows);
    }
}

pub fn attributes(lines: &mut Vec<Line>, depth: usize, attributes: &Attributes) {
    lines.extend(attributes.signature.as_ref().map(|signature| labelled(depth, "Signature", signature)));
    let annotation = |text| line(depth + 1).span(Tone::Literal, text);
    section(lines, depth, "RuntimeVisibleAnnotations", attributes.annotations.iter().map(annotation));
    section(lines, depth, "RuntimeVisibleTypeAnnotations", attributes.type_annotations.iter().map(annotation));
}

pub fn exact_name(method: &MethodDefinition) -> String {
    format!("{}{}", method.method, method.descriptor)
}

pub fn class_link(name: &str) -> Command {
    Command::new("class").arg(name)
}

/// Adds `title`, with links, and the method below it.
pub fn push(lines: &mut Vec<Line>, title: Line, method: &MethodDefinition, style: Style) {
    let (name, depth) = (exact_name(method), style.depth + 1);
    let (profile, code) = (Command::new("mdo").arg(&name), Command::new("nmethods").arg(&name));
    let is_in_class = style.depth > 0;
    let title = if is_in_class { title.link(Command::new("method").arg(&name)) } else { title };
    let title = title.link_as("profile", profile.clone()).link_as("compiled code", code.clone());
    lines.push(title.link(class_link(&method.class)).key(&name).folded(style.is_folded));
    lines.push(match is_in_class {
        true => labelled(depth, "descriptor", &*method.descriptor),
        false => line(depth).span(Tone::Strong, &method.declaration).link(class_link(&method.class)),
    });
    if !method.flags.is_empty() {
        lines.push(labelled(depth, "flags", method.flags.join(", ")));
    }
    if method.profiled {
        lines.push(labelled(depth, "profile", "yes").link(profile));
    }
    if method.compiled {
        lines.push(labelled(depth, "compiled", "yes").link(code));
    }
    if let Some(code) = &method.code {
        let sizes = format!("stack={}, locals={}, args_size={}", code.max_stack, code.max_locals, code.argument_slots);
        lines.push(labelled(depth, "Code", sizes));
        instructions(lines, code, &name, Style { depth: depth + 1, ..style });
        tables(lines, depth, code);
    }
    let thrown = |name: &String| line(depth + 1).span(Tone::Class, name).link(class_link(name));
    section(lines, depth, "Exceptions", method.throws.iter().map(thrown));
    let parameters = method.parameters.iter().map(|parameter| {
        let flags: String = parameter.flags.iter().flat_map(|flag| [" ", flag]).collect();
        line(depth + 1).plain(parameter.name.as_deref().unwrap_or("<no name>")).dim(flags)
    });
    section(lines, depth, "MethodParameters", parameters);
    lines.extend(method.default_value.as_ref().map(|value| labelled(depth, "AnnotationDefault", value)));
    attributes(lines, depth, &method.attributes);
    let annotated = method.parameter_annotations.iter().enumerate().filter(|(_, annotations)| !annotations.is_empty());
    let annotated = annotated.map(|(index, all)| labelled(depth + 1, &format!("parameter {index}"), all.join(" ")));
    section(lines, depth, "RuntimeVisibleParameterAnnotations", annotated);
}

fn instructions(
    lines: &mut Vec<Line>,
    code: &MethodCode,
    method: &str,
    Style { depth, marked_bci, has_links, .. }: Style,
) {
    let starts: HashMap<_, _> = code.lines.iter().rev().map(|start| (start.bci, start.line)).collect();
    for instruction in &code.instructions {
        let BytecodeInstruction { bci, opcode, operands, constant, .. } = instruction;
        let is_marked = marked_bci == Some(*bci);
        let source = starts.get(bci).map(|number| format!("line {number}")).unwrap_or_default();
        let start = line(depth).dim(format!("{source:<9}")).span(Tone::Good, if is_marked { "▶" } else { " " });
        let mut row = start.dim(format!("{bci:>4}: ")).focused(is_marked);
        row = match operands.is_empty() {
            true => row.span(Tone::Keyword, opcode),
            false => row.span(Tone::Keyword, format!("{opcode:<15} ")),
        };
        if let Some(index) = constant {
            row = row.dim(format!("#{index} "));
        }
        let at = |view| Command::new(view).arg(method).option("bci", bci);
        let row = with_operands(row, instruction);
        lines.push(if has_links {
            row.link_as("line by line", at("annotate")).link_as("profile", at("mdo"))
        } else {
            row
        });
    }
}

fn with_operands(row: Line, instruction: &BytecodeInstruction) -> Line {
    let operands = &instruction.operands;
    match &instruction.class {
        Some(class) if instruction.opcode.starts_with("invoke") => {
            row.span(Tone::Method, operands).link(Command::new("method").arg(operands)).link(class_link(class))
        }
        Some(class) => row.span(Tone::Class, operands).link(class_link(class)),
        None => row.span(Tone::Literal, operands),
    }
}

fn tables(lines: &mut Vec<Line>, depth: usize, code: &MethodCode) {
    let row = || line(depth + 1);
    let handlers = code.exception_table.iter().map(|handler| {
        let range = format!("{:>5} to {:<5} → {:<5} ", handler.start, handler.end, handler.target);
        match &handler.class {
            Some(class) => row().plain(range).span(Tone::Class, class).link(class_link(class)),
            None => row().plain(range).dim("any"),
        }
    });
    section(lines, depth, "Exception table", handlers);
    let numbers = code.lines.chunks(6).map(|starts| {
        let starts: Vec<_> = starts.iter().map(|start| format!("{}: {}", start.line, start.bci)).collect();
        row().plain(starts.join(", "))
    });
    section(lines, depth, "LineNumberTable (line: bci)", numbers);
    let locals = code.locals.iter().map(|local| {
        let end = u32::from(local.start) + u32::from(local.length);
        let generic = local.signature.as_ref().map(|signature| format!("  {signature}"));
        let place = row().dim(format!("{:>5} to {end:<5} slot {:<3} ", local.start, local.slot));
        place.plain(format!("{} ", local.name)).span(Tone::Class, &local.descriptor).dim(generic.unwrap_or_default())
    });
    section(lines, depth, "LocalVariableTable", locals);
    let frames = code.stack_map.iter().map(|frame| row().dim(format!("{:>5}: ", frame.bci)).plain(frame_text(frame)));
    section(lines, depth, "StackMapTable", frames);
}

fn frame_text(frame: &StackMapFrame) -> String {
    let mut text = frame.kind.to_owned();
    if frame.chopped > 0 {
        text += &format!(" {}", frame.chopped);
    }
    for (label, types) in [("locals", &frame.locals), ("stack", &frame.stack)] {
        if !types.is_empty() {
            text += &format!(" {label} = [{}]", types.join(", "));
        }
    }
    text
}

pub fn instruction_table<'a>(methods: impl IntoIterator<Item = &'a MethodDefinition>) -> Table {
    let rows = methods.into_iter().flat_map(|method| {
        let name = exact_name(method);
        method.code.iter().flat_map(|code| &code.instructions).map(move |it| {
            Row::new([Cell::method(&name), Cell::id(it.bci), Cell::text(&it.opcode), Cell::text(&it.operands)])
                .key(format!("{name} {}", it.bci))
        })
    });
    Table::new(["method", "bci", "opcode", "operands"]).rows(rows)
}
