//! A crossbook engine. A delta covers the engine's sequence numbers since the one before it.

use super::{Emit, Levels, Protocol, trade};
use crate::venues::json::{Json, Result};
use crate::venues::{Kind, Link, Message, Update};

pub struct Crossbook;

impl Protocol for Crossbook {
    fn decode(&mut self, mut frame: Json, levels: &mut Levels, emit: Emit) -> Result {
        let [kind, mut pair, mut sequence, mut previous, state, bids, asks, mut events] = frame
            .fields(["type", "pair", "sequence", "previous", "state", "bids", "asks", "events"])?;
        let kind = match kind.word() {
            b"snapshot" => Kind::Snapshot(sequence.integer()?),
            b"delta" => {
                let first = previous.integer()?.saturating_add(1);
                Kind::Diff(Link::Range { first, last: sequence.integer()? })
            }
            b"events" => {
                return events.array(|row| {
                    let [id, price, size, mut time, side] =
                        row.fields(["sequence", "price", "quantity", "time", "taker_side"])?;
                    let fill =
                        trade([id, price, size], time.rfc3339_ns()?, side.either("buy", "sell")?)?;
                    emit(Message::Trade(pair.word(), fill));
                    Ok(())
                });
            }
            b"error" => {
                emit(Message::Error);
                return Ok(());
            }
            _ => return Ok(()),
        };
        levels.read(bids, asks)?;
        let update = Update { halted: state.word() != b"open", ..levels.update(kind, None, None) };
        emit(Message::Book(pair.text()?, update));
        Ok(())
    }
}
