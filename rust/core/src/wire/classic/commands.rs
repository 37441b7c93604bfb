//! From classic input to requests.

use crate::decimal::Step;
use crate::exchange::{Command, NewPair, PairChange, PairRef, Place, Reason, Request, Source};
use crate::matching::{Side, TimeInForce};
use crate::wire::fields::{self, Unknown, check_name, unreadable};

/// The request in a message on `incoming_orders`. A bad one becomes a request to refuse it.
#[inline]
pub fn message(text: &[u8]) -> Request {
    parse(text).unwrap_or_else(|reason| unreadable(text, reason, Source::Channel))
}

/// The request of `/add_pair`: whole numbers, no limits, and self-trades allowed.
pub fn add_pair(base: &str, quote: &str) -> Result<Request, Reason> {
    let tickers =
        [check_name("price_ticker", base)?.into(), check_name("ref_ticker", quote)?.into()];
    let new = NewPair { tickers, tick: Step::ONE, lot: Step::ONE, settings: PairChange::default() };
    Ok(Request::anonymous(Command::AddPair(Box::new(new)), Source::Call))
}

#[inline(always)]
fn parse(text: &[u8]) -> Result<Request, Reason> {
    const NAMES: [&str; 8] = [
        "order_type",
        "uuid",
        "user_id",
        "order_execution_type",
        "fill_or_kill",
        "price",
        "amount",
        "pair",
    ];
    let [kind, uuid, user, execution, fill_or_kill, price, amount, pair] =
        &fields::read(text, NAMES, Unknown::Ignore)?;
    let side = match kind.word(&["BID", "ASK", "DELETE"])? {
        "BID" => Side::Buy,
        "ASK" => Side::Sell,
        _ => return Ok(Request::anonymous(Command::Cancel(uuid.id()?), Source::Channel)),
    };
    let is_limit = execution.word(&["LIMIT", "MARKET"])? == "LIMIT";
    let place = Place {
        pair: PairRef::Id(pair.id()?),
        side,
        price: is_limit.then(|| price.number()).transpose()?,
        quantity: amount.number()?,
        time_in_force: if fill_or_kill.flag()? { TimeInForce::Fok } else { TimeInForce::Gtc },
        self_trade: None,
        terms: None,
    };
    let user = Some(user.owned_name()?);
    Ok(Request { command: Command::Place(place), user, tag: None, source: Source::Channel })
}
