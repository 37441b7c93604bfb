//! One line of a capture.

use super::json::{DecodeError, Json, Result};

/// Something that crossed the network, and when. One is filled again for each line.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// The recorder's clock, in nanoseconds since the epoch.
    pub t: i64,
    /// The venue's name.
    pub venue: Vec<u8>,
    /// `ws`, `rest`, `sent`, `open`, `close` or `pong`.
    pub kind: Vec<u8>,
    /// The address of the socket or request.
    pub url: Vec<u8>,
    /// The message or body.
    pub data: Vec<u8>,
    /// Tells apart sockets that have one address.
    pub connection: u64,
    /// The HTTP status, where one was recorded.
    pub status: Option<u64>,
}

impl Record {
    /// Takes the next record from `lines`, unless they are blank. Unknown fields are ignored.
    pub fn read(&mut self, lines: &mut &[u8]) -> Result<bool> {
        let mut json = Json::new(lines.trim_ascii_start());
        if !json.exists() {
            return Ok(false);
        }
        (self.connection, self.status) = (0, None);
        let mut found = [false; 5];
        json.object(|json, key| {
            let (at, text) = match key {
                b"venue" => (0, &mut self.venue),
                b"kind" => (1, &mut self.kind),
                b"url" => (2, &mut self.url),
                b"data" => (3, &mut self.data),
                b"t" => return json.epoch_ns(1).map(|t| (self.t, found[4]) = (t, true)),
                b"connection" => return json.integer().map(|number| self.connection = number),
                b"status" => return json.integer().map(|status| self.status = Some(status)),
                _ => return json.skip(),
            };
            found[at] = true;
            json.string(text)
        })?;
        *lines = json.rest();
        if found == [true; 5] { Ok(true) } else { Err(DecodeError(&"more fields")) }
    }
}
