//! Tick and lot sizes: the bridge between decimals and the whole counts that a book holds.

use std::fmt;

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use serde::{Deserialize, Deserializer, Serialize};

use super::number::shift;
use super::{DecimalError, Number, write_digits};

/// The spacing of a grid, `mantissa × 10^exponent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    mantissa: u64,
    exponent: i8,
}

impl Step {
    /// The grid of whole numbers.
    pub const ONE: Self = Self { mantissa: 1, exponent: 0 };

    /// The step of this size.
    pub fn new(size: Number) -> Result<Self, DecimalError> {
        let Number { negative: false, digits: digits @ 1..1_000_000_000, exponent } = size else {
            return Err(DecimalError::BadStep);
        };
        let attos = u32::try_from(exponent + 18).ok().and_then(|places| shift(digits, places));
        if attos.is_none_or(|attos| attos > 10_u128.pow(36)) {
            return Err(DecimalError::BadStep);
        }
        Ok(Self { mantissa: digits as u64, exponent: exponent as i8 })
    }

    /// Reads a stored step, if it is one that [`Step::new`] could have made.
    pub fn deserialize_checked<'de, D: Deserializer<'de>>(stored: D) -> Result<Self, D::Error> {
        let Self { mantissa, exponent } = Self::deserialize(stored)?;
        let size = Number { negative: false, digits: mantissa.into(), exponent: exponent.into() };
        Self::new(size).map_err(serde::de::Error::custom)
    }

    /// The step of price × quantity, given the tick and the lot.
    pub fn times(self, other: Self) -> Self {
        Self { mantissa: self.mantissa * other.mantissa, exponent: self.exponent + other.exponent }
    }

    /// How many steps make up the magnitude of `value`. The caller judges the sign.
    pub fn count(self, value: Number) -> Result<u128, DecimalError> {
        if value.digits == 0 {
            return Ok(0);
        }
        // `digits` ends in no zero, so a value with finer places than the step is off the grid.
        let places = u32::try_from(value.exponent - i32::from(self.exponent))
            .map_err(|_| DecimalError::OffGrid(self))?;
        let scaled = shift(value.digits, places).ok_or(DecimalError::OutOfRange)?;
        match u128::from(self.mantissa) {
            1 => Ok(scaled),
            mantissa if scaled.is_multiple_of(mantissa) => Ok(scaled / mantissa),
            _ => Err(DecimalError::OffGrid(self)),
        }
    }

    /// The value of `count` steps.
    pub fn value(self, count: u128) -> BigDecimal {
        BigDecimal::new(BigInt::from(count) * self.mantissa, -i64::from(self.exponent))
    }

    /// Appends `count` steps as a plain decimal, with as many places as the step has.
    #[inline(always)]
    pub fn write(self, count: u128, out: &mut Vec<u8>) {
        match u64::try_from(count) {
            Ok(count) if self == Self::ONE => write_digits(count, 1, out),
            _ => self.write_scaled(count, out),
        }
    }

    /// `count` steps, as [`Step::write`] spells them.
    pub fn text(self, count: u128) -> String {
        let mut out = Vec::new();
        self.write(count, &mut out);
        String::from_utf8(out).expect("digits are ASCII")
    }

    fn write_scaled(self, count: u128, out: &mut Vec<u8>) {
        let places = usize::from(self.exponent.min(0).unsigned_abs());
        let width = places + 1;
        match u64::try_from(count).ok().and_then(|count| count.checked_mul(self.mantissa)) {
            Some(value) => write_digits(value, width, out),
            None => out.extend(format!("{:0width$}", BigInt::from(count) * self.mantissa).bytes()),
        }
        if places > 0 {
            out.insert(out.len() - places, b'.');
        } else if count > 0 {
            out.resize(out.len() + usize::from(self.exponent.unsigned_abs()), b'0');
        }
    }
}

impl std::str::FromStr for Step {
    type Err = DecimalError;

    fn from_str(text: &str) -> Result<Self, DecimalError> {
        Self::new(Number::parse(text.as_bytes())?)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(step: &str, text: &str) -> Result<u128, DecimalError> {
        step.parse::<Step>()?.count(Number::parse(text.as_bytes())?)
    }

    #[test]
    fn counts_and_writes_values_on_the_grid() {
        for (step, text, steps) in [
            ("1", "0", 0),
            ("0.01", "0.00", 0),
            ("0.01", "100.50", 10_050),
            ("0.25", "1.00", 4),
            ("1e-18", "0.000000000000000007", 7),
            ("500", "0", 0),
            ("1e18", "9223372036854775807000000000000000000", i64::MAX as u128),
        ] {
            assert_eq!(count(step, text), Ok(steps));
            assert_eq!(step.parse::<Step>().unwrap().text(steps), text);
        }
    }

    #[test]
    fn writes_products_beyond_128_bits() {
        let step = "2.5".parse::<Step>().unwrap();
        assert_eq!(step.times(step).text(u128::MAX), "2126764793255865396646091296448551321593.75");
    }

    #[test]
    fn refuses_rather_than_rounds() {
        for (step, text) in [("0.01", "1.001"), ("0.25", "0.30"), ("100", "150")] {
            assert_eq!(count(step, text), Err(DecimalError::OffGrid(step.parse().unwrap())));
        }
        assert_eq!(count("0.01", "1e38"), Err(DecimalError::OutOfRange));
    }

    #[test]
    fn refuses_unusable_steps() {
        for step in ["0", "-1", "1e-19", "2e18", "11e17", "1.234567891"] {
            assert_eq!(step.parse::<Step>(), Err(DecimalError::BadStep), "{step}");
        }
    }
}
