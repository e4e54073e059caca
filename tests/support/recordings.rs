//! The entries of a recording, found by the manual's description of the format and not by rsa's own code.

use std::ops::Range;

const LABEL: &[u8] = b"\x5a\x2a\x4d\x18\x28\0\0\0rsa-rec\x01";
const LABEL_BYTES: usize = 48;

#[derive(Clone, Debug)]
pub struct RecordedEntry {
    /// Its label and its frame.
    pub bytes: Range<usize>,
    pub kind: String,
    pub sequence: u64,
    pub unix_ms: u64,
}

impl RecordedEntry {
    /// Those that are whole, as they lie in the file.
    pub fn all_in(file: &[u8]) -> Vec<Self> {
        let entry = |(start, label): (usize, &[u8])| {
            let number = |at: Range<usize>| label[at].iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
            Self {
                bytes: start..start + LABEL_BYTES + number(40..44) as usize,
                kind: String::from_utf8_lossy(&label[16..24]).trim_end_matches('\0').to_owned(),
                sequence: number(24..32),
                unix_ms: number(32..40),
            }
        };
        let labels = file.windows(LABEL_BYTES).enumerate().filter(|(_, label)| label.starts_with(LABEL));
        labels.map(entry).filter(|entry| entry.bytes.end <= file.len()).collect()
    }

    /// Its bytes with another place in the order, and another time.
    pub fn relabelled(&self, file: &[u8], sequence: u64, unix_ms: u64) -> Vec<u8> {
        let mut bytes = file[self.bytes.clone()].to_vec();
        bytes[24..40].copy_from_slice([sequence, unix_ms].map(u64::to_le_bytes).as_flattened());
        let checksum = crc32fast::hash(&bytes[..44]);
        bytes[44..48].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }
}
