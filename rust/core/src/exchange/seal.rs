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

/// The bytes to store, with the contents that `fill` appends, and their checksum.
pub(super) fn seal(size_hint: usize, fill: impl FnOnce(&mut Vec<u8>)) -> (Vec<u8>, u32) {
    let mut data = Vec::with_capacity(size_hint);
    data.push(FORMAT_VERSION);
    fill(&mut data);
    let checksum = crc32fast::hash(&data);
    data.extend(checksum.to_le_bytes());
    (data, checksum)
}

/// The contents, and their checksum.
pub(super) fn unseal(data: &[u8]) -> Result<(&[u8], u32), Damaged> {
    let (sealed, checksum) = data.split_last_chunk().ok_or(Damaged::Checksum)?;
    let checksum = u32::from_le_bytes(*checksum);
    match sealed {
        _ if crc32fast::hash(sealed) != checksum => Err(Damaged::Checksum),
        [FORMAT_VERSION, contents @ ..] => Ok((contents, checksum)),
        [version, ..] => Err(Damaged::Format(*version)),
        [] => Err(Damaged::Contents),
    }
}

/// Appends a value to contents.
#[inline]
pub(super) fn put(value: &impl Serialize, data: &mut Vec<u8>) {
    postcard::serialize_with_flavor(value, Append(data)).expect("a Vec takes any number of bytes");
}

/// postcard's own flavours own their buffer, or copy to it byte by byte.
struct Append<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Append<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        // Most numbers take one byte, which is not worth a call to `memcpy`.
        match bytes {
            [byte] => self.0.push(*byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// The next value in contents, and the bytes that are left.
#[inline]
pub(super) fn take<'a, T: Deserialize<'a>>(data: &'a [u8]) -> Result<(T, &'a [u8]), Damaged> {
    postcard::take_from_bytes(data).map_err(|_| Damaged::Contents)
}
