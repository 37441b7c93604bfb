//! Why a request was refused.
//!
//! The journal stores the reason and not its wording, so a message can change without upsetting a
//! replay.

use serde::{Deserialize, Serialize};

use crate::decimal::{DecimalError, Number, Step};
use crate::matching::Refusal;

/// The rule that a request broke. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[expect(missing_docs, reason = "each variant has its message")]
pub enum Reason {
    #[error(transparent)]
    Book(#[from] Refusal),
    #[error("{0}")]
    Malformed(Box<str>),
    #[error("no such pair")]
    UnknownPair,
    #[error("the {0} is not a multiple of {1}")]
    OffGrid(Amount, Step),
    #[error("a pair of this name exists already")]
    PairExists,
    #[error("the user's open bids in this pair would add up to more than 2^128 ticks × lots")]
    SumTooLarge,
    #[error("a stop-market buy needs a worst price or a spending cap, to reserve funds by")]
    UnboundedStop,
    #[error("this id was used in the last 24 hours for a command with other contents")]
    IdReused,
    #[error("the command met a fault in the engine, and was set aside")]
    InternalError,
}

impl Reason {
    /// The stable name.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Book(refusal) => refusal.code(),
            Self::Malformed(_) => "malformed",
            Self::UnknownPair => "unknown_pair",
            Self::OffGrid(..) => "off_grid",
            Self::PairExists => "pair_exists",
            Self::SumTooLarge => "sum_too_large",
            Self::UnboundedStop => "unbounded_stop",
            Self::IdReused => "id_reused",
            Self::InternalError => "internal_error",
        }
    }
}

/// Which of a command's decimals is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[expect(missing_docs, reason = "each variant has its name")]
pub enum Amount {
    #[error("price")]
    Price,
    #[error("quantity")]
    Quantity,
    #[error("display quantity")]
    Display,
    #[error("stop price")]
    StopPrice,
    #[error("worst price")]
    WorstPrice,
    #[error("spending cap")]
    SpendCap,
}

impl Amount {
    /// `value` in steps. What is negative or too large counts as 0, which a book refuses by name.
    #[inline]
    pub(super) fn count<T: TryFrom<u128> + Default>(
        self,
        value: Number,
        step: Step,
    ) -> Result<T, Reason> {
        match step.count(value) {
            _ if value.negative => Ok(T::default()),
            Err(DecimalError::OffGrid(_)) => Err(Reason::OffGrid(self, step)),
            count => Ok(count.ok().and_then(|count| count.try_into().ok()).unwrap_or_default()),
        }
    }

    /// [`Amount::count`] of a value that may be absent.
    #[inline]
    pub(super) fn count_some<T: TryFrom<u128> + Default>(
        self,
        value: Option<Number>,
        step: Step,
    ) -> Result<Option<T>, Reason> {
        value.map(|value| self.count(value, step)).transpose()
    }
}
