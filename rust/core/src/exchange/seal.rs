//! The envelope of stored data: a format version, postcard, and a little-endian CRC-32 of both.

use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u8 = 1;

/// Stored data that cannot be trusted. It is never skipped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant has its message")]
pub enum Damaged {
    #[error("its checksum does not match")]
    Checksum,
    #[error("it has format {0}, which needs a newer release of crossbook")]
    Format(u8),
    #[error("it was matched under rules {0}, which need a newer release of crossbook")]
    Rules(u8),
    #[error("its contents make no sense")]
    Contents,
    #[error("it does not follow the record before it")]
    OutOfPlace,
    #[error("its commands do not give its events")]
    Diverged,
    #[error(transparent)]
    Book(#[from] crate::matching::SnapshotError),
}

/// The bytes to store, and their checksum.
pub(super) fn seal(contents: &impl Serialize, size_hint: usize) -> (Vec<u8>, u32) {
    let mut data = Vec::with_capacity(size_hint);
    data.push(FORMAT_VERSION);
    let mut data = postcard::to_extend(contents, data).expect("a Vec takes any number of bytes");
    let checksum = crc32fast::hash(&data);
    data.extend(checksum.to_le_bytes());
    (data, checksum)
}

/// The start of the contents, the bytes that are left, and the checksum.
pub(super) fn unseal<'a, T: Deserialize<'a>>(
    data: &'a [u8],
) -> Result<(T, &'a [u8], u32), Damaged> {
    let (sealed, checksum) = data.split_last_chunk().ok_or(Damaged::Checksum)?;
    let checksum = u32::from_le_bytes(*checksum);
    match sealed {
        _ if crc32fast::hash(sealed) != checksum => Err(Damaged::Checksum),
        [FORMAT_VERSION, contents @ ..] => take(contents).map(|(it, rest)| (it, rest, checksum)),
        [version, ..] => Err(Damaged::Format(*version)),
        [] => Err(Damaged::Contents),
    }
}

/// The next value in unsealed bytes, and the bytes that are left.
pub(super) fn take<'a, T: Deserialize<'a>>(data: &'a [u8]) -> Result<(T, &'a [u8]), Damaged> {
    postcard::take_from_bytes(data).map_err(|_| Damaged::Contents)
}
