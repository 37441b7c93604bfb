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
    #[inline]
    pub fn text(self) -> [u8; 36] {
        let mut text = [0; 36];
        uuid::Uuid::from_u64_pair(self.origin, self.local).hyphenated().encode_lower(&mut text);
        text
    }
}
