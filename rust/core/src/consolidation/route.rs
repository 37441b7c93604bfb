//! The cheapest way to take an amount from several books, after each one's fee.

use ethnum::U256;

use crate::decimal::Fixed;
use crate::venues::{Level, Side, State, VenueBook};

/// How much to take. It is positive.
#[derive(Clone, Copy, Debug)]
pub enum Amount {
    /// Of the base asset.
    Quantity(Fixed),
    /// Of the quote asset, after fees: the most that a buyer pays, or the least that a seller gets.
    Total(Fixed),
}

/// One book's share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Leg {
    /// In units of 10^-18.
    pub quantity: U256,
    /// Price times size, before the fee, in units of 10^-36.
    pub notional: U256,
    /// The book's best price, if it is live and has one.
    pub best_price: Option<Fixed>,
    /// The last price taken.
    pub worst_price: Option<Fixed>,
    /// Whether the book may have levels, unknown to us, that would have been taken.
    pub too_shallow: bool,
}

/// Takes levels from `side` of the live books, best first after fees, and says whether they were
/// enough. Each book comes with its fee, a fraction from 0 up to but not including 1.
///
/// Prices and amounts are below 10^20, so no sum here reaches 10^77, the limit of a `U256`.
pub fn route(books: &[(&VenueBook, Fixed)], side: Side, amount: Amount) -> (Vec<Leg>, bool) {
    let wide = |value: Fixed| U256::new(value.units().unsigned_abs());
    let after_fee = |price: Fixed, fee: Fixed| {
        wide(price) * wide(if side == Side::Ask { Fixed::ONE + fee } else { Fixed::ONE - fee })
    };
    let rank = |price: U256| if side == Side::Ask { price } else { !price };

    let mut ladders: Vec<_> = books.iter().map(|(book, _)| book.side(side).iter()).collect();
    let mut advance = |at: usize| -> Option<(U256, Level)> {
        let (book, fee) = books[at];
        let level = ladders[at].next().filter(|_| book.state() == State::Live)?;
        Some((after_fee(level.price, fee), level))
    };
    let mut heads: Vec<_> = (0..books.len()).map(&mut advance).collect();
    let mut legs: Vec<_> = heads
        .iter()
        .map(|head| Leg { best_price: head.map(|(_, level)| level.price), ..Leg::default() })
        .collect();

    let mut left = match amount {
        Amount::Quantity(quantity) => wide(quantity),
        Amount::Total(total) => wide(total) * wide(Fixed::ONE) * wide(Fixed::ONE),
    };
    let mut reach = U256::MAX;
    while left != 0
        && let Some((at, (price, level))) = (heads.iter().enumerate())
            .filter_map(|(at, head)| Some((at, (*head)?)))
            .min_by_key(|&(_, (price, level))| (rank(price), -level.size))
    {
        let cost_per_unit = if let Amount::Total(_) = amount { price } else { U256::ONE };
        if cost_per_unit == 0 && side == Side::Bid {
            break; // Selling for nothing brings a total no nearer.
        }
        let taken = take(&mut left, wide(level.size), cost_per_unit, side);
        if taken != 0 {
            legs[at].quantity += taken;
            legs[at].notional += taken * wide(level.price);
            legs[at].worst_price = Some(level.price);
        }
        if left == 0 {
            reach = rank(price);
        }
        heads[at] = advance(at);
    }
    for (leg, &(book, fee)) in legs.iter_mut().zip(books) {
        let horizon = book.horizon(side).filter(|_| book.state() == State::Live);
        leg.too_shallow = horizon.is_some_and(|horizon| rank(after_fee(horizon, fee)) < reach);
    }
    (legs, left == 0)
}

/// How much of `size` is needed for what is `left`. A part is rounded so that a buyer does not
/// overspend and a seller does not fall short.
fn take(left: &mut U256, size: U256, cost_per_unit: U256, side: Side) -> U256 {
    match size.checked_mul(cost_per_unit).and_then(|cost| left.checked_sub(cost)) {
        Some(rest) => {
            *left = rest;
            size
        }
        None => {
            let (part, remainder) = std::mem::take(left).div_rem(cost_per_unit);
            part + u128::from(side == Side::Bid && remainder != 0)
        }
    }
}
