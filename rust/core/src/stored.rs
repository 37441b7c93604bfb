//! The envelope of stored data: a format version, postcard, and a little-endian CRC-32 of both.

use serde::{Deserialize, Serialize};

/// Why stored data does not open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    Checksum,
    /// It has this version.
    Format(u8),
    Contents,
}

/// The bytes to store, with the contents that `fill` appends, and their checksum.
pub(crate) fn seal(
    version: u8,
    size_hint: usize,
    fill: impl FnOnce(&mut Vec<u8>),
) -> (Vec<u8>, u32) {
    let mut data = Vec::with_capacity(size_hint);
    data.push(version);
    fill(&mut data);
    let checksum = crc32fast::hash(&data);
    data.extend(checksum.to_le_bytes());
    (data, checksum)
}

/// The contents, and their checksum.
pub(crate) fn unseal(version: u8, data: &[u8]) -> Result<(&[u8], u32), Unreadable> {
    let (sealed, checksum) = data.split_last_chunk().ok_or(Unreadable::Checksum)?;
    let checksum = u32::from_le_bytes(*checksum);
    match sealed {
        _ if crc32fast::hash(sealed) != checksum => Err(Unreadable::Checksum),
        [found, contents @ ..] if *found == version => Ok((contents, checksum)),
        [found, ..] => Err(Unreadable::Format(*found)),
        [] => Err(Unreadable::Contents),
    }
}

/// Appends a value to contents.
#[inline]
pub(crate) fn put(value: &impl Serialize, data: &mut Vec<u8>) {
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
pub(crate) fn take<'a, T: Deserialize<'a>>(data: &'a [u8]) -> Result<(T, &'a [u8]), Unreadable> {
    postcard::take_from_bytes(data).map_err(|_| Unreadable::Contents)
}
