//! Market data's number: any venue's price or size, on one scale.

use std::fmt;
use std::ops::{Add, Neg, Sub};

use super::number::shift;
use super::{DecimalError, Number};

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
const TENS: [u64; 19] = {
    let mut tens = [1; 19];
    let mut at = 1;
    while at < tens.len() {
        tens[at] = tens[at - 1] * 10;
        at += 1;
    }
    tens
};

/// A decimal with 18 places. Parsing keeps magnitudes below 10^20.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fixed(i128);

impl Fixed {
    /// The number of decimal places.
    pub const PLACES: u32 = 18;
    /// 0.
    pub const ZERO: Self = Self(0);
    /// 1.
    pub const ONE: Self = Self(10_i128.pow(Self::PLACES));

    /// The value `units × 10^-18`.
    pub const fn from_units(units: i128) -> Self {
        Self(units)
    }

    /// The value as a count of 10^-18.
    pub const fn units(self) -> i128 {
        self.0
    }

    /// Reads whatever [`Number::parse`] does. A 19th place is out of range, never rounded.
    pub fn parse(text: &[u8]) -> Result<Self, DecimalError> {
        let Number { negative, digits, exponent } = Number::parse(text)?;
        let units = u32::try_from(exponent + Self::PLACES as i32)
            .ok()
            .and_then(|places| shift(digits, places))
            .filter(|&units| units < 10_u128.pow(38))
            .ok_or(DecimalError::OutOfRange)? as i128;
        Ok(Self(if negative { -units } else { units }))
    }

    /// Reads the start of `window` as up to 8 digits, then perhaps a point and up to 8 more, and
    /// gives the length read. Nearly all market data has this form, and it takes no loop. The
    /// caller must check that the number ends there.
    #[inline(always)]
    pub fn parse_short(window: &[u8; 24]) -> Option<(Self, usize)> {
        let (whole, length) = leading_digits(window);
        if length == 0 {
            return None;
        }
        let whole = eight_digits(whole << (64 - 8 * length)) * TENS[8];
        let (fraction, length) = match window[length] {
            b'.' => {
                match leading_digits(&window[length + 1..]) {
                    // As a branch of its own, the usual case lets the processor read ahead.
                    (digits, 8) => (eight_digits(digits), length + 9),
                    (digits, places) => {
                        (eight_digits(digits & !(u64::MAX << (8 * places))), length + 1 + places)
                    }
                }
            }
            _ => (0, length),
        };
        Some((Self(i128::from(whole + fraction) * i128::from(TENS[10])), length))
    }

    /// The sum, unless it overflows.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        self.0.checked_add(other.0).map(Self)
    }

    /// The magnitude as a whole count of `10^-places`, without any finer places.
    pub fn count(self, places: u32) -> u128 {
        // Taking out the twos first leaves a division that usually fits in 64 bits.
        let dropped = Self::PLACES.saturating_sub(places);
        (self.0.unsigned_abs() >> dropped) / u128::from(TENS[dropped as usize] >> dropped)
    }

    /// The fewest decimal places that write the value exactly.
    pub fn places(self) -> u32 {
        let zeros = TENS.iter().rposition(|&ten| self.0 % i128::from(ten) == 0);
        Self::PLACES - zeros.unwrap_or(0) as u32
    }

    /// The nearest double, rounded once.
    pub fn to_f64(self) -> f64 {
        // Both operands are exact as doubles, so the division is the only rounding.
        let guess = ((self.0 >> 10) as i64 as f64 * (1024.0 / 1e10) + 0.5) as i64;
        if guess < 1 << 53 && i128::from(guess) * i128::from(TENS[10]) == self.0 {
            return guess as f64 / 1e8;
        }
        self.to_string().parse().expect("a decimal is a valid double")
    }

    /// Appends the value as a plain decimal with no trailing zeros.
    pub fn write(self, out: &mut Vec<u8>) {
        if self.0 < 0 {
            out.push(b'-');
        }
        let whole = self.count(0);
        let fraction = (self.0.unsigned_abs() - whole * u128::from(TENS[18])) as u64;
        let mut buffer = itoa::Buffer::new();
        out.extend_from_slice(buffer.format(whole).as_bytes());
        if fraction != 0 {
            // The leading 1 keeps the fraction's leading zeros, and then makes way for the point.
            let point = out.len();
            let digits = buffer.format(TENS[18] + fraction).trim_end_matches('0');
            out.extend_from_slice(digits.as_bytes());
            out[point] = b'.';
        }
    }
}

/// The first 8 bytes of `text` as digit values, and how many of them are digits.
#[inline(always)]
fn leading_digits(text: &[u8]) -> (u64, usize) {
    let values = u64::from_le_bytes(*text.first_chunk().expect("the window is long")) ^ ZEROS;
    let others = (values.wrapping_add(0x7676_7676_7676_7676) | values) & 0x8080_8080_8080_8080;
    (values, others.trailing_zeros() as usize / 8)
}

/// The number made of 8 digit values, the first of them in the lowest byte.
#[inline(always)]
fn eight_digits(values: u64) -> u64 {
    let pairs = (values.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

impl Add for Fixed {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.strict_add(other.0))
    }
}

impl Sub for Fixed {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.strict_sub(other.0))
    }
}

impl Neg for Fixed {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl std::str::FromStr for Fixed {
    type Err = DecimalError;

    fn from_str(text: &str) -> Result<Self, DecimalError> {
        Self::parse(text.as_bytes())
    }
}

impl fmt::Display for Fixed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = Vec::new();
        self.write(&mut out);
        formatter.write_str(str::from_utf8(&out).expect("digits are ASCII"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn holds_every_magnitude_that_venues_send() {
        for (text, written) in [
            ("0.00000000", "0"),
            ("1e-8", "0.00000001"),
            ("9999999999.00", "9999999999"),
            ("0.00000000123", "0.00000000123"),
            ("5950000000000", "5950000000000"),
            ("-0.000000000000000001", "-0.000000000000000001"),
        ] {
            assert_eq!(text.parse::<Fixed>().unwrap().to_string(), written);
        }
    }

    #[test]
    fn refuses_rather_than_rounds() {
        for text in ["1e-19", "1e20", "-1e20"] {
            assert_eq!(text.parse::<Fixed>(), Err(DecimalError::OutOfRange), "{text}");
        }
    }

    proptest! {
        #[test]
        fn the_short_path_agrees_with_the_general_one(text in "[0-9]{0,10}\\.?[0-9]{0,10}[ -~]{24}") {
            let text = text.as_bytes();
            if let Some((value, length)) = Fixed::parse_short(text.first_chunk().unwrap()) {
                prop_assert_eq!(Ok(value), Fixed::parse(&text[..length]));
            }
        }

        #[test]
        fn doubles_are_rounded_once(text in "-?[0-9]{1,12}\\.[0-9]{1,12}") {
            prop_assert_eq!(text.parse::<Fixed>().unwrap().to_f64(), text.parse::<f64>().unwrap());
        }
    }
}
