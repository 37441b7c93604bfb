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
        Self { count: 0, data: Vec::with_capacity(size) }
    }

    #[inline(always)]
    pub(super) fn push_name(&mut self, name: &str) {
        self.push::<2>(|out| out.extend_from_slice(name.as_bytes()));
    }

    #[inline(always)]
    pub(super) fn push_number(&mut self, number: u64) {
        match number {
            ..1_000_000_000 => self.push::<1>(|out| number.write(out)),
            _ => self.push::<2>(|out| number.write(out)),
        }
    }

    #[inline(always)]
    pub(super) fn push_json(&mut self, value: impl Value) {
        self.push::<3>(|out| value.write(out));
    }

    /// The size comes first, so room is left for the `DIGITS` that it is likely to have.
    #[inline(always)]
    fn push<const DIGITS: usize>(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        self.count += 1;
        let start = self.data.len() + 1;
        let mut lead = [b'$'; 8];
        lead[1 + DIGITS..][..2].copy_from_slice(b"\r\n");
        self.data.extend_from_slice(&lead[..DIGITS + 3]);
        write(&mut self.data);
        let size = self.data.len() - start - DIGITS - 2;
        self.data.extend_from_slice(b"\r\n");

        let power = |places: usize| 10_usize.pow(places as u32);
        if (power(DIGITS - 1)..power(DIGITS)).contains(&size) {
            let digit = |at| b'0' + (size / power(DIGITS - 1 - at) % 10) as u8;
            self.data[start..][..DIGITS]
                .copy_from_slice(&std::array::from_fn::<_, DIGITS, _>(digit));
        } else {
            std::hint::cold_path();
            self.data.splice(start..start + DIGITS, size.to_string().into_bytes());
        }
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
    fn an_argument_of_any_size_is_given_its_size() {
        for size in (0..1_100).step_by(7).chain([7, 8, 97, 98, 997, 998]) {
            let (text, number) = ("a".repeat(size), 10_u64.pow(size as u32 % 20));
            let mut out = Arguments::with_capacity(0);
            out.push_name(&text);
            out.push_number(number);
            out.push_json(&*text);
            let all = [text.clone(), number.to_string(), format!("{text:?}")];
            let expected = all.map(|it| format!("${}\r\n{it}\r\n", it.len())).concat();
            assert_eq!((out.count, out.data), (3, expected.into_bytes()));
        }
    }

    #[test]
    fn an_error_reply_is_quoted() {
        let failure = Subscription::default().feed(b"-NOPERM no\r\n", 4, |_| {});
        assert_eq!(failure, Err(UnexpectedReply("-NOPERM no".into())));
    }
}
