//! Bitstamp. Updates carry only a time, so their order can be checked but not their number.

use super::{Emit, Levels, Protocol, trade};
use crate::venues::json::{DecodeError, Json, Result};
use crate::venues::{Kind, Link, Message, Update};

const MICROSECOND_NS: i64 = 1000;
/// The levels a side on an `order_book_` channel.
const PICTURE_DEPTH: usize = 100;

pub struct Bitstamp;

/// The fields of `data`. It comes before the channel's name, which says what it is.
#[derive(Default)]
struct Data<'a> {
    time: Json<'a>,
    sides: [bool; 2],
    trade: [Json<'a>; 3],
    taker_side: Json<'a>,
}

impl<'a> Data<'a> {
    fn read(&mut self, json: &mut Json<'a>, levels: &mut Levels) -> Result {
        json.object(|json, key| match key {
            b"microtimestamp" => json.mark(&mut self.time),
            b"bids" => json.levels(&mut levels.bids).map(|()| self.sides[0] = true),
            b"asks" => json.levels(&mut levels.asks).map(|()| self.sides[1] = true),
            b"id" => json.mark(&mut self.trade[0]),
            b"price_str" => json.mark(&mut self.trade[1]),
            b"amount_str" => json.mark(&mut self.trade[2]),
            b"type" => json.mark(&mut self.taker_side),
            _ => json.skip(),
        })
    }

    fn update(mut self, levels: &Levels, kind: fn(u64) -> Kind) -> Result<Update<'_>> {
        if self.sides != [true; 2] {
            return Err(DecodeError(&"bids and asks"));
        }
        let time_ns = self.time.epoch_ns(MICROSECOND_NS)?;
        Ok(levels.update(kind(time_ns as u64), None, Some(time_ns)))
    }
}

impl Protocol for Bitstamp {
    fn decode(&mut self, mut frame: Json, levels: &mut Levels, emit: Emit) -> Result {
        let (mut event, mut channel, mut data) =
            (Json::default(), Json::default(), Data::default());
        frame.object(|json, key| match key {
            b"event" => json.mark(&mut event),
            b"channel" => json.mark(&mut channel),
            b"data" if json.peek() == b'{' => data.read(json, levels),
            _ => json.skip(),
        })?;
        let channel = channel.word();
        match event.word() {
            b"data" if let Some(symbol) = channel.strip_prefix(b"diff_order_book_") => {
                let diff = data.update(levels, |time| Kind::Diff(Link::Time(time)))?;
                emit(Message::Book(symbol, diff));
            }
            b"data" if let Some(symbol) = channel.strip_prefix(b"order_book_") => {
                let picture = data.update(levels, |time| Kind::Picture(time + 1))?;
                emit(Message::Book(symbol, Update { depth: Some(PICTURE_DEPTH), ..picture }));
            }
            b"trade" if let Some(symbol) = channel.strip_prefix(b"live_trades_") => {
                let time_ns = data.time.epoch_ns(MICROSECOND_NS)?;
                let taker_bought = data.taker_side.either("0", "1")?;
                emit(Message::Trade(symbol, trade(data.trade, time_ns, taker_bought)?));
            }
            b"bts:request_reconnect" => emit(Message::Reconnect),
            b"bts:error" => emit(Message::Error),
            _ => {}
        }
        Ok(())
    }

    fn snapshot<'l>(&self, mut body: Json, levels: &'l mut Levels) -> Result<Update<'l>> {
        let mut data = Data::default();
        data.read(&mut body, levels)?;
        // It includes any diff of its own time.
        data.update(levels, |time| Kind::Snapshot(time + 1))
    }
}
