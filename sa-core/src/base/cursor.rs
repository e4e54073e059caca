//! Reads little-endian values and HotSpot's variable-length integers from bytes that were copied from the target.

use types_db::Varint;

use crate::{Addr, Error, Result};

#[derive(Clone, Debug)]
pub struct Cursor<'a> {
    rest: &'a [u8],
    what: &'static str,
    origin: Addr,
}

impl<'a> Cursor<'a> {
    /// `what` and `origin` name the structure if it ends too early.
    pub fn new(bytes: &'a [u8], what: &'static str, origin: Addr) -> Self {
        Self { rest: bytes, what, origin }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub fn corrupt(&self) -> Error {
        Error::corrupt(self.what, self.origin)
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| self.corrupt())
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (first, rest) = self.rest.split_first_chunk().ok_or_else(|| self.corrupt())?;
        self.rest = rest;
        Ok(*first)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// An UNSIGNED5: up to five base-64 digits, of which the last is the first below 192.
    pub fn varint(&mut self, encoding: Varint) -> Result<u32> {
        let bias = u8::from(encoding == Varint::WithoutZeroBytes);
        let mut value = 0u32;
        for position in 0..5 {
            let byte = self.u8()?;
            let digit = byte.checked_sub(bias).ok_or_else(|| self.corrupt())?;
            value = value.wrapping_add(u32::from(digit) << (6 * position));
            if byte < 192 {
                break;
            }
        }
        Ok(value)
    }

    pub fn signed_varint(&mut self, encoding: Varint) -> Result<i32> {
        let zigzag = self.varint(encoding)?;
        Ok((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32))
    }
}

/// The text before the first NUL.
pub fn c_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn encode(mut value: u32, bias: u32) -> Vec<u8> {
        let low = 192 - bias;
        let mut bytes = Vec::new();
        while value >= low && bytes.len() < 4 {
            bytes.push((192 + (value - low) % 64) as u8);
            value = (value - low) / 64;
        }
        bytes.push((value + bias) as u8);
        bytes
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn varints_round_trip_in_both_encodings(bits: i32, shift in 0..32) {
            let value = bits >> shift;
            for (encoding, bias) in [(Varint::Plain, 0), (Varint::WithoutZeroBytes, 1)] {
                let bytes = encode(((value << 1) ^ (value >> 31)) as u32, bias);
                let mut cursor = Cursor::new(&bytes, "a stream", Addr::NULL);
                prop_assert_eq!(cursor.signed_varint(encoding).unwrap(), value);
                prop_assert!(cursor.u8().is_err());
            }
        }
    }
}
