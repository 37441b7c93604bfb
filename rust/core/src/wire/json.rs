//! Writing JSON straight into a buffer. Every event is written at least once, and this takes a
//! fraction of the time that `Serialize` types with decimal strings would.

use std::fmt::Display;

use super::text::is_plain;
use crate::decimal::{Step, write_digits};
use crate::exchange::Id;

/// Something that can be written as a JSON value.
pub(super) trait Value: Sized {
    /// Whether it goes inside quotes.
    const IS_STRING: bool = false;

    /// Appends it without those quotes.
    fn write_bare(self, out: &mut Vec<u8>);

    #[inline(always)]
    fn write(self, out: &mut Vec<u8>) {
        if !Self::IS_STRING {
            return self.write_bare(out);
        }
        out.push(b'"');
        self.write_bare(out);
        out.push(b'"');
    }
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
    pub fn add<V: Value>(&mut self, key: &'static str, value: V) -> &mut Self {
        // Inlined, this is all worked out by the compiler, and leaves one short copy.
        let mut lead = [b'"'; 32];
        lead[0] = b',';
        lead[2..][..key.len()].copy_from_slice(key.as_bytes());
        lead[key.len() + 3] = b':';
        self.0.extend_from_slice(&lead[..key.len() + 4 + usize::from(V::IS_STRING)]);
        value.write_bare(self.0);
        if V::IS_STRING {
            self.0.push(b'"');
        }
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
    Steps(step, count.into())
}

/// `count` steps, as a string.
#[inline(always)]
pub(super) fn decimal(step: Step, count: impl Into<u128>) -> impl Value {
    quoted(number(step, count))
}

/// A string that is known to need no escaping.
#[inline(always)]
pub(super) fn word(word: impl AsRef<[u8]>) -> impl Value {
    Quoted(Raw(move |out: &mut Vec<u8>| out.extend_from_slice(word.as_ref())))
}

/// A number or a word, inside quotes.
#[inline(always)]
pub(super) fn quoted(value: impl Value) -> impl Value {
    Quoted(value)
}

pub(super) fn message(message: impl Display) -> impl Value {
    Raw(move |out: &mut Vec<u8>| message.to_string().write(out))
}

/// A value that has been written already.
pub(super) struct Json<'a>(pub &'a [u8]);

impl Value for Json<'_> {
    #[inline(always)]
    fn write_bare(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.0);
    }
}

struct Raw<F>(F);

impl<F: FnOnce(&mut Vec<u8>)> Value for Raw<F> {
    #[inline(always)]
    fn write_bare(self, out: &mut Vec<u8>) {
        self.0(out);
    }
}

struct Quoted<V>(V);

impl<V: Value> Value for Quoted<V> {
    const IS_STRING: bool = true;

    #[inline(always)]
    fn write_bare(self, out: &mut Vec<u8>) {
        self.0.write_bare(out);
    }
}

struct Steps(Step, u128);

impl Value for Steps {
    #[inline(always)]
    fn write_bare(self, out: &mut Vec<u8>) {
        self.0.write(self.1, out);
    }
}

/// UTF-8 text.
impl Value for &[u8] {
    const IS_STRING: bool = true;

    #[inline(always)]
    fn write_bare(self, out: &mut Vec<u8>) {
        if is_plain(self) { out.extend_from_slice(self) } else { escape(self, out) }
    }
}

#[cold]
fn escape(text: &[u8], out: &mut Vec<u8>) {
    let quoted = serde_json::to_vec(&String::from_utf8_lossy(text)).expect("text is JSON");
    out.extend_from_slice(&quoted[1..quoted.len() - 1]);
}

impl Value for &str {
    const IS_STRING: bool = true;

    #[inline(always)]
    fn write_bare(self, out: &mut Vec<u8>) {
        self.as_bytes().write_bare(out);
    }
}

impl Value for u64 {
    #[inline(always)]
    fn write_bare(self, out: &mut Vec<u8>) {
        write_digits(self, 1, out);
    }
}

impl Value for bool {
    #[inline]
    fn write_bare(self, out: &mut Vec<u8>) {
        out.extend_from_slice(if self { b"true" } else { b"false" });
    }
}

impl Value for Id {
    const IS_STRING: bool = true;

    #[inline(always)]
    fn write_bare(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.text());
    }
}

impl<T: Value> Value for Option<T> {
    #[inline]
    fn write_bare(self, out: &mut Vec<u8>) {
        match self {
            Some(value) => value.write(out),
            None => out.extend_from_slice(b"null"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_character_anywhere_in_a_text_is_spelled_as_serde_json_would() {
        for length in 0..20 {
            for (at, odd) in (0..=length).flat_map(|at| ('\0'..='ā').map(move |it| (at, it))) {
                let mut text = "a".repeat(length);
                text.insert(at, odd);
                assert_eq!(document(&*text), serde_json::to_vec(&text).unwrap(), "{text:?}");
            }
        }
    }
}
