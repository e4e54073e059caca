//! The body of a `StackMapTable` (JVMS 4.7.4).

use super::Names;
use crate::Result;
use crate::base::cursor::Cursor;
use crate::report::StackMapFrame;

pub fn frames(names: Names<'_, '_>, bytes: &[u8]) -> Result<Vec<StackMapFrame>> {
    let mut frames: Vec<StackMapFrame> = Vec::new();
    let stream = &mut Cursor::new(bytes, "a stack map of the pool", names.pool.0);
    for _ in 0..if bytes.is_empty() { 0 } else { number(stream)? } {
        let tag = stream.u8()?;
        let distance = if tag < 128 { u16::from(tag % 64) } else { number(stream)? };
        let bci = frames.last().map_or(0, |last| last.bci.saturating_add(1)).saturating_add(distance.into());
        let mut frame = StackMapFrame { bci, kind: "same", chopped: 0, locals: Vec::new(), stack: Vec::new() };
        match tag {
            0..64 | 251 => {}
            64..128 | 247 => (frame.kind, frame.stack) = ("same_locals_1_stack_item", types(names, 1, stream)?),
            248..251 => (frame.kind, frame.chopped) = ("chop", 251 - tag),
            252..255 => (frame.kind, frame.locals) = ("append", types(names, (tag - 251).into(), stream)?),
            255 => {
                (frame.kind, frame.locals) = ("full_frame", types(names, number(stream)?, stream)?);
                frame.stack = types(names, number(stream)?, stream)?;
            }
            _ => return Err(stream.corrupt()),
        }
        frames.push(frame);
    }
    Ok(frames)
}

fn number(stream: &mut Cursor<'_>) -> Result<u16> {
    stream.array().map(u16::from_be_bytes)
}

fn types(names: Names<'_, '_>, count: u16, stream: &mut Cursor<'_>) -> Result<Vec<String>> {
    const SIMPLE: [&str; 7] = ["top", "int", "float", "double", "long", "null", "uninitialized this"];
    let read = |_| match stream.u8()? {
        7 => names.get(number(stream)?),
        8 => Ok(format!("uninitialized {}", number(stream)?)),
        tag => SIMPLE.get(usize::from(tag)).map(|name| (*name).to_owned()).ok_or_else(|| stream.corrupt()),
    };
    (0..count).map(read).collect()
}
