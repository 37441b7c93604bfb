//! What the text of one cell means.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use sha2::{Digest, Sha256};

use crate::decimal::{DecimalError, Number, Step};
use crate::matching::{SelfTrade, Side, TimeInForce, coded_enum};

coded_enum! {
    /// A column of an order table. Those after `Time` are the order options.
    #[expect(missing_docs, reason = "each is named as in `Order` and `Options`")]
    Field {
        Action = "action",
        OrderId = "order_id",
        Side = "side",
        Price = "price",
        Quantity = "quantity",
        TimeInForce = "time_in_force",
        Time = "time",
        Owner = "owner",
        SelfTrade = "self_trade",
        PostOnly = "post_only",
        ExpiresAt = "expires_at",
        Display = "display",
        StopPrice = "stop_price",
        WorstPrice = "worst_price",
        SpendCap = "spend_cap",
    }
}

coded_enum! {
    /// What a row does.
    Action {
        Limit = "limit",
        Market = "market",
        Cancel = "cancel",
        Amend = "amend",
    }
}

/// The time in force `gtd`, which is `gtc` in a row that must have an expiry.
pub(super) const GTD: u64 = TimeInForce::ALL.len() as u64;

/// The steps in which a table's prices and quantities are written.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The step of prices.
    pub tick: Step,
    /// The step of quantities.
    pub lot: Step,
    /// Whether the source may be one that writes a thousand as `1.000`.
    pub is_continental: bool,
}

/// Why a cell cannot be read. Each message completes "the value …".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum CellError {
    #[error("is not {0}")]
    Not(&'static str),
    #[error("is negative")]
    Negative,
    #[error("is not a multiple of the {0} size, {1}; set the {0} size that the orders use")]
    OffGrid(&'static str, Step),
    #[error("may have a thousands separator or a decimal mark; write it so that it cannot be both")]
    Ambiguous,
    #[error("has an exponent, so a spreadsheet may have rounded it; save the column as text")]
    Exponent,
    #[error(transparent)]
    Decimal(#[from] DecimalError),
}

impl Field {
    pub(super) const fn bit(self) -> u16 {
        1 << self as u16
    }

    /// Whether its cells come from a short list of words.
    pub(super) fn is_word(self) -> bool {
        use Field::*;
        matches!(self, Action | Side | TimeInForce | SelfTrade | PostOnly)
    }

    /// The step that its cells count, with its name, if they are amounts.
    fn step(self, grid: Grid) -> Option<(&'static str, Step)> {
        match self {
            Self::Price | Self::StopPrice | Self::WorstPrice => Some(("tick", grid.tick)),
            Self::Quantity | Self::Display => Some(("lot", grid.lot)),
            Self::SpendCap => Some(("tick x lot", grid.tick.times(grid.lot))),
            _ => None,
        }
    }

    /// Whether a whole number in one of its cells stands for itself.
    pub(super) fn is_whole(self, grid: Grid) -> bool {
        !self.is_word() && self.step(grid).is_none_or(|(_, step)| step == Step::ONE)
    }

    /// A cell as a number, which for a word is its discriminant. `None` if it is blank.
    pub(super) fn parse(self, text: &[u8], grid: Grid) -> Result<Option<u64>, CellError> {
        let text = text.trim_ascii();
        if text.is_empty() {
            return Ok(None);
        }
        let word = |found: Option<u64>, known| found.ok_or(CellError::Not(known));
        let value = match self {
            Self::Action => {
                word(Action::from_code(text).map(|it| it as _), "limit, market, cancel or amend")
            }
            Self::Side => word(Side::from_code(text).map(|it| it as _), "buy or sell"),
            Self::TimeInForce if text.eq_ignore_ascii_case(b"gtd") => Ok(GTD),
            Self::TimeInForce => {
                word(TimeInForce::from_code(text).map(|it| it as _), "gtc, ioc, fok or gtd")
            }
            Self::SelfTrade => word(
                SelfTrade::from_code(text).map(|it| it as _),
                "allow, cancel_taker, cancel_maker or cancel_both",
            ),
            Self::PostOnly => word(flag(text), "true or false"),
            Self::OrderId => order_id(text),
            Self::Owner => Ok(owner(text)),
            Self::Time | Self::ExpiresAt => word(time(text), "a whole number or an ISO 8601 time"),
            _ => {
                let (name, step) = self.step(grid).expect("the other fields are amounts");
                let read = |text: &[u8]| count(&with_decimal_point(text, step, grid)?, step);
                let again =
                    |error| without_group_spaces(text).map_or(Err(error), |it| read(it.as_bytes()));
                read(text).or_else(again).map_err(|error| match error {
                    CellError::Decimal(DecimalError::OffGrid(step)) => {
                        CellError::OffGrid(name, step)
                    }
                    other => other,
                })
            }
        };
        value.map(Some)
    }
}

/// An amount whose thousands are set apart by spaces, without them.
#[cold]
fn without_group_spaces(text: &[u8]) -> Option<String> {
    const SPACES: [char; 3] = [' ', '\u{a0}', '\u{202f}'];
    let text = str::from_utf8(text).ok()?;
    let (whole, fraction) = text.split_at(text.find(['.', ',']).unwrap_or(text.len()));
    let mut lengths = whole.split(SPACES).map(str::len);
    let is_grouped = (1..=3).contains(&lengths.next()?) && lengths.all(|it| it == 3);
    is_grouped.then(|| whole.replace(SPACES, "") + fraction)
}

fn flag(text: &[u8]) -> Option<u64> {
    let is_one_of =
        |words: [&str; 3]| words.iter().any(|it| text.eq_ignore_ascii_case(it.as_ref()));
    let value = is_one_of(["true", "yes", "1"]);
    (value || is_one_of(["false", "no", "0"])).then_some(value.into())
}

fn count(text: &[u8], step: Step) -> Result<u64, CellError> {
    let number = Number::parse(text)?;
    if number.negative {
        return Err(CellError::Negative);
    }
    Ok(step.count(number)?.try_into().map_err(|_| DecimalError::OutOfRange)?)
}

fn order_id(text: &[u8]) -> Result<u64, CellError> {
    let id = count(text, Step::ONE).or(Err(CellError::Not("a whole number from 0 to 2^64 - 1")))?;
    if text.contains(&b'e') || text.contains(&b'E') { Err(CellError::Exponent) } else { Ok(id) }
}

/// An amount with no thousands separators, and with a point for any decimal comma.
fn with_decimal_point(text: &[u8], step: Step, grid: Grid) -> Result<Cow<'_, [u8]>, CellError> {
    let is_mark = |byte: &u8| b".,".contains(byte);
    let is_plain =
        if grid.is_continental { !text.iter().any(is_mark) } else { !text.contains(&b',') };
    if is_plain {
        return Ok(text.into());
    }
    let marks: Vec<u8> = text.iter().copied().filter(is_mark).collect();
    let parts: Vec<&[u8]> = text.split(is_mark).collect();
    let are_groups = |parts: &[&[u8]]| {
        matches!(parts[0], [b'1'..=b'9', more @ ..] if more.len() < 3)
            && parts[1..].iter().all(|group| group.len() == 3)
    };
    let has_three_places = step.text(1).split_once('.').is_some_and(|(_, it)| it.len() >= 3);
    let whole_parts = match marks[..] {
        [_] if are_groups(&parts) && !(grid.is_continental && has_three_places) => {
            return Err(CellError::Ambiguous);
        }
        [] | [_] => 1,
        [first, .., last] => parts.len() - usize::from(first != last),
    };
    let (whole, fraction) = parts.split_at(whole_parts);
    let is_grouped = are_groups(whole) && marks[..whole_parts - 1].iter().all(|&it| it == marks[0]);
    if whole_parts > 1 && !is_grouped {
        return Err(DecimalError::Malformed.into());
    }
    Ok([whole.concat(), fraction.concat()].join(&b'.').into())
}

/// A number stands for itself, and a name for its hash, which is the same in every table.
fn owner(text: &[u8]) -> u64 {
    let is_canonical = matches!(text, [b'0'] | [b'1'..=b'9', ..]);
    let number = str::from_utf8(text).ok().filter(|_| is_canonical).and_then(|it| it.parse().ok());
    number.unwrap_or_else(|| {
        u64::from_le_bytes(*Sha256::digest(text).first_chunk().expect("a digest has 32 bytes"))
    })
}

/// A whole number stands for itself, and a date and time for its nanoseconds since 1970.
fn time(text: &[u8]) -> Option<u64> {
    if let Ok(number) = order_id(text) {
        return Some(number);
    }
    let text = str::from_utf8(text).ok()?;
    let as_utc = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    text.parse::<Timestamp>().ok().or_else(as_utc)?.as_nanosecond().try_into().ok()
}
