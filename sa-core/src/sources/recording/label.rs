//! The file is a run of Zstandard frames (RFC 8878). A skippable frame before each says what it holds, so that a file is
//! indexed without expanding anything, and the next entry can be found after damage.

use memchr::memmem;

/// The magic numbers of two kinds of skippable frame. Each is followed by the length of the rest.
const LABEL: [u8; 4] = 0x184d_2a5a_u32.to_le_bytes();
const PADDING: [u8; 4] = 0x184d_2a5b_u32.to_le_bytes();
pub const PADDING_BYTES: u64 = 8;
pub const LABEL_BYTES: usize = 48;
const TAG: &[u8] = b"rsa-rec";
pub const VERSION: u8 = 1;

pub type Kind = [u8; 8];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    pub version: u8,
    pub kind: Kind,
    /// Entries are numbered without a gap, which proves that none is lost.
    pub sequence: u64,
    pub time: i64,
    pub length: u32,
}

pub fn kind(name: &str) -> Kind {
    std::array::from_fn(|index| name.as_bytes().get(index).copied().unwrap_or(0))
}

/// The start of a frame that covers `bytes`, itself included.
pub fn padding(bytes: u64) -> Vec<u8> {
    [PADDING, (bytes.saturating_sub(PADDING_BYTES) as u32).to_le_bytes()].concat()
}

fn signature() -> Vec<u8> {
    [&LABEL[..], &(LABEL_BYTES as u32 - 8).to_le_bytes(), TAG].concat()
}

impl Label {
    pub fn encode(&self) -> Vec<u8> {
        let (sequence, time, length) =
            (self.sequence.to_le_bytes(), self.time.to_le_bytes(), self.length.to_le_bytes());
        let mut bytes = [&signature()[..], &[self.version], &self.kind, &sequence, &time, &length].concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        // The recorder may be writing here.
        let bytes: [u8; LABEL_BYTES] = *bytes.first_chunk().filter(|it| it.starts_with(&LABEL))?;
        let (checked, checksum) = bytes.split_last_chunk()?;
        let (&[.., version], rest) = checked.split_first_chunk::<16>()?;
        let (&kind, rest) = rest.split_first_chunk()?;
        let (&sequence, rest) = rest.split_first_chunk()?;
        let (&time, length) = rest.split_first_chunk()?;
        let (sequence, time) = (u64::from_le_bytes(sequence), i64::from_le_bytes(time));
        let label = Self { version, kind, sequence, time, length: u32::from_le_bytes(*length.first_chunk()?) };
        // jiff holds no time past the year 9999, and sums of these cannot overflow.
        (crc32fast::hash(checked) == u32::from_le_bytes(*checksum) && (0..1 << 47).contains(&time)).then_some(label)
    }
}

/// Where the next label starts.
pub fn find(bytes: &[u8]) -> Option<usize> {
    memmem::find_iter(bytes, &signature()).find(|at| bytes.get(*at..).and_then(Label::decode).is_some())
}

/// Each whole entry's offset and label, and how many bytes belong to none.
pub fn scan(file: &[u8]) -> (Vec<(usize, Label)>, u64) {
    let (mut labels, mut stray, mut at) = (Vec::new(), 0, 0);
    while let Some(rest) = file.get(at..).filter(|rest| !rest.is_empty()) {
        let entry = Label::decode(rest).map(|label| (label, LABEL_BYTES + label.length as usize));
        let padded = rest.strip_prefix(&PADDING).and_then(|length| length.first_chunk());
        let padded = padded.map(|length| u32::from_le_bytes(*length) as usize + PADDING_BYTES as usize);
        at += match (entry.filter(|(_, length)| *length <= rest.len()), padded.filter(|it| *it <= rest.len())) {
            (Some((label, length)), _) => {
                labels.push((at, label));
                // If it has lost bytes, the next entry starts within it.
                let is_followed =
                    rest.get(length..).is_some_and(|it| it.starts_with(&LABEL) || it.starts_with(&PADDING));
                let inner = || find(rest.get(LABEL_BYTES..length.saturating_add(LABEL_BYTES).min(rest.len()))?);
                if is_followed { length } else { inner().map_or(length, |next| LABEL_BYTES + next) }
            }
            (_, Some(length)) => length,
            // A full disk has left no room for the padding's own header.
            _ if padding(0).get(..rest.len()) == Some(rest) => rest.len(),
            _ => {
                let skipped = rest.get(1..).and_then(find).map_or(rest.len(), |next| next + 1);
                stray += skipped as u64;
                skipped
            }
        };
    }
    (labels, stray)
}
