//! One line of a capture.

use std::borrow::Cow;

use serde::Deserialize;

/// Why a line is not a record.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CaptureError(#[from] serde_json::Error);

/// Something that crossed the network, and when.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct Record<'a> {
    /// The recorder's clock, in nanoseconds since the epoch.
    pub t: i64,
    /// The venue's name.
    #[serde(borrow)]
    pub venue: Cow<'a, str>,
    /// `ws`, `rest`, `sent`, `open`, `close` or `pong`.
    #[serde(borrow)]
    pub kind: Cow<'a, str>,
    /// The address of the socket or request.
    #[serde(borrow)]
    pub url: Cow<'a, str>,
    /// The message or body.
    #[serde(borrow)]
    pub data: Cow<'a, str>,
    /// Tells apart sockets that have one address.
    #[serde(default)]
    pub connection: u32,
    /// The HTTP status, where one was recorded.
    pub status: Option<u16>,
}

impl<'a> Record<'a> {
    /// Takes the next line that is not blank from `lines`. Unknown fields in it are ignored.
    pub fn next(lines: &mut &'a [u8]) -> Option<Result<Self, CaptureError>> {
        let text = Some(lines.trim_ascii_start()).filter(|text| !text.is_empty())?;
        let line;
        (line, *lines) = text.split_at(memchr::memchr(b'\n', text).unwrap_or(text.len()));
        Some(serde_json::from_slice(line).map_err(CaptureError))
    }
}
