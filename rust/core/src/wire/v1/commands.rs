//! From JSON commands to requests. An unknown field is refused: it could be a misspelt limit.

use jiter::Jiter;

use crate::decimal::Step;
use crate::exchange::{
    Amend, Command, NewPair, PairChange, PairRef, Place, PlaceTerms, Reason, Request, Source,
    asset_name,
};
use crate::matching::{SelfTrade, Side, State, TimeInForce};
use crate::wire::ID_SIZE_MAX;
use crate::wire::fields::{Field, Unknown, malformed, read, unreadable};

const ACTIONS: &[&str] = &["place", "cancel", "amend", "cancel_all", "add_pair", "update_pair"];
const TRADING_ACTIONS: &[&str] = ACTIONS.split_at(4).0;

/// One command. With an `action`, its field of that name may be left out.
pub fn command(text: &[u8], action: Option<&str>) -> Result<Request, Reason> {
    match action {
        Some(action) => parse_as(text, action),
        None => parse(text, ACTIONS),
    }
}

/// An array of trading commands, if all of them can be read.
pub fn batch(text: &[u8], length_max: usize) -> Result<Vec<Request>, Reason> {
    let not_json = |error| malformed(format_args!("not a JSON array: {error}"));
    let (mut parser, mut requests) = (Jiter::new(text), Vec::new());
    let mut next = parser.next_array().map_err(not_json)?;
    while let Some(peek) = next {
        if requests.len() == length_max {
            return Err(malformed(format_args!("a batch has at most {length_max} commands")));
        }
        let start = parser.current_index();
        parser.known_skip(peek).map_err(not_json)?;
        let request = parse(parser.slice_to_current(start), TRADING_ACTIONS);
        let position = requests.len();
        requests.push(request.map_err(|why| malformed(format_args!("command {position}: {why}")))?);
        next = parser.array_step().map_err(not_json)?;
    }
    parser.finish().map_err(not_json)?;
    Ok(requests)
}

/// The trading command in an entry of the command stream. A bad one becomes a request to refuse it.
pub fn stream_entry(text: &[u8]) -> Request {
    match parse(text, TRADING_ACTIONS) {
        Ok(request) => Request { source: Source::Stream, ..request },
        Err(reason) => unreadable(text, reason, Source::Stream),
    }
}

fn parse(text: &[u8], actions: &[&'static str]) -> Result<Request, Reason> {
    let [action] = read(text, ["action"], Unknown::Ignore)?;
    parse_as(text, action.word(actions)?)
}

fn parse_as(text: &[u8], action: &str) -> Result<Request, Reason> {
    match action {
        "place" => place(text),
        "cancel" => cancel(text),
        "amend" => amend(text),
        "cancel_all" => cancel_all(text),
        "add_pair" => add_pair(text),
        "update_pair" => update_pair(text),
        _ => Err(malformed(format_args!("unknown action `{action}`"))),
    }
}

/// Binds a variable to each field of its name, and refuses any other field or action.
macro_rules! fields {
    ($text:ident as $action:literal: $($name:ident $(= $key:literal)?),*) => {
        let names = ["action", $([$($key,)? stringify!($name)][0]),*];
        let [action, $($name),*] = &read($text, names, Unknown::Refuse)?;
        action.optional(|it| it.word(&[$action]))?;
    };
}

fn place(text: &[u8]) -> Result<Request, Reason> {
    fields!(text as "place": user_id, client_order_id, pair, side, kind = "type", price, quantity,
        time_in_force, self_trade, post_only, expires_at, display_quantity, stop_price,
        worst_price, spend_cap);
    let is_limit = kind.optional(|it| it.word(&["limit", "market"]))? != Some("market");
    if !is_limit {
        price.optional(|it| Err::<(), _>(it.error("is for limit orders; use `worst_price`")))?;
    }
    let terms = PlaceTerms {
        post_only: post_only.optional(Field::flag)?.unwrap_or(false),
        expires_at_ns: expires_at.optional(time_ns)?,
        display: display_quantity.optional(Field::decimal)?,
        stop_price: stop_price.optional(Field::decimal)?,
        worst_price: worst_price.optional(Field::decimal)?,
        spend_cap: spend_cap.optional(Field::decimal)?,
    };
    let place = Place {
        pair: pair_name(pair)?,
        side: read_side(side)?,
        price: is_limit.then(|| price.decimal()).transpose()?,
        quantity: quantity.decimal()?,
        time_in_force: time_in_force
            .optional(|it| it.choice(TimeInForce::ALL, TimeInForce::code))?
            .unwrap_or_default(),
        self_trade: self_trade.optional(read_self_trade)?,
        terms: (terms != PlaceTerms::default()).then(|| Box::new(terms)),
    };
    user_id.name()?;
    request(Command::Place(place), user_id, client_order_id)
}

fn cancel(text: &[u8]) -> Result<Request, Reason> {
    fields!(text as "cancel": order_id, user_id, request_id);
    request(Command::Cancel(order_id.id()?), user_id, request_id)
}

fn amend(text: &[u8]) -> Result<Request, Reason> {
    fields!(text as "amend": order_id, user_id, request_id, price, quantity);
    let (price, quantity) = (price.optional(Field::decimal)?, quantity.optional(Field::decimal)?);
    if price.is_none() && quantity.is_none() {
        return Err(malformed("an amend needs a `price`, a `quantity` or both"));
    }
    let amend = Amend { order: order_id.id()?, price, quantity };
    request(Command::Amend(Box::new(amend)), user_id, request_id)
}

fn cancel_all(text: &[u8]) -> Result<Request, Reason> {
    fields!(text as "cancel_all": user_id, request_id, pair, side, all_users);
    // A user id that a sender's bug left out must not empty the market.
    let of_all_users = all_users.optional(Field::flag)?.unwrap_or(false);
    if user_id.optional(Field::name)?.is_some() == of_all_users {
        return Err(malformed("a cancel-all needs either a `user_id` or `all_users`: true"));
    }
    let (pair, side) = (pair.optional(pair_name)?, side.optional(read_side)?);
    request(Command::CancelAll { pair, side }, user_id, request_id)
}

fn add_pair(text: &[u8]) -> Result<Request, Reason> {
    fields!(text as "add_pair": base, quote, tick_size, lot_size, min_quantity, max_quantity,
        price_band_bps, self_trade, state);
    let step = |field: &Field| Step::new(field.decimal()?).map_err(|error| field.error(error));
    let mut settings = settings([min_quantity, max_quantity, price_band_bps, self_trade, state])?;
    settings.self_trade.get_or_insert(SelfTrade::CancelTaker);
    let new = NewPair {
        tickers: [base.name()?.into(), quote.name()?.into()],
        tick: tick_size.optional(step)?.unwrap_or(Step::ONE),
        lot: lot_size.optional(step)?.unwrap_or(Step::ONE),
        settings,
    };
    if asset_name(&new.tickers[0]) == asset_name(&new.tickers[1]) {
        return Err(quote.error("must differ from `base`"));
    }
    Ok(Request::anonymous(Command::AddPair(Box::new(new)), Source::Call))
}

fn update_pair(text: &[u8]) -> Result<Request, Reason> {
    fields!(text as "update_pair": pair, min_quantity, max_quantity, price_band_bps, self_trade,
        state);
    let change = settings([min_quantity, max_quantity, price_band_bps, self_trade, state])?;
    Ok(Request::anonymous(Command::ChangePair(Box::new((pair_name(pair)?, change))), Source::Call))
}

fn settings([min, max, band, self_trade, state]: [&Field; 5]) -> Result<PairChange, Reason> {
    let basis_points = |field: &Field| {
        let number = field.number()?;
        let count = Step::ONE.count(number).ok().filter(|_| !number.negative);
        count.and_then(|it| it.try_into().ok()).ok_or_else(|| field.error("must be a whole number"))
    };
    Ok(PairChange {
        min_quantity: min.optional(Field::decimal)?,
        max_quantity: max.optional(Field::decimal)?,
        price_band_bps: band.is_present().then(|| band.optional(basis_points)).transpose()?,
        self_trade: self_trade.optional(read_self_trade)?,
        state: state.optional(|it| it.choice(State::ALL, State::code))?,
    })
}

fn request(command: Command, user: &Field, tag: &Field) -> Result<Request, Reason> {
    let (user, tag) = (user.optional(Field::owned_name)?, tag.optional(Field::owned_name)?);
    Ok(Request { command, user, tag, source: Source::Call })
}

fn pair_name(field: &Field) -> Result<PairRef, Reason> {
    // Two tickers, which upper case can lengthen threefold.
    let fits = |name: &&str| name.len() <= 6 * ID_SIZE_MAX + 1;
    let name = field.parse("a pair's name", |text| str::from_utf8(text).ok().filter(fits))?;
    Ok(PairRef::Name(asset_name(name)))
}

fn read_side(field: &Field) -> Result<Side, Reason> {
    field.choice(Side::ALL, Side::code)
}

fn read_self_trade(field: &Field) -> Result<SelfTrade, Reason> {
    field.choice(SelfTrade::ALL, SelfTrade::code)
}

/// A time before 1970 is as past as 1970, and one that 64 bits cannot hold never comes.
fn time_ns(field: &Field) -> Result<u64, Reason> {
    let time: jiff::Timestamp = field.parse("a time such as 2030-01-31T17:00:00Z", |text| {
        str::from_utf8(text).ok()?.parse().ok()
    })?;
    Ok(time.as_nanosecond().clamp(0, u64::MAX.into()) as u64)
}
