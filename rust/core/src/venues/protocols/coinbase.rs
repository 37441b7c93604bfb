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

impl Protocol for Coinbase {
    fn decode(&mut self, mut frame: Json, levels: &mut Levels, emit: Emit) -> Result {
        let [kind, mut symbol, id, price, size, mut time, side, mut last_id, advanced @ ..] = frame
            .fields([
                "type",
                "product_id",
                "trade_id",
                "price",
                "size",
                "time",
                "side",
                "last_trade_id",
                "sequence_num",
                "channel",
                "timestamp",
                "events",
            ])?;
        match kind.word() {
            b"match" | b"last_match" => {
                // The side is the maker's.
                let fill =
                    trade([id, price, size], time.rfc3339_ns()?, side.either("sell", "buy")?)?;
                emit(Message::Trade(symbol.text()?, fill));
            }
            b"heartbeat" => emit(Message::LastTradeId(symbol.text()?, last_id.integer()?)),
            b"error" => emit(Message::Error),
            _ if advanced[0].exists() => self.advanced(advanced, levels, emit)?,
            _ => {}
        }
        Ok(())
    }
}

impl Coinbase {
    fn advanced(&mut self, fields: [Json; 4], levels: &mut Levels, emit: Emit) -> Result {
        let [mut count, channel, mut time, mut events] = fields;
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
