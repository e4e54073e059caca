//! Two made-up heap dumps with a record of each kind, small enough for a fuzzer to mutate.

/// Numbers with the high byte first, each given with its size.
fn numbers(values: &[(u64, usize)]) -> Vec<u8> {
    values.iter().flat_map(|(value, size)| value.to_be_bytes()[8 - size..].to_vec()).collect()
}

/// A class `Node` whose static field leads to an array of two nodes, one of which holds a string. Ids have 4 bytes.
pub fn hprof() -> Vec<u8> {
    let ints = |values: &[u64]| numbers(&Vec::from_iter(values.iter().map(|value| (*value, 4))));
    let record = |tag: u8, body: Vec<u8>| [vec![tag], ints(&[0, body.len() as u64]), body].concat();
    let item = |tag: u8, values: &[u64], rest: &[u8]| [&[tag], &*ints(values), rest].concat();
    let texts = ["java/lang/Object", "java/lang/String", "Node", "[LNode;", "java/lang/Class", "value", "ALL"];
    let mut file = [b"JAVA PROFILE 1.0.2\0".to_vec(), ints(&[4, 0, 0])].concat();
    for (text, id) in texts.into_iter().zip(1..) {
        file.extend(record(1, [ints(&[id]), text.into()].concat()));
        file.extend((id <= 5).then(|| record(2, ints(&[id, id << 8, 0, id]))).into_iter().flatten());
    }
    file.extend([record(4, ints(&[1, 6, 6, 6, 3, 7])), record(5, ints(&[2, 1, 1, 1]))].concat());
    let (none, value, all) =
        (vec![0, 0], numbers(&[(1, 2), (6, 4), (2, 1)]), numbers(&[(1, 2), (7, 4), (2, 1), (0x1000, 4)]));
    let class = |id: u64, statics: &[u8], fields: &[u8]| {
        item(0x20, &[id << 8, 0, u64::from(id > 1) << 8, 0, 0, 0, 0, 0, 0], &[&none, statics, fields].concat())
    };
    let heap = [
        class(1, &none, &none),
        class(2, &none, &value),
        class(3, &all, &value),
        class(4, &none, &none),
        class(5, &none, &none),
        item(0x22, &[0x1000, 0, 2, 0x400, 0x1018, 0x1028], &[]),
        item(0x21, &[0x1018, 0, 0x300, 4, 0x1038], &[]),
        item(0x21, &[0x1028, 0, 0x300, 4, 0x1018], &[]),
        item(0x21, &[0x1038, 0, 0x200, 4, 0x1048], &[]),
        item(0x23, &[0x1048, 0, 2], &[5, 0, b'h', 0, b'i']),
        item(0x08, &[0x1028, 1, 2], &[]),
        item(0x03, &[0x1038, 1, 0], &[]),
        item(0x05, &[0x300], &[]),
    ];
    [file, record(0x1c, heap.concat()), record(0x2c, Vec::new())].concat()
}

/// A class `Node` that leads to an array of three nodes, and two arrays of primitives. Words have 4 bytes.
pub fn phd() -> Vec<u8> {
    const NODE: (u64, usize) = (0x100, 4);
    let bytes = |values: &[u8]| values.to_vec();
    [
        [&b"\0\x12portable heap dump"[..], &numbers(&[(6, 4), (4, 4)]), b"\x01\x04\0\x07JRE 1.8\x02\x02"].concat(),
        [bytes(&[6, 0, 0x40]), numbers(&[(16, 4), (0, 4), (4, 2)]), b"Node".to_vec(), numbers(&[(1, 4), (4, 1)])]
            .concat(),
        [bytes(&[8, 0, 4]), numbers(&[NODE, (3, 4)]), bytes(&[8, 12, 16]), numbers(&[(3, 4), (8, 4)])].concat(),
        [bytes(&[0x48, 8]), numbers(&[NODE]), bytes(&[12])].concat(),
        bytes(&[0x80, 4]),
        [bytes(&[4, 2, 4]), numbers(&[NODE, (7, 4), (0, 4)])].concat(),
        [bytes(&[0x24, 4, 2]), numbers(&[(6, 4)])].concat(),
        [bytes(&[7, 0x20, 6, 2]), numbers(&[(6, 4)]), bytes(&[3])].concat(),
    ]
    .concat()
}
