//! The ids of orders and pairs.

use serde::{Deserialize, Serialize};

/// The two bits that make a UUID one of RFC 9562.
const VARIANT: u64 = 0b10 << 62;
const PAIR_MARK: u64 = 1 << 61;

/// A UUID whose first half names the journal that made it. So no two shards make the same id, and
/// each can tell its own without asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Id {
    /// Names the journal.
    #[serde(with = "postcard::fixint::le")]
    pub origin: u64,
    #[serde(with = "postcard::fixint::le")]
    local: u64,
}

impl Id {
    /// The id of the order that was accepted at the sequence `number`.
    pub fn order(origin: u64, number: u64) -> Self {
        Self { origin, local: VARIANT | number }
    }

    /// The id of the pair at `index`.
    pub fn pair(origin: u64, index: u32) -> Self {
        Self { origin, local: VARIANT | PAIR_MARK | u64::from(index) }
    }

    /// The number of the order that this names, if it could be one from `origin`.
    pub fn order_number(self, origin: u64) -> Option<u64> {
        Some(self.local ^ VARIANT).filter(|&number| self.origin == origin && number < PAIR_MARK)
    }

    /// The index of the pair that this names, if it could be one from `origin`.
    pub fn pair_index(self, origin: u64) -> Option<u32> {
        u32::try_from(self.local ^ VARIANT ^ PAIR_MARK).ok().filter(|_| self.origin == origin)
    }

    /// Reads a UUID in any usual spelling.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (origin, local) = uuid::Uuid::try_parse_ascii(text).ok()?.as_u64_pair();
        Some(Self { origin, local })
    }

    /// The hyphenated form, in lower case.
    #[inline(always)]
    pub fn text(self) -> [u8; 36] {
        const STARTS: [usize; 16] = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
        let bytes = (u128::from(self.origin) << 64 | u128::from(self.local)).to_be_bytes();
        let mut text = [b'-'; 36];
        for (start, byte) in STARTS.into_iter().zip(bytes) {
            text[start..][..2].copy_from_slice(&HEX[usize::from(byte)]);
        }
        text
    }
}

/// Both digits of each byte. Most events spell an id, and `uuid` does it a digit at a time.
static HEX: [[u8; 2]; 256] = {
    let (digits, mut pairs, mut byte) = (b"0123456789abcdef", [[0; 2]; 256], 0);
    while byte < pairs.len() {
        pairs[byte] = [digits[byte / 16], digits[byte % 16]];
        byte += 1;
    }
    pairs
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_spelled_as_a_uuid_and_reads_back() {
        let id = Id::order(0x0123_4567_89ab_cdef, 0x1ed_cba9_8765_4321);
        assert_eq!(&id.text(), b"01234567-89ab-cdef-81ed-cba987654321");
        assert_eq!(Id::parse(&id.text()), Some(id));
    }
}
