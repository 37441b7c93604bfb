//! Coinbase: trades from Exchange's `matches`, and books from Advanced Trade's `level2`.
//!
//! Advanced Trade counts every message on a connection, so a gap casts doubt on all its books.

use super::{Emit, Levels, Protocol, trade};
use crate::venues::json::{Json, Result};
use crate::venues::{Kind, Level, Link, Message};

#[derive(Default)]
pub struct Coinbase {
    last_count: Option<u64>,
}

/// The fields of both services' frames.
#[derive(Default)]
struct Fields<'a> {
    kind: &'a [u8],
    symbol: Json<'a>,
    trade: [Json<'a>; 3],
    time: Json<'a>,
    maker_side: Json<'a>,
    last_trade_id: Json<'a>,
    count: Json<'a>,
    channel: Json<'a>,
    events: Json<'a>,
}

impl<'a> Fields<'a> {
    #[inline(always)]
    fn read(&mut self, mut json: Json<'a>) -> Result {
        json.object(|json, key| match key {
            b"type" => json.text().map(|kind| self.kind = kind),
            b"product_id" => json.mark(&mut self.symbol),
            b"trade_id" => json.mark(&mut self.trade[0]),
            b"price" => json.mark(&mut self.trade[1]),
            b"size" => json.mark(&mut self.trade[2]),
            b"time" | b"timestamp" => json.mark(&mut self.time),
            b"side" => json.mark(&mut self.maker_side),
            b"last_trade_id" => json.mark(&mut self.last_trade_id),
            b"sequence_num" => json.mark(&mut self.count),
            b"channel" => json.mark(&mut self.channel),
            b"events" => json.mark(&mut self.events),
            _ => json.skip(),
        })
    }
}

impl Protocol for Coinbase {
    fn decode(&mut self, frame: Json, levels: &mut Levels, emit: Emit) -> Result {
        let mut fields = Fields::default();
        fields.read(frame)?;
        match fields.kind {
            b"match" | b"last_match" => {
                let taker_bought = fields.maker_side.either("sell", "buy")?;
                let fill = trade(fields.trade, fields.time.rfc3339_ns()?, taker_bought)?;
                emit(Message::Trade(fields.symbol.text()?, fill));
            }
            b"heartbeat" => {
                emit(Message::LastTradeId(fields.symbol.text()?, fields.last_trade_id.integer()?));
            }
            b"error" => emit(Message::Error),
            _ if fields.count.exists() => self.advanced(fields, levels, emit)?,
            _ => {}
        }
        Ok(())
    }
}

impl Coinbase {
    fn advanced(&mut self, fields: Fields, levels: &mut Levels, emit: Emit) -> Result {
        let Fields { mut count, channel, mut time, mut events, .. } = fields;
        let count = count.integer()?;
        match self.last_count {
            Some(last) if count == last => return Ok(()),
            Some(last) if count != last.wrapping_add(1) => emit(Message::Gap),
            _ => {}
        }
        if channel.word() == b"l2_data" {
            let time_ns = time.rfc3339_ns().ok();
            events.array(|event| {
                let [kind, mut symbol, updates] =
                    event.fields(["type", "product_id", "updates"])?;
                read_updates(updates, levels)?;
                let is_whole = kind.either("snapshot", "update")?;
                let kind = if is_whole { Kind::Snapshot(0) } else { Kind::Diff(Link::None) };
                emit(Message::Book(symbol.text()?, levels.update(kind, None, time_ns)));
                Ok(())
            })?;
        }
        // A frame that could not be read is not counted, so the next one shows a gap.
        self.last_count = Some(count);
        Ok(())
    }
}

fn read_updates(mut updates: Json, levels: &mut Levels) -> Result {
    levels.bids.clear();
    levels.asks.clear();
    updates.array(|row| {
        let [side, mut price, mut size] = row.fields(["side", "price_level", "new_quantity"])?;
        let side = if side.either("bid", "offer")? { &mut levels.bids } else { &mut levels.asks };
        side.push(Level { price: price.amount()?, size: size.amount()? });
        Ok(())
    })
}
