//! A module for each venue: the shapes of its frames, and the rule that links its updates.

mod binance;
mod bitstamp;
mod bybit;
mod coinbase;
mod crossbook;
pub(super) mod kraken;
mod okx;

use super::json::{DecodeError, Json, Result};
use super::{Kind, Level, Message, Trade, Update};

const MILLISECOND_NS: i64 = 1_000_000;

type Emit<'e> = &'e mut dyn FnMut(Message);

/// One connection's side of a venue's protocol.
trait Protocol: Send + Sync {
    /// Emits what a frame says. Channels and fields that crossbook has no use for are skipped.
    fn decode(&mut self, frame: Json, levels: &mut Levels, emit: Emit) -> Result;

    /// Reads a REST snapshot, for a venue whose diffs need one.
    fn snapshot<'l>(&self, _body: Json, _levels: &'l mut Levels) -> Result<Update<'l>> {
        Err(DecodeError(&"a venue that has REST snapshots"))
    }
}

/// Room for one update's levels, used again for each.
#[derive(Default)]
struct Levels {
    bids: Vec<Level>,
    asks: Vec<Level>,
}

impl Levels {
    /// Reads both sides, each `[[price, size, …], …]`.
    fn read(&mut self, mut bids: Json, mut asks: Json) -> Result {
        bids.levels(&mut self.bids)?;
        asks.levels(&mut self.asks)
    }

    fn update(&self, kind: Kind, depth: Option<usize>, time_ns: Option<i64>) -> Update<'_> {
        Update {
            kind,
            bids: &self.bids,
            asks: &self.asks,
            depth,
            time_ns,
            checksum: None,
            halted: false,
        }
    }
}

/// A single fill on the book, from its id, price and size.
#[inline]
fn trade(
    [mut id, mut price, mut size]: [Json; 3],
    time_ns: i64,
    taker_bought: bool,
) -> Result<Trade> {
    let (id, price, size) = (id.integer()?, price.amount()?, size.amount()?);
    Ok(Trade { id, price, size, time_ns, taker_bought, fills: 1, block: false })
}

/// Reads the frames of one connection, in order.
pub struct Decoder {
    protocol: Box<dyn Protocol>,
    levels: Levels,
}

impl Decoder {
    /// A decoder for a new connection to `url`, if the venue is known.
    pub fn new(venue: &str, url: &str) -> Option<Self> {
        let protocol: Box<dyn Protocol> = match venue {
            "binance" => Box::new(binance::Binance::new(url)),
            "bitstamp" => Box::new(bitstamp::Bitstamp),
            "bybit" => Box::new(bybit::Bybit),
            "coinbase" => Box::new(coinbase::Coinbase::default()),
            "crossbook" => Box::new(crossbook::Crossbook),
            "kraken" => Box::new(kraken::Kraken::default()),
            "okx" => Box::new(okx::Okx),
            _ => return None,
        };
        Some(Self { protocol, levels: Levels::default() })
    }

    /// Calls `emit` with each thing that the frame says. An update is emitted whole or not at all.
    pub fn decode(&mut self, frame: &[u8], mut emit: impl FnMut(Message)) -> Result {
        self.protocol.decode(Json::new(frame), &mut self.levels, &mut emit)
    }

    /// Reads the reply to a request for a book of at most `depth` levels a side.
    pub fn snapshot(&mut self, body: &[u8], depth: Option<usize>) -> Result<Update<'_>> {
        Ok(Update { depth, ..self.protocol.snapshot(Json::new(body), &mut self.levels)? })
    }
}
