//! Bybit v5 spot. Each delta's `u` is one more than the last, and a snapshot can come at any time.

use super::{Emit, Levels, MILLISECOND_NS, Protocol, trade};
use crate::venues::json::{Json, Result, whole_number};
use crate::venues::{Kind, Link, Message, Trade};

pub struct Bybit;

impl Protocol for Bybit {
    fn decode(&mut self, mut frame: Json, levels: &mut Levels, emit: Emit) -> Result {
        let [topic, kind, mut time, mut data, success] =
            frame.fields(["topic", "type", "ts", "data", "success"])?;
        let mut topic = topic.word().split(|&byte| byte == b'.');
        match (topic.next(), topic.next().and_then(whole_number)) {
            // Depth 1 is a channel of its own, which would overwrite a deeper one.
            (Some(b"orderbook"), Some(depth @ 2..)) => {
                let [mut symbol, bids, asks, mut id] = data.fields(["s", "b", "a", "u"])?;
                levels.read(bids, asks)?;
                let current = id.integer()?;
                let kind = match kind.either("snapshot", "delta")? {
                    true => Kind::Snapshot(current),
                    false => Kind::Diff(Link::Chain { previous: current.wrapping_sub(1), current }),
                };
                let time_ns = time.epoch_ns(MILLISECOND_NS).ok();
                let update = levels.update(kind, Some(depth as usize), time_ns);
                emit(Message::Book(symbol.text()?, update));
            }
            (Some(b"publicTrade"), _) => data.array(|row| {
                let [mut symbol, id, price, size, mut time, side, block] =
                    row.fields(["s", "i", "p", "v", "T", "S", "BT"])?;
                let time_ns = time.epoch_ns(MILLISECOND_NS)?;
                let fill = trade([id, price, size], time_ns, side.either("Buy", "Sell")?)?;
                emit(Message::Trade(
                    symbol.text()?,
                    Trade { block: block.word() == b"true", ..fill },
                ));
                Ok(())
            })?,
            _ if success.word() == b"false" => emit(Message::Error),
            _ => {}
        }
        Ok(())
    }
}
