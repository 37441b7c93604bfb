//! Binance spot. A diff covers a range of update ids, and is joined to a REST snapshot.

use super::{Emit, Levels, MILLISECOND_NS, Protocol, trade};
use crate::venues::json::{DecodeError, Json, Result, whole_number};
use crate::venues::{Kind, Link, Message, Update};

pub struct Binance {
    /// The stream named by a `/ws/…` address, whose payloads come with no wrapper to name it.
    bare_stream: Vec<u8>,
}

/// The fields of every payload that is used, with those of its wrapper.
#[derive(Default)]
struct Fields<'a> {
    stream: &'a [u8],
    event: &'a [u8],
    symbol: &'a [u8],
    event_time: Json<'a>,
    first_id: Json<'a>,
    last_id: Json<'a>,
    book_id: Json<'a>,
    trade: [Json<'a>; 3],
    trade_time: Json<'a>,
    buyer_made: Json<'a>,
    sides: [bool; 2],
    is_error: bool,
}

impl<'a> Fields<'a> {
    fn read(&mut self, mut json: Json<'a>, levels: &mut Levels) -> Result {
        json.object(|json, key| match key {
            b"stream" => json.text().map(|name| self.stream = name),
            b"data" if json.peek() == b'{' => {
                json.object(|json, key| self.field(json, key, levels))
            }
            b"error" | b"code" => json.skip().map(|()| self.is_error = true),
            _ => self.field(json, key, levels),
        })
    }

    #[inline(always)]
    fn field(&mut self, json: &mut Json<'a>, key: &[u8], levels: &mut Levels) -> Result {
        match key {
            b"e" => json.text().map(|event| self.event = event),
            b"s" => json.text().map(|symbol| self.symbol = symbol),
            b"E" => json.mark(&mut self.event_time),
            b"U" => json.mark(&mut self.first_id),
            b"u" => json.mark(&mut self.last_id),
            b"lastUpdateId" => json.mark(&mut self.book_id),
            b"b" | b"bids" if json.peek() == b'[' => {
                self.sides[0] = true;
                json.levels(&mut levels.bids)
            }
            b"a" | b"asks" if json.peek() == b'[' => {
                self.sides[1] = true;
                json.levels(&mut levels.asks)
            }
            b"t" => json.mark(&mut self.trade[0]),
            b"p" => json.mark(&mut self.trade[1]),
            b"q" => json.mark(&mut self.trade[2]),
            b"T" => json.mark(&mut self.trade_time),
            b"m" => json.mark(&mut self.buyer_made),
            _ => json.skip(),
        }
    }

    fn require_sides(&self) -> Result {
        if self.sides == [true; 2] { Ok(()) } else { Err(DecodeError(&"bids and asks")) }
    }
}

impl Binance {
    pub fn new(url: &str) -> Self {
        let stream = url.split_once("/ws/").map_or("", |(_, stream)| stream);
        Self { bare_stream: stream.into() }
    }
}

/// The symbol and depth in a name such as `ethbtc@depth20@100ms`.
fn partial_stream(name: &[u8]) -> Option<(&[u8], usize)> {
    let mut parts = name.split(|&byte| matches!(byte, b'@' | b'?'));
    Some((parts.next()?, whole_number(parts.next()?.strip_prefix(b"depth")?)? as usize))
}

impl Protocol for Binance {
    fn decode(&mut self, frame: Json, levels: &mut Levels, emit: Emit) -> Result {
        let mut fields = Fields { stream: &self.bare_stream, ..Fields::default() };
        fields.read(frame, levels)?;
        match fields.event {
            b"depthUpdate" => {
                fields.require_sides()?;
                let (first, last) = (fields.first_id.integer()?, fields.last_id.integer()?);
                let time_ns = fields.event_time.epoch_ns(MILLISECOND_NS).ok();
                let diff = levels.update(Kind::Diff(Link::Range { first, last }), None, time_ns);
                emit(Message::Book(fields.symbol, diff));
            }
            b"trade" => {
                let time_ns = fields.trade_time.epoch_ns(MILLISECOND_NS)?;
                let taker_bought = fields.buyer_made.either("false", "true")?;
                emit(Message::Trade(fields.symbol, trade(fields.trade, time_ns, taker_bought)?));
            }
            b"serverShutdown" => emit(Message::Reconnect),
            _ if fields.is_error => emit(Message::Error),
            _ if fields.book_id.exists()
                && let Some((symbol, depth)) = partial_stream(fields.stream) =>
            {
                fields.require_sides()?;
                let kind = Kind::Picture(fields.book_id.integer()?);
                emit(Message::Book(symbol, levels.update(kind, Some(depth), None)));
            }
            _ => {}
        }
        Ok(())
    }

    fn snapshot<'l>(&self, mut body: Json, levels: &'l mut Levels) -> Result<Update<'l>> {
        let [mut id, bids, asks] = body.fields(["lastUpdateId", "bids", "asks"])?;
        levels.read(bids, asks)?;
        Ok(levels.update(Kind::Snapshot(id.integer()?), None, None))
    }
}
