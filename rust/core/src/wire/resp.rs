//! The two pieces of Redis's protocol (RESP2) that every order passes through.

use super::json::Value;

/// Arguments of a Redis command, ready to send.
#[derive(Debug)]
pub struct Arguments {
    /// How many.
    pub count: usize,
    /// Their encoding.
    pub data: Vec<u8>,
}

impl Arguments {
    /// With room for about `size` bytes.
    pub fn with_capacity(size: usize) -> Self {
        Self { count: 0, data: Vec::with_capacity(size.min(1 << 22)) }
    }

    #[inline]
    pub(super) fn push(&mut self, argument: &[u8]) {
        self.count += 1;
        self.data.push(b'$');
        (argument.len() as u64).write(&mut self.data);
        self.data.extend_from_slice(b"\r\n");
        self.data.extend_from_slice(argument);
        self.data.extend_from_slice(b"\r\n");
    }

    #[inline]
    pub(super) fn push_json(&mut self, value: impl Value) {
        // The size comes first, and nearly always has three digits.
        self.count += 1;
        let digits = self.data.len() + 1;
        self.data.extend_from_slice(b"$000\r\n");
        value.write(&mut self.data);
        let size = self.data.len() - digits - 5;
        match itoa::Buffer::new().format(size).as_bytes() {
            text @ [_, _, _] => self.data[digits..digits + 3].copy_from_slice(text),
            text => drop(self.data.splice(digits..digits + 3, text.iter().copied())),
        }
        self.data.extend_from_slice(b"\r\n");
    }
}

/// Redis sent what a subscriber cannot be sent, such as an error.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("Redis answered the subscriber with: {0}")]
pub struct UnexpectedReply(String);

/// Reads the messages that a subscribed connection receives, however its bytes are cut up.
#[derive(Debug, Default)]
pub struct Subscription {
    /// The start of a reply whose end has not come.
    unread: Vec<u8>,
    /// How many bytes of an oversized message are still to be thrown away.
    to_skip: usize,
}

enum Reply<'a> {
    Message(&'a [u8]),
    /// The first bytes of a message past the size limit, and how many more it has.
    Oversized(&'a [u8], usize),
    /// A confirmation, or the answer to a ping.
    Other,
}

enum Fault {
    Incomplete,
    Unexpected,
}

impl Subscription {
    /// Calls `deliver` with each message that `data` completes. Of one that is longer than
    /// `size_max` it gets just one byte more, and the rest is not kept.
    pub fn feed(
        &mut self,
        data: &[u8],
        size_max: usize,
        mut deliver: impl FnMut(&[u8]),
    ) -> Result<(), UnexpectedReply> {
        self.unread.extend_from_slice(data);
        let mut rest = &self.unread[..];
        loop {
            let skipped = self.to_skip.min(rest.len());
            (rest, self.to_skip) = (&rest[skipped..], self.to_skip - skipped);
            let mut cursor = rest;
            match reply(&mut cursor, size_max) {
                Ok(Reply::Message(message)) => deliver(message),
                Ok(Reply::Oversized(start, more)) => {
                    deliver(start);
                    self.to_skip = more;
                }
                Ok(Reply::Other) => {}
                Err(Fault::Incomplete) => break,
                Err(Fault::Unexpected) => {
                    let line = rest.split(|&byte| byte == b'\r').next().unwrap_or_default();
                    return Err(UnexpectedReply(String::from_utf8_lossy(line).into()));
                }
            }
            rest = cursor;
        }
        let read = self.unread.len() - rest.len();
        self.unread.drain(..read);
        Ok(())
    }
}

fn reply<'a>(data: &mut &'a [u8], size_max: usize) -> Result<Reply<'a>, Fault> {
    length(data, b'*')?;
    let kind = string(data)?;
    string(data)?;
    match kind {
        b"message" => match length(data, b'$')? {
            size if size <= size_max => Ok(Reply::Message(&take(data, size + 2)?[..size])),
            size => Ok(Reply::Oversized(take(data, size_max + 1)?, size + 1 - size_max)),
        },
        b"subscribe" | b"unsubscribe" => length(data, b':').map(|_| Reply::Other),
        b"pong" => Ok(Reply::Other),
        _ => Err(Fault::Unexpected),
    }
}

fn string<'a>(data: &mut &'a [u8]) -> Result<&'a [u8], Fault> {
    let size = length(data, b'$')?;
    Ok(&take(data, size + 2)?[..size])
}

fn take<'a>(data: &mut &'a [u8], size: usize) -> Result<&'a [u8], Fault> {
    data.split_off(..size).ok_or(Fault::Incomplete)
}

/// A line of a marker and a number.
fn length(data: &mut &[u8], marker: u8) -> Result<usize, Fault> {
    if take(data, 1)? != [marker] {
        return Err(Fault::Unexpected);
    }
    let mut number = 0_u32;
    loop {
        number = match take(data, 1)?[0] {
            digit @ b'0'..=b'9' if number < 400_000_000 => number * 10 + u32::from(digit - b'0'),
            b'\r' => return take(data, 1).map(|_| number as usize),
            _ => return Err(Fault::Unexpected),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRAFFIC: &[u8] = b"*3\r\n$9\r\nsubscribe\r\n$1\r\nc\r\n:1\r\n\
        *3\r\n$7\r\nmessage\r\n$1\r\nc\r\n$4\r\na\r\nb\r\n\
        *2\r\n$4\r\npong\r\n$0\r\n\r\n\
        *3\r\n$7\r\nmessage\r\n$1\r\nc\r\n$10\r\n0123456789\r\n\
        *3\r\n$7\r\nmessage\r\n$1\r\nc\r\n$0\r\n\r\n";

    #[test]
    fn messages_come_out_the_same_however_the_bytes_are_cut() {
        for size in 1..=TRAFFIC.len() {
            let (mut subscription, mut messages) = (Subscription::default(), Vec::new());
            for piece in TRAFFIC.chunks(size) {
                subscription.feed(piece, 4, |message| messages.push(message.to_vec())).unwrap();
            }
            assert_eq!(messages, [&b"a\r\nb"[..], b"01234", b""], "in pieces of {size}");
            assert!(subscription.unread.is_empty());
        }
    }

    #[test]
    fn an_error_reply_is_quoted() {
        let failure = Subscription::default().feed(b"-NOPERM no\r\n", 4, |_| {});
        assert_eq!(failure, Err(UnexpectedReply("-NOPERM no".into())));
    }
}
