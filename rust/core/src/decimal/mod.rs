//! Exact decimal numbers. No float touches money.

mod digits;
mod fixed;
mod number;
mod step;

pub use digits::{read_digits, write_digits};
pub use fixed::Fixed;
pub use number::Number;
pub use step::Step;

/// Why a text is not the decimal that was wanted. Each message completes "the value …".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecimalError {
    /// Not digits with an optional sign, point and exponent.
    #[error("is not a decimal number")]
    Malformed,
    /// Too large, or too many significant digits.
    #[error("is out of range")]
    OutOfRange,
    /// Between two multiples of the step. It is refused, never rounded.
    #[error("is not a multiple of {0}")]
    OffGrid(Step),
    /// Not usable as a tick or lot size.
    #[error("must be from 1e-18 to 1e18, with at most 9 significant digits and 18 decimals")]
    BadStep,
}
