//! Reading a decimal as it was written.

use serde::{Deserialize, Serialize};

use super::{DecimalError, read_digits};

/// No amount needs more, and the bound keeps exponent arithmetic far from overflow.
const EXPONENT_MAX: i32 = 1000;

/// `digits × 10^exponent`, with no trailing zero in `digits`, so equal values compare equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
// The alignment of `u128` would pad every command by a quarter.
#[repr(Rust, packed(8))]
pub struct Number {
    /// Whether the value is below zero.
    pub negative: bool,
    /// The significant digits.
    pub digits: u128,
    /// The power of ten.
    pub exponent: i32,
}

impl Number {
    /// Reads forms such as `12`, `-0.50`, `.5` and `3.426e-5`, of up to 38 significant digits.
    #[inline]
    pub fn parse(text: &[u8]) -> Result<Self, DecimalError> {
        let Some(mut digits @ 1..) = read_digits(text) else { return Self::parse_any(text) };
        let mut exponent = 0;
        while digits.is_multiple_of(10) {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        Ok(Self { negative: false, digits: digits.into(), exponent })
    }

    fn parse_any(text: &[u8]) -> Result<Self, DecimalError> {
        let (negative, text) = match text {
            [b'-', rest @ ..] => (true, rest),
            [b'+', rest @ ..] => (false, rest),
            _ => (false, text),
        };
        let (mut digits, mut exponent) = (0_u128, 0_i32);
        // Zeros wait here until a later digit shows that they are significant.
        let mut zeros = 0_u32;
        let (mut seen_digit, mut seen_point) = (false, false);
        if text.len() > EXPONENT_MAX as usize {
            return Err(DecimalError::OutOfRange);
        }
        for (at, &byte) in text.iter().enumerate() {
            match byte {
                b'0' => zeros += u32::from(digits != 0),
                b'1'..=b'9' => {
                    digits = shift(digits, std::mem::take(&mut zeros) + 1)
                        .and_then(|shifted| shifted.checked_add(u128::from(byte - b'0')))
                        .ok_or(DecimalError::OutOfRange)?;
                }
                b'.' if !seen_point => {
                    seen_point = true;
                    continue;
                }
                b'e' | b'E' => {
                    exponent += parse_exponent(&text[at + 1..])?;
                    break;
                }
                _ => return Err(DecimalError::Malformed),
            }
            seen_digit = true;
            exponent -= i32::from(seen_point);
        }
        match (seen_digit, digits) {
            (false, _) => Err(DecimalError::Malformed),
            (true, 0) => Ok(Self::default()),
            (true, _) => Ok(Self { negative, digits, exponent: exponent + zeros as i32 }),
        }
    }
}

fn parse_exponent(text: &[u8]) -> Result<i32, DecimalError> {
    let exponent = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
    match exponent.ok_or(DecimalError::Malformed)? {
        exponent if (-EXPONENT_MAX..=EXPONENT_MAX).contains(&exponent) => Ok(exponent),
        _ => Err(DecimalError::OutOfRange),
    }
}

/// `value × 10^places`, unless that overflows.
pub(super) fn shift(value: u128, places: u32) -> Option<u128> {
    const POWERS: [u128; 39] = {
        let mut powers = [1; 39];
        let mut at = 1;
        while at < powers.len() {
            powers[at] = powers[at - 1] * 10;
            at += 1;
        }
        powers
    };
    value.checked_mul(*POWERS.get(places as usize)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_spelling_exactly() {
        for (text, negative, digits, exponent) in [
            ("12", false, 12, 0),
            ("1200", false, 12, 2),
            ("-0.50", true, 5, -1),
            ("+.5", false, 5, -1),
            ("5.", false, 5, 0),
            ("3.426e-5", false, 3426, -8),
            ("001.0010E+2", false, 1001, -1),
            ("-0.000", false, 0, 0),
            ("1000000000000000000000000000000000000000000000", false, 1, 45),
        ] {
            assert_eq!(Number::parse(text.as_bytes()), Ok(Number { negative, digits, exponent }));
        }
    }

    #[test]
    fn refuses_what_is_not_a_number() {
        for text in ["", "-", ".", "e5", "1e", "1.2.3", "1,5", " 1", "NaN", "1e1.5"] {
            assert_eq!(Number::parse(text.as_bytes()), Err(DecimalError::Malformed), "{text}");
        }
        for text in ["1e1001", "1e-2147483648", &"9".repeat(40)] {
            assert_eq!(Number::parse(text.as_bytes()), Err(DecimalError::OutOfRange), "{text}");
        }
    }
}
