//! Kraken v2. There are no sequence numbers; every message has a checksum of the top ten levels.

use std::collections::BTreeMap;

use super::{Emit, Levels, Protocol, trade};
use crate::decimal::Fixed;
use crate::venues::json::{DecodeError, Json, Result};
use crate::venues::{Kind, Level, Link, Message, Side, Update, VenueBook};

/// The depths on offer.
const DEPTHS: [usize; 5] = [10, 25, 100, 500, 1000];
const CHECKED_DEPTH: usize = 10;
/// The most symbols whose depth is remembered. Kraken lists fewer than half as many.
const SYMBOLS_MAX: usize = 4096;

#[derive(Default)]
pub struct Kraken {
    /// The depth of each symbol's subscription. Levels pushed beyond it get no removal.
    depths: BTreeMap<Vec<u8>, usize>,
}

impl Protocol for Kraken {
    fn decode(&mut self, mut frame: Json, levels: &mut Levels, emit: Emit) -> Result {
        if frame.peek() == b'[' {
            // A recording of version 1.
            return Ok(());
        }
        let [channel, kind, mut data, success, mut result] =
            frame.fields(["channel", "type", "data", "success", "result"])?;
        match (channel.word(), success.word()) {
            (b"book", _) => data.array(|row| self.book(row, kind, levels, emit))?,
            (b"trade", _) => data.array(|row| {
                let [mut symbol, id, price, size, mut time, side] =
                    row.fields(["symbol", "trade_id", "price", "qty", "timestamp", "side"])?;
                let fill =
                    trade([id, price, size], time.rfc3339_ns()?, side.either("buy", "sell")?)?;
                emit(Message::Trade(symbol.text()?, fill));
                Ok(())
            })?,
            (_, b"false") => emit(Message::Error),
            (_, b"true") if result.peek() == b'{' => {
                let [symbol, mut depth] = result.fields(["symbol", "depth"])?;
                if let Ok(depth) = depth.integer() {
                    self.remember(symbol.word(), depth as usize);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Kraken {
    fn remember(&mut self, symbol: &[u8], depth: usize) {
        if self.depths.len() < SYMBOLS_MAX {
            self.depths.insert(symbol.into(), depth);
        }
    }

    fn book(&mut self, row: &mut Json, kind: Json, levels: &mut Levels, emit: Emit) -> Result {
        let [mut symbol, bids, asks, mut checksum, mut time] =
            row.fields(["symbol", "bids", "asks", "checksum", "timestamp"])?;
        read_side(bids, &mut levels.bids)?;
        read_side(asks, &mut levels.asks)?;
        let (symbol, is_whole) = (symbol.text()?, kind.either("snapshot", "update")?);
        if is_whole && !self.depths.contains_key(symbol) {
            // With no acknowledgement to go by, the snapshot shows the depth.
            let longest = levels.bids.len().max(levels.asks.len());
            self.remember(symbol, DEPTHS.into_iter().find(|&at| at >= longest).unwrap_or(longest));
        }
        let kind = if is_whole { Kind::Snapshot(0) } else { Kind::Diff(Link::None) };
        let update = levels.update(kind, self.depths.get(symbol).copied(), time.rfc3339_ns().ok());
        let checksum = checksum.integer()?.try_into().map_err(|_| DecodeError(&"a CRC-32"))?;
        emit(Message::Book(symbol, Update { checksum: Some(checksum), ..update }));
        Ok(())
    }
}

fn read_side(mut rows: Json, levels: &mut Vec<Level>) -> Result {
    levels.clear();
    rows.array(|row| {
        let [mut price, mut size] = row.fields(["price", "qty"])?;
        levels.push(Level { price: price.amount()?, size: size.amount()? });
        Ok(())
    })
}

/// Checks one book against Kraken's checksums.
///
/// They are over prices and sizes written with the pair's own numbers of decimals. Those are found
/// as the ones that reproduce the first checksum, so neither an instrument list nor the spelling of
/// the numbers in a frame matters.
#[derive(Clone, Debug, Default)]
pub(in crate::venues) struct Checksum {
    places: Option<[u32; 2]>,
    text: Vec<u8>,
}

impl Checksum {
    pub fn matches(&mut self, book: &VenueBook, expected: u32) -> bool {
        if let Some(places) = self.places {
            return self.compute(book, places) == expected;
        }
        let fewest = |pick: fn(Level) -> Fixed| checked(book).map(|at| pick(at).places()).max();
        let Some((prices, sizes)) = fewest(|at| at.price).zip(fewest(|at| at.size)) else {
            return expected == 0;
        };
        self.places = (prices..=Fixed::PLACES)
            .flat_map(|price| (sizes..=Fixed::PLACES).map(move |size| [price, size]))
            .find(|&places| self.compute(book, places) == expected);
        self.places.is_some()
    }

    fn compute(&mut self, book: &VenueBook, [price_places, size_places]: [u32; 2]) -> u32 {
        self.text.clear();
        let mut digits = itoa::Buffer::new();
        for level in checked(book) {
            for count in [level.price.count(price_places), level.size.count(size_places)] {
                self.text.extend_from_slice(digits.format(count).as_bytes());
            }
        }
        crc32fast::hash(&self.text)
    }
}

fn checked(book: &VenueBook) -> impl Iterator<Item = Level> {
    [Side::Ask, Side::Bid].into_iter().flat_map(|side| book.side(side).iter().take(CHECKED_DEPTH))
}
