//! The members of a flat JSON object.
//!
//! Programs send commands of plain ASCII words and numbers, which [`read_plain`] takes in a few
//! steps each. All else, and so every error, is left to a full parser.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, Peek};

use super::text::plain_length;

#[derive(Debug, Default, PartialEq)]
pub(super) enum Value<'a> {
    #[default]
    Absent,
    Null,
    Bool(bool),
    Number(&'a [u8]),
    /// Valid UTF-8.
    Text(Cow<'a, [u8]>),
    Nested,
}

/// Calls `member` with each value of the plain object that starts `text`, and the position of its
/// key among `names`. Returns what follows, unless the object is not plain or `member` gives `None`.
#[inline(always)]
pub(super) fn read_plain<'a, const N: usize>(
    text: &'a [u8],
    names: [&str; N],
    mut member: impl FnMut(Option<usize>, Value<'a>) -> Option<()>,
) -> Option<&'a [u8]> {
    let mut rest = after(text, b'{')?;
    loop {
        let key = rest.strip_prefix(b"\"")?;
        // A name that is foreseen has a known length, so reading on need not wait for a search.
        let behind = |at: usize| key.strip_prefix(names[at].as_bytes())?.strip_prefix(b"\"");
        let (position, behind) = match (0..N).find_map(|at| Some((at, behind(at)?))) {
            Some((at, behind)) => (Some(at), behind),
            None => (None, plain_string(key)?.1),
        };
        let (value, behind) = match after(behind, b':')? {
            [b'"', behind @ ..] => {
                plain_string(behind).map(|(text, behind)| (Value::Text(text.into()), behind))?
            }
            digits @ [b'1'..=b'9', ..] => {
                let length = digits.iter().take_while(|it| it.is_ascii_digit()).count();
                (Value::Number(&digits[..length]), &digits[length..])
            }
            [b'0', behind @ ..] => (Value::Number(b"0"), behind),
            [b'f', b'a', b'l', b's', b'e', behind @ ..] => (Value::Bool(false), behind),
            [b't', b'r', b'u', b'e', behind @ ..] => (Value::Bool(true), behind),
            [b'n', b'u', b'l', b'l', behind @ ..] => (Value::Null, behind),
            _ => return None,
        };
        member(position, value)?;
        match after(behind, b',') {
            Some(next) => rest = next,
            None => return behind.strip_prefix(b"}"),
        }
    }
}

/// What follows `mark` and the one space that may be behind it.
#[inline(always)]
fn after(text: &[u8], mark: u8) -> Option<&[u8]> {
    let rest = text.strip_prefix(&[mark])?;
    Some(rest.strip_prefix(b" ").unwrap_or(rest))
}

/// The text up to a closing quote, and what follows that.
#[inline(always)]
fn plain_string(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (string, rest) = text.split_at_checked(plain_length(text))?;
    Some((string, rest.strip_prefix(b"\"")?))
}

/// Every key and value of the object that is all of `text`.
pub(super) fn read_any(text: &[u8]) -> Result<Vec<(String, Value<'_>)>, JiterError> {
    let (mut parser, mut members) = (Jiter::new(text), Vec::new());
    let mut next = parser.next_object()?;
    while let Some(key) = next {
        members.push((key.to_owned(), any_value(&mut parser)?));
        next = parser.next_key()?;
    }
    parser.finish().map(|()| members)
}

fn any_value<'a>(parser: &mut Jiter<'a>) -> Result<Value<'a>, JiterError> {
    let peek = parser.peek()?;
    let start = parser.current_index();
    Ok(match peek {
        Peek::String => Value::Text(parser.known_str()?.as_bytes().to_vec().into()),
        Peek::True | Peek::False => Value::Bool(parser.known_bool(peek)?),
        Peek::Null => parser.known_null().map(|()| Value::Null)?,
        Peek::Array | Peek::Object => parser.known_skip(peek).map(|()| Value::Nested)?,
        _ => {
            parser.known_number_bytes(peek)?;
            Value::Number(parser.slice_to_current(start))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_reads_as_plain_reads_the_same_in_full() {
        let object =
            br#"{"a": "0123456789","long_name_of_it":120, "":0,"t":true,"f":false,"n":null}"#;
        let (names, mut plain_count) = (["long", "n", "long_name_of_it", "a"], 0);
        for (at, byte) in (0..object.len()).flat_map(|at| (0..=255).map(move |it| (at, it))) {
            for kept in [at, at + 1] {
                let text = [&object[..at], &[byte], &object[kept..]].concat();
                let mut members = Vec::new();
                let rest = read_plain(&text, names, |position, value| {
                    members.push((position, value));
                    Some(())
                });
                if rest == Some(b"") {
                    let position = |key: String| names.iter().position(|name| *name == key);
                    let all = read_any(&text).unwrap().into_iter();
                    let expected: Vec<_> = all.map(|(key, value)| (position(key), value)).collect();
                    assert_eq!(members, expected, "{}", text.escape_ascii());
                    plain_count += 1;
                }
            }
        }
        assert!(plain_count > 1_000, "{plain_count}");
    }
}
