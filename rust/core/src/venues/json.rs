//! Reading a frame in place, one field at a time.
//!
//! Nearly all of a frame is quoted decimals. This reader turns them into numbers as it meets them,
//! where a general parser would first find each string's end and hand it over to be read again.

use jiff::fmt::temporal::DateTimeParser;

use super::Level;
use crate::decimal::Fixed;

/// Why a frame cannot be read. The second reference keeps it, and so a `Result`, one word wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct DecodeError(pub(super) &'static &'static str);

pub(super) type Result<T = ()> = std::result::Result<T, DecodeError>;

/// A position in a JSON text. The default one, at the end of nothing, stands for a missing field.
#[derive(Clone, Copy, Default)]
pub(super) struct Json<'a> {
    rest: &'a [u8],
}

impl<'a> Json<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    /// What has not been read.
    pub fn rest(self) -> &'a [u8] {
        self.rest
    }

    /// Whether this is a field that was there.
    pub fn exists(self) -> bool {
        !self.rest.is_empty()
    }

    /// The next byte that is not white space, or 0 at the end.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        if let [byte @ b'!'..=u8::MAX, ..] = self.rest {
            return *byte;
        }
        self.rest = self.rest.trim_ascii_start();
        self.rest.first().copied().unwrap_or(0)
    }

    #[inline(always)]
    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.rest = &self.rest[1..];
        }
        found
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8, what: &'static &'static str) -> Result {
        if self.take(byte) { Ok(()) } else { Err(DecodeError(what)) }
    }

    /// Calls `field` with each key. It must read or skip the value.
    #[inline(always)]
    pub fn object(&mut self, mut field: impl FnMut(&mut Self, &'a [u8]) -> Result) -> Result {
        self.expect(b'{', &"an object")?;
        if self.take(b'}') {
            return Ok(());
        }
        loop {
            let key = self.key()?;
            field(self, key)?;
            if !self.take(b',') {
                return self.expect(b'}', &"the end of an object");
            }
        }
    }

    /// A key and its colon.
    #[inline(always)]
    fn key(&mut self) -> Result<&'a [u8]> {
        // Keys are short and recur, so the processor predicts a plain loop and reads on meanwhile.
        if let Some([b'"', window @ ..]) = self.rest.first_chunk::<18>()
            && let Some(end) = window[..16].iter().position(|&byte| matches!(byte, b'"' | b'\\'))
            && window[end..end + 2] == *b"\":"
        {
            self.rest = &self.rest[end + 3..];
            return Ok(&window[..end]);
        }
        let key = self.text()?;
        self.expect(b':', &"a colon").map(|()| key)
    }

    /// Calls `item` at each element. It must read or skip it.
    #[inline(always)]
    pub fn array(&mut self, mut item: impl FnMut(&mut Self) -> Result) -> Result {
        self.expect(b'[', &"an array")?;
        if self.take(b']') {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.take(b',') {
                return self.expect(b']', &"the end of an array");
            }
        }
    }

    /// Finds these fields of an object, which may come in any order, for reading later.
    #[inline(always)]
    pub fn fields<const N: usize>(&mut self, keys: [&str; N]) -> Result<[Self; N]> {
        let mut found = [Self::default(); N];
        self.object(|json, key| match keys.iter().position(|wanted| wanted.as_bytes() == key) {
            Some(at) => json.mark(&mut found[at]),
            None => json.skip(),
        })?;
        Ok(found)
    }

    /// Skips a value, and leaves `place` at it for reading later.
    #[inline(always)]
    pub fn mark(&mut self, place: &mut Self) -> Result {
        *place = *self;
        self.skip()
    }

    /// Skips a value of any kind.
    #[inline(always)]
    pub fn skip(&mut self) -> Result {
        match self.peek() {
            b'{' | b'[' => self.skip_nested(),
            _ => self.scalar().map(drop),
        }
    }

    #[inline(never)]
    fn skip_nested(&mut self) -> Result {
        let mut parser = jiter::Jiter::new(self.rest);
        parser.next_skip().map_err(|_| DecodeError(&"valid JSON"))?;
        self.rest = &self.rest[parser.current_index()..];
        Ok(())
    }

    /// A string as it was written, with any escapes left in.
    #[inline(always)]
    pub fn text(&mut self) -> Result<&'a [u8]> {
        self.expect(b'"', &"a string")?;
        let mut length = 0;
        while let Some(word) = self.rest[length..].first_chunk() {
            let plain = plain_bytes(word);
            if plain < 8 {
                length += plain;
                break;
            }
            length += 8;
        }
        loop {
            match self.rest.get(length).ok_or(DecodeError(&"the end of a string"))? {
                b'"' => break,
                b'\\' => length += 2,
                _ => length += 1,
            }
        }
        let text = &self.rest[..length];
        self.rest = &self.rest[length + 1..];
        Ok(text)
    }

    /// Reads a string's value in place of what `out` held.
    pub fn string(&mut self, out: &mut Vec<u8>) -> Result {
        out.clear();
        // A frame inside a string has an escaped quote every few bytes, and seldom another escape.
        let is_string = self.peek() == b'"';
        let mut rest = if is_string { &self.rest[1..] } else { &[] };
        while let Some(word) = rest.first_chunk() {
            let plain = plain_bytes(word);
            out.extend_from_slice(word);
            if plain == 8 {
                rest = &rest[8..];
                continue;
            }
            out.truncate(out.len() - 8 + plain);
            match &rest[plain..] {
                [b'\\', b'"', after @ ..] => {
                    out.push(b'"');
                    rest = after;
                }
                [b'"', after @ ..] => {
                    self.rest = after;
                    return Ok(());
                }
                _ => break,
            }
        }
        let mut parser = jiter::Jiter::new(self.rest);
        parser.next_str().map_err(|_| DecodeError(&"a string"))?.as_bytes().clone_into(out);
        self.rest = &self.rest[parser.current_index()..];
        Ok(())
    }

    /// The text of a string, number or literal. Empty if this is missing or something else.
    pub fn word(mut self) -> &'a [u8] {
        self.scalar().unwrap_or_default()
    }

    #[inline(always)]
    fn scalar(&mut self) -> Result<&'a [u8]> {
        if self.peek() == b'"' {
            return self.text();
        }
        let is_part =
            |byte: &&u8| matches!(byte, b'0'..=b'9' | b'a'..=b'z' | b'+' | b'-' | b'.' | b'E');
        let text;
        (text, self.rest) = self.rest.split_at(self.rest.iter().take_while(is_part).count());
        if text.is_empty() { Err(DecodeError(&"a value")) } else { Ok(text) }
    }

    /// A whole number, quoted or not.
    #[inline]
    pub fn integer(&mut self) -> Result<u64> {
        whole_number(self.scalar()?).ok_or(DecodeError(&"a whole number"))
    }

    /// A price or size, quoted or not.
    #[inline(always)]
    pub fn amount(&mut self) -> Result<Fixed> {
        let quotes = usize::from(self.peek() == b'"');
        if let Some(window) = self.rest[quotes..].first_chunk()
            && let Some((amount, length)) = Fixed::parse_short(window)
            && matches!((quotes, window[length]), (1, b'"') | (0, b',' | b'}'))
        {
            self.rest = &self.rest[length + 2 * quotes..];
            return Ok(amount);
        }
        self.any_amount()
    }

    #[inline(never)]
    fn any_amount(&mut self) -> Result<Fixed> {
        let amount = Fixed::parse(self.scalar()?).ok().filter(|&amount| amount >= Fixed::ZERO);
        amount.ok_or(DecodeError(&"an amount from 0 to 1e20 with at most 18 decimals"))
    }

    /// A count since the epoch of units that are `unit_ns` long, in nanoseconds.
    pub fn epoch_ns(&mut self, unit_ns: i64) -> Result<i64> {
        let count = i64::try_from(self.integer()?).ok();
        count.and_then(|count| count.checked_mul(unit_ns)).ok_or(DecodeError(&"a time"))
    }

    /// An RFC 3339 time, in nanoseconds since the epoch.
    pub fn rfc3339_ns(&mut self) -> Result<i64> {
        let time = DateTimeParser::new().parse_timestamp(self.text()?).ok();
        time.and_then(|time| time.as_nanosecond().try_into().ok()).ok_or(DecodeError(&"a time"))
    }

    /// Whether this is `yes` rather than `no`. It must be one of them.
    pub fn either(self, yes: &str, no: &str) -> Result<bool> {
        match self.word() {
            word if word == yes.as_bytes() => Ok(true),
            word if word == no.as_bytes() => Ok(false),
            _ => Err(DecodeError(&"one of two known words")),
        }
    }

    /// Reads `[[price, size, …], …]` in place of what `levels` held.
    pub fn levels(&mut self, levels: &mut Vec<Level>) -> Result {
        levels.clear();
        // A copy can stay in registers.
        let mut cursor = *self;
        cursor.array(|json| {
            if let Some((level, length)) = json.rest.first_chunk().and_then(compact_level) {
                levels.push(level);
                json.rest = &json.rest[length..];
                return Ok(());
            }
            json.expect(b'[', &"a level")?;
            let price = json.amount()?;
            json.expect(b',', &"a size")?;
            levels.push(Level { price, size: json.amount()? });
            while json.take(b',') {
                json.skip()?;
            }
            json.expect(b']', &"the end of a level")
        })?;
        *self = cursor;
        Ok(())
    }
}

/// How many of these bytes come before the first quote or backslash.
#[inline(always)]
fn plain_bytes(word: &[u8; 8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let matches = |byte: u8| {
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
        differences.wrapping_sub(ONES) & !differences & (ONES << 7)
    };
    (matches(b'"') | matches(b'\\')).trailing_zeros() as usize / 8
}

/// Reads `["price","size"]` with short numbers and no spaces, as nearly all levels are written.
#[inline(always)]
fn compact_level(text: &[u8; 48]) -> Option<(Level, usize)> {
    let (price, length) = Fixed::parse_short(text.strip_prefix(b"[\"")?.first_chunk()?)?;
    let rest = text[2 + length..].strip_prefix(b"\",\"")?;
    let (size, length) = Fixed::parse_short(rest.first_chunk()?)?;
    let rest = rest[length..].strip_prefix(b"\"]")?;
    Some((Level { price, size }, text.len() - rest.len()))
}

/// `digits` as a number, if they are nothing else.
#[inline]
pub(super) fn whole_number(digits: &[u8]) -> Option<u64> {
    let append = |number: u64, byte: &u8| {
        let digit = Some(byte.wrapping_sub(b'0')).filter(|&digit| digit < 10)?;
        number.checked_mul(10)?.checked_add(digit.into())
    };
    digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_fields_past_escapes_spaces_and_nesting() {
        let text = br#" { "note" : "a \"long\" one \\", "deep": [{"id": 1}], "id" : "42" }"#;
        let [mut id, absent] = Json::new(text).fields(["id", "absent"]).unwrap();
        assert_eq!((id.integer(), absent.exists()), (Ok(42), false));
    }

    #[test]
    fn reads_keys_of_any_length_with_escapes_or_spaces() {
        for length in 0..20 {
            for (tail, colon) in [("", ":"), ("", " : "), (r#"\":"#, ":")] {
                let key = "k".repeat(length) + tail;
                let text = format!(r#"{{"{key}"{colon}7,"the rest of the frame":0}}"#);
                let [mut value] = Json::new(text.as_bytes()).fields([&key]).unwrap();
                assert_eq!(value.integer(), Ok(7), "{text}");
            }
        }
    }

    proptest::proptest! {
        #[test]
        fn reads_strings_as_another_parser_writes_them(text in r#"[a-c"]{0,40}[\\\né"]?[a-c"]{0,9}"#) {
            let (written, mut read) = (serde_json::json!([text, "........"]).to_string(), Vec::new());
            let mut json = Json::new(&written.as_bytes()[1..]);
            json.string(&mut read).unwrap();
            assert_eq!((&read[..], json.peek()), (text.as_bytes(), b','));
        }
    }

    #[test]
    fn reads_levels_in_every_spelling() {
        let text = br#"[["1.50","0.000000001"], [ 1e-8 , "123456789.5", "0", 7],["2","3"]]"#;
        let mut levels = Vec::new();
        Json::new(text).levels(&mut levels).unwrap();
        let rows: Vec<_> = levels.iter().map(|at| format!("{} {}", at.price, at.size)).collect();
        assert_eq!(rows, ["1.5 0.000000001", "0.00000001 123456789.5", "2 3"]);
    }

    #[test]
    fn refuses_levels_that_are_cut_short_or_not_amounts() {
        for text in [r#"[["1","2"]"#, r#"[["1"]]"#, r#"[["1","-2"]]"#, r#"[["1","NaN"]]"#, "{}"] {
            assert!(Json::new(text.as_bytes()).levels(&mut Vec::new()).is_err(), "{text}");
        }
    }
}
