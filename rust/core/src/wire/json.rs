//! Writing JSON straight into a buffer. Every event is written at least once, and this takes a
//! fraction of the time that `Serialize` types with decimal strings would.

use std::fmt::Display;

use crate::decimal::Step;
use crate::exchange::Id;

/// Something that can be written as a JSON value.
pub(super) trait Value {
    fn write(self, out: &mut Vec<u8>);
}

/// The value as a whole document.
pub(super) fn document(value: impl Value) -> Vec<u8> {
    let mut out = Vec::with_capacity(512);
    value.write(&mut out);
    out
}

/// The members of an object that is being written. Keys need no escaping.
pub(super) struct Members<'a>(&'a mut Vec<u8>);

impl Members<'_> {
    #[inline(always)]
    pub fn add(&mut self, key: &'static str, value: impl Value) -> &mut Self {
        // Inlined, this is all worked out by the compiler, and leaves one short copy.
        let mut lead = [b'"'; 32];
        lead[0] = b',';
        lead[2..][..key.len()].copy_from_slice(key.as_bytes());
        lead[key.len() + 3] = b':';
        self.0.extend_from_slice(&lead[..key.len() + 4]);
        value.write(self.0);
        self
    }

    /// Leaves the member out if there is no value.
    #[inline(always)]
    pub fn add_some(&mut self, key: &'static str, value: Option<impl Value>) -> &mut Self {
        match value {
            Some(value) => self.add(key, value),
            None => self,
        }
    }
}

/// An object, whose members `fill` adds.
#[inline(always)]
pub(super) fn object(fill: impl FnOnce(&mut Members)) -> impl Value {
    Raw(|out: &mut Vec<u8>| {
        enclose(out, *b"{}", |out| fill(&mut Members(out)));
    })
}

pub(super) fn array(items: impl IntoIterator<Item = impl Value>) -> impl Value {
    Raw(|out: &mut Vec<u8>| {
        enclose(out, *b"[]", |out| {
            for item in items {
                out.push(b',');
                item.write(out);
            }
        });
    })
}

/// `fill` puts a comma before each item, and the first one becomes the opening bracket.
#[inline(always)]
fn enclose(out: &mut Vec<u8>, [open, close]: [u8; 2], fill: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    fill(out);
    match out.get_mut(start) {
        Some(comma) => *comma = open,
        None => out.push(open),
    }
    out.push(close);
}

/// `count` steps, as a JSON number.
#[inline(always)]
pub(super) fn number(step: Step, count: impl Into<u128>) -> impl Value {
    Raw(move |out: &mut Vec<u8>| step.write(count.into(), out))
}

/// `count` steps, as a string.
#[inline(always)]
pub(super) fn decimal(step: Step, count: impl Into<u128>) -> impl Value {
    quoted(number(step, count))
}

/// A string that is known to need no escaping.
#[inline(always)]
pub(super) fn word(word: &str) -> impl Value {
    quoted(Raw(|out: &mut Vec<u8>| out.extend_from_slice(word.as_bytes())))
}

/// A number or a word, inside quotes.
#[inline(always)]
pub(super) fn quoted(value: impl Value) -> impl Value {
    Raw(|out: &mut Vec<u8>| {
        out.push(b'"');
        value.write(out);
        out.push(b'"');
    })
}

pub(super) fn message(message: impl Display) -> impl Value {
    Raw(move |out: &mut Vec<u8>| message.to_string().write(out))
}

/// A value that has been written already.
pub(super) struct Json<'a>(pub &'a [u8]);

impl Value for Json<'_> {
    fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.0);
    }
}

struct Raw<F>(F);

impl<F: FnOnce(&mut Vec<u8>)> Value for Raw<F> {
    #[inline(always)]
    fn write(self, out: &mut Vec<u8>) {
        self.0(out);
    }
}

impl Value for &str {
    #[inline]
    fn write(self, out: &mut Vec<u8>) {
        if self.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
            word(self).write(out);
        } else {
            serde_json::to_writer(out, self).expect("a Vec takes any number of bytes");
        }
    }
}

impl Value for u64 {
    #[inline]
    fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(itoa::Buffer::new().format(self).as_bytes());
    }
}

impl Value for bool {
    #[inline]
    fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(if self { b"true" } else { b"false" });
    }
}

impl Value for Id {
    #[inline]
    fn write(self, out: &mut Vec<u8>) {
        quoted(Raw(|out: &mut Vec<u8>| out.extend_from_slice(&self.text()))).write(out);
    }
}

impl<T: Value> Value for Option<T> {
    #[inline]
    fn write(self, out: &mut Vec<u8>) {
        match self {
            Some(value) => value.write(out),
            None => out.extend_from_slice(b"null"),
        }
    }
}
