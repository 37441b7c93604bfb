//! OKX v5. Each update names the `seqId` of the one before. Its checksum is now always 0.

use super::{Emit, Levels, MILLISECOND_NS, Protocol, trade};
use crate::venues::json::{Json, Result};
use crate::venues::{Kind, Link, Message, Trade};

/// The levels a side on the `books` channel.
const DEPTH: usize = 400;
/// The notice that comes a minute before an upgrade.
const UPGRADE: &[u8] = b"64008";

pub struct Okx;

impl Protocol for Okx {
    fn decode(&mut self, mut frame: Json, levels: &mut Levels, emit: Emit) -> Result {
        if frame.word() == b"pong" {
            return Ok(());
        }
        let [mut topic, action, mut data, event, code] =
            frame.fields(["arg", "action", "data", "event", "code"])?;
        match event.word() {
            b"error" => emit(Message::Error),
            b"notice" if code.word() == UPGRADE => emit(Message::Reconnect),
            b"" if data.exists() => {
                let [channel, symbol] = topic.fields(["channel", "instId"])?.map(Json::word);
                data.array(|row| match channel {
                    b"books" => book(row, symbol, action, levels, emit),
                    b"trades" => fills(row).map(|fills| emit(Message::Trade(symbol, fills))),
                    _ => row.skip(),
                })?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn book(row: &mut Json, symbol: &[u8], action: Json, levels: &mut Levels, emit: Emit) -> Result {
    let [bids, asks, mut time, mut current, mut previous] =
        row.fields(["bids", "asks", "ts", "seqId", "prevSeqId"])?;
    levels.read(bids, asks)?;
    // Recordings from before OKX numbered its updates have no ids to check.
    let current = current.exists().then(|| current.integer()).transpose()?;
    let kind = match (action.either("snapshot", "update")?, current) {
        (true, _) => Kind::Snapshot(current.unwrap_or(0)),
        (false, Some(current)) => {
            Kind::Diff(Link::Chain { previous: previous.integer()?, current })
        }
        (false, None) => Kind::Diff(Link::None),
    };
    emit(Message::Book(
        symbol,
        levels.update(kind, Some(DEPTH), time.epoch_ns(MILLISECOND_NS).ok()),
    ));
    Ok(())
}

fn fills(row: &mut Json) -> Result<Trade> {
    let [id, price, size, mut time, side, mut count] =
        row.fields(["tradeId", "px", "sz", "ts", "side", "count"])?;
    let last =
        trade([id, price, size], time.epoch_ns(MILLISECOND_NS)?, side.either("buy", "sell")?)?;
    Ok(Trade { fills: count.integer().unwrap_or(1).max(1), ..last })
}
