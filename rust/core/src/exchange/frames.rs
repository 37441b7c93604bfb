//! How requests and events lie in a record's body.
//!
//! A frame is a little-endian `u32`, twice its size plus 1 for a request, and then postcard's
//! encoding. Every event is written once and read at least twice, so events and their orders are
//! spelled out here field by field, which spares them serde's layers of calls.

use serde::Deserialize;

use super::event::Kind;
use super::{Event, EventView, Order, OrderView, Request, Stage, Trade};
use crate::matching::{CloseReason, SelfTrade, Side, TimeInForce};
use crate::stored::{put, take};

const PREFIX_SIZE: usize = size_of::<u32>();

/// Whether each frame holds a request, and its contents.
pub(super) struct Frames<'a>(pub &'a [u8]);

impl<'a> Iterator for Frames<'a> {
    type Item = (bool, &'a [u8]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (prefix, rest) = self.0.split_first_chunk()?;
        let prefix = u32::from_le_bytes(*prefix);
        let contents;
        (contents, self.0) = rest.split_at_checked(prefix as usize / 2)?;
        Some((prefix % 2 == 1, contents))
    }
}

pub(super) fn put_request(request: &Request, out: &mut Vec<u8>) {
    put_frame(true, out, |out| put(request, out));
}

#[inline(always)]
pub(super) fn put_event(event: &Event<&Order>, out: &mut Vec<u8>) {
    put_frame(false, out, |out| {
        out.push(event.kind() as u8);
        match event {
            Event::Accepted(order) | Event::Triggered(order) => put_order(order, out),
            Event::Rested { order, again } => {
                put_order(order, out);
                out.push((*again).into());
            }
            Event::Amended { order, before, kept_place } => {
                put_order(order, out);
                put_order(before, out);
                out.push((*kept_place).into());
            }
            Event::Trade(trade) => {
                put_order(trade.buyer, out);
                put_order(trade.seller, out);
                put_varint(trade.price, out);
                put_varint(trade.quantity, out);
                out.extend_from_slice(&[trade.taker_side as u8, trade.auction.into()]);
            }
            Event::Closed(order, reason) => {
                put_order(order, out);
                out.push(*reason as u8);
            }
            Event::Rejected(reason) => put(reason, out),
            Event::Repeated(number) | Event::CancelledAll(number) => put_varint(*number, out),
            Event::PairAdded(status) | Event::PairChanged(status) => put(status, out),
        }
    });
}

#[inline(always)]
fn put_frame(is_request: bool, out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0; PREFIX_SIZE]);
    fill(out);
    let prefix = 2 * (out.len() - start - PREFIX_SIZE) as u32 + u32::from(is_request);
    out[start..][..PREFIX_SIZE].copy_from_slice(&prefix.to_le_bytes());
}

pub(super) fn put_order(order: &Order, out: &mut Vec<u8>) {
    put_varint(order.number, out);
    put_varint(order.pair.into(), out);
    put_text(&order.user, out);
    put_option(order.client_id.as_deref(), out, put_text);
    out.extend_from_slice(&order.time_ns.to_le_bytes());
    let Order { side, time_in_force, self_trade, stage, .. } = *order;
    out.extend_from_slice(&[side as u8, time_in_force as u8, self_trade as u8, stage as u8]);
    put_option(order.price, out, put_varint);
    put_varint(order.quantity, out);
    put_varint(order.filled, out);
    match order.cost.try_into() {
        Ok(cost) => put_varint(cost, out),
        Err(_) => put(&order.cost, out),
    }
    put_option(order.terms.as_deref(), out, put);
}

#[inline(always)]
fn put_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline(always)]
fn put_text(text: &str, out: &mut Vec<u8>) {
    put_varint(text.len() as u64, out);
    out.extend_from_slice(text.as_bytes());
}

#[inline(always)]
fn put_option<T>(value: Option<T>, out: &mut Vec<u8>, put: impl FnOnce(T, &mut Vec<u8>)) {
    out.push(value.is_some().into());
    if let Some(value) = value {
        put(value, out);
    }
}

/// The bytes that are still to be read. A method gives `None` if they make no sense.
pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn kind(&mut self) -> Option<Kind> {
        self.one_of(Kind::ALL)
    }

    #[inline(always)]
    pub fn event(&mut self) -> Option<EventView<'a>> {
        Some(match self.kind()? {
            Kind::Accepted => Event::Accepted(self.order()?),
            Kind::Rested => Event::Rested { order: self.order()?, again: self.flag()? },
            Kind::Triggered => Event::Triggered(self.order()?),
            Kind::Amended => Event::Amended {
                order: self.order()?,
                before: self.order()?,
                kept_place: self.flag()?,
            },
            Kind::Trade => Event::Trade(Trade {
                buyer: self.order()?,
                seller: self.order()?,
                price: self.varint()?,
                quantity: self.varint()?,
                taker_side: self.one_of(Side::ALL)?,
                auction: self.flag()?,
            }),
            Kind::Closed => Event::Closed(self.order()?, self.one_of(CloseReason::ALL)?),
            Kind::Rejected => Event::Rejected(self.any()?),
            Kind::Repeated => Event::Repeated(self.varint()?),
            Kind::CancelledAll => Event::CancelledAll(self.varint()?),
            Kind::PairAdded => Event::PairAdded(self.any()?),
            Kind::PairChanged => Event::PairChanged(self.any()?),
        })
    }

    #[inline(always)]
    pub fn order(&mut self) -> Option<OrderView<'a>> {
        Some(Order {
            number: self.varint()?,
            pair: self.varint()?.try_into().ok()?,
            user: self.text()?,
            client_id: self.option(Self::text)?,
            time_ns: u64::from_le_bytes(*self.0.split_off(..size_of::<u64>())?.as_array()?),
            side: self.one_of(Side::ALL)?,
            time_in_force: self.one_of(TimeInForce::ALL)?,
            self_trade: self.one_of(SelfTrade::ALL)?,
            stage: self.one_of(Stage::ALL)?,
            price: self.option(Self::varint)?,
            quantity: self.varint()?,
            filled: self.varint()?,
            cost: self.wide_varint()?,
            terms: self.option(Self::any)?,
        })
    }

    #[inline(always)]
    pub fn option<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if self.flag()? { read(self).map(Some) } else { Some(None) }
    }

    /// Text that is not checked to be UTF-8.
    #[inline(always)]
    pub fn text(&mut self) -> Option<&'a [u8]> {
        let size = self.varint()?.try_into().ok()?;
        self.0.split_off(..size)
    }

    #[inline(always)]
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    #[inline(always)]
    fn flag(&mut self) -> Option<bool> {
        self.byte()?.try_into().ok()
    }

    #[inline(always)]
    fn one_of<T: Copy>(&mut self, all: &[T]) -> Option<T> {
        all.get(usize::from(self.byte()?)).copied()
    }

    #[inline(always)]
    fn varint(&mut self) -> Option<u64> {
        self.short_varint().or_else(|| self.any())
    }

    #[inline(always)]
    fn wide_varint(&mut self) -> Option<u128> {
        self.short_varint().map(u128::from).or_else(|| self.any())
    }

    /// One of up to five bytes, as nearly all are. Otherwise nothing is read.
    #[inline(always)]
    fn short_varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for at in 0..5 {
            let byte = *self.0.get(at)?;
            value |= u64::from(byte & 0x7F) << (7 * at);
            if byte < 0x80 {
                self.0 = &self.0[at + 1..];
                return Some(value);
            }
        }
        None
    }

    #[inline(always)]
    fn any<T: Deserialize<'a>>(&mut self) -> Option<T> {
        #[cold]
        fn through_serde<'a, T: Deserialize<'a>>(data: &'a [u8]) -> Option<(T, &'a [u8])> {
            take(data).ok()
        }

        let value;
        (value, self.0) = through_serde(self.0)?;
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::*;
    use crate::exchange::Terms;

    proptest! {
        #[test]
        fn an_order_of_any_size_is_spelled_as_postcard_would_and_reads_back(
            bits in any::<u128>(),
            shifts in any::<[u8; 5]>(),
            user in ".{1,200}",
            client_id in proptest::option::of(".{1,9}"),
            has_terms in any::<bool>(),
        ) {
            let [number, price, quantity, filled, _] = shifts.map(|it| bits as u64 >> (it % 64));
            let terms = Terms { display: Some(price), spend_cap: Some(bits), ..Terms::default() };
            let order = Order {
                number,
                pair: filled as u32,
                user: user.into(),
                client_id: client_id.map(Into::into),
                time_ns: bits as u64,
                side: Side::Sell,
                time_in_force: TimeInForce::Fok,
                self_trade: SelfTrade::CancelBoth,
                stage: Stage::Untriggered,
                price: (price % 3 > 0).then_some(price),
                quantity,
                filled,
                cost: bits >> (shifts[4] % 128),
                terms: has_terms.then(|| Arc::new(terms)),
            };
            let (mut ours, mut postcard) = (Vec::new(), Vec::new());
            put_order(&order, &mut ours);
            put(&(number, order.pair, &order.user, &order.client_id), &mut postcard);
            put(&(order.time_ns.to_le_bytes(), [1_u8, 2, 3, 1], order.price), &mut postcard);
            put(&(quantity, filled, order.cost, &order.terms), &mut postcard);
            prop_assert_eq!(&ours, &postcard);
            prop_assert_eq!(Reader(&ours).order(), Some(order.view()));
            prop_assert_eq!(Reader(&ours[..ours.len() - 1]).order(), None);
        }
    }
}
