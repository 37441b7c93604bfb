//! The best rows of several books together.

use std::cmp::Reverse;
use std::ops::Deref;

use crate::decimal::Fixed;
use crate::venues::{Ladder, Level, Side, State, VenueBook};

const SIDES: [Side; 2] = [Side::Bid, Side::Ask];

/// How much of the books to show.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Rows a side. With a grouping it counts prices, so that none is shown in part.
    pub depth: usize,
    /// A positive price step. Bids are rounded down to it and asks up.
    pub grouping: Option<Fixed>,
}

/// One book's size at one price.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// In the quote asset.
    pub price: Fixed,
    /// In the base asset.
    pub size: Fixed,
    /// The book's place among those consolidated.
    pub source: usize,
}

/// How far one of the books can be trusted.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    /// Only live books have rows.
    pub state: State,
    /// Whether the book is live, and fully known over the prices shown.
    pub complete: bool,
    /// The venue's time of the book's last change.
    pub venue_time_ns: Option<i64>,
    /// When that change was received.
    pub received_ns: i64,
    horizons: [Option<Fixed>; 2],
}

/// A consolidated book.
#[derive(Clone, Debug, Default)]
pub struct Top {
    rows: [Vec<Row>; 2],
    spread: Option<Fixed>,
    statuses: Vec<Status>,
}

impl Top {
    /// One side, best price first. At one price the larger size is first, then the earlier book.
    pub fn rows(&self, side: Side) -> &[Row] {
        &self.rows[side as usize]
    }

    /// Best ask minus best bid, before grouping. `None` when a side is empty.
    pub fn spread(&self) -> Option<Fixed> {
        self.spread
    }

    /// Whether the best bid is above the best ask.
    pub fn is_crossed(&self) -> bool {
        self.spread.is_some_and(|spread| spread < Fixed::ZERO)
    }

    /// One for each book, live or not.
    pub fn statuses(&self) -> &[Status] {
        &self.statuses
    }

    /// Equal but for the times.
    fn shows_same(&self, other: &Self) -> bool {
        let trust = |status: &Status| (status.state, status.complete);
        self.rows == other.rows
            && self.spread == other.spread
            && self.statuses.iter().map(trust).eq(other.statuses.iter().map(trust))
    }
}

/// Keeps a [`Top`] up to date, without allocating once its buffers have grown.
#[derive(Clone, Debug)]
pub struct Consolidator {
    shape: Shape,
    top: Top,
    previous: Top,
    scratch: Vec<Row>,
}

impl Consolidator {
    /// Shows nothing until the first refresh.
    pub fn new(shape: Shape) -> Self {
        Self { shape, top: Top::default(), previous: Top::default(), scratch: Vec::new() }
    }

    /// The result of the last refresh.
    pub fn top(&self) -> &Top {
        &self.top
    }

    /// Consolidates `books`, and says whether anything but their times has changed.
    pub fn refresh(&mut self, books: impl Iterator<Item: Deref<Target = VenueBook>>) -> bool {
        std::mem::swap(&mut self.top, &mut self.previous);
        self.top.rows.iter_mut().for_each(Vec::clear);
        self.top.statuses.clear();
        let (mut bid, mut ask) = (None, None::<Fixed>);
        for (source, book) in books.enumerate() {
            let live = book.state() == State::Live;
            self.top.statuses.push(Status {
                state: book.state(),
                complete: live,
                venue_time_ns: book.venue_time_ns(),
                received_ns: book.received_ns(),
                horizons: SIDES.map(|side| book.horizon(side)),
            });
            if live {
                let [best_bid, best_ask] = SIDES.map(|side| Some(book.side(side).best()?.price));
                bid = bid.max(best_bid);
                ask = ask.into_iter().chain(best_ask).min();
                self.add(book.side(Side::Bid), Side::Bid, source);
                self.add(book.side(Side::Ask), Side::Ask, source);
            }
        }
        self.top.spread = ask.zip(bid).map(|(ask, bid)| ask - bid);
        SIDES.into_iter().for_each(|side| self.cut(side));
        !self.top.shows_same(&self.previous)
    }

    #[inline(always)]
    fn add(&mut self, ladder: &Ladder, side: Side, source: usize) {
        let Shape { depth, grouping } = self.shape;
        let rows = &mut self.top.rows[side as usize];
        let row = |Level { price, size }| Row { price, size, source };
        match grouping {
            None if rows.is_empty() => rows.extend(ladder.iter().take(depth).map(row)),
            None => {
                merge(rows, ladder.iter().map(row), side, depth, &mut self.scratch);
                std::mem::swap(rows, &mut self.scratch);
            }
            Some(step) => rows.extend(group(ladder, side, step, depth).into_iter().map(row)),
        }
    }

    /// Finishes a side, and marks the books that are not known as far as it reaches.
    fn cut(&mut self, side: Side) {
        let rows = &mut self.top.rows[side as usize];
        let mut shown = rows.len();
        if self.shape.grouping.is_some() {
            rows.sort_by_key(|row| order(side, row));
            let prices = || rows.chunk_by(|a, b| a.price == b.price).take(self.shape.depth);
            shown = prices().count();
            rows.truncate(prices().map(<[Row]>::len).sum());
        }
        // A side that is short of its depth claims that there is nothing beyond it.
        let last = rows.last().filter(|_| shown == self.shape.depth);
        let reach = last.map_or(i128::MAX, |row| side.rank(row.price));
        for status in &mut self.top.statuses {
            let horizon = status.horizons[side as usize];
            status.complete &= horizon.is_none_or(|horizon| reach <= side.rank(horizon));
        }
    }
}

#[inline(always)]
fn order(side: Side, row: &Row) -> (i128, Reverse<Fixed>) {
    (side.rank(row.price), Reverse(row.size))
}

/// Puts the best `depth` of two ordered lists in `out`. `earlier` wins ties.
#[inline(always)]
fn merge(
    earlier: &[Row],
    later: impl Iterator<Item = Row>,
    side: Side,
    depth: usize,
    out: &mut Vec<Row>,
) {
    out.clear();
    let mut earlier = earlier.iter().peekable();
    for row in later {
        while let Some(better) = earlier.next_if(|held| order(side, held) <= order(side, &row)) {
            out.push(*better);
        }
        if out.len() >= depth {
            break;
        }
        out.push(row);
    }
    out.extend(earlier);
    out.truncate(depth);
}

/// The ladder's total size at each of its best `depth` steps.
fn group(ladder: &Ladder, side: Side, step: Fixed, depth: usize) -> Vec<Level> {
    let mut steps = Vec::<Level>::new();
    for Level { price, size } in ladder.iter() {
        // A total too large to hold goes on in a second row.
        if let Some(last) = steps.last_mut()
            && side.rank(price) <= side.rank(last.price)
            && let Some(total) = last.size.checked_add(size)
        {
            last.size = total;
        } else if steps.len() == depth {
            break;
        } else {
            let below = price - Fixed::from_units(price.units().rem_euclid(step.units()));
            let price = match side {
                Side::Ask if below != price => below.checked_add(step).unwrap_or(price),
                _ => below,
            };
            steps.push(Level { price, size });
        }
    }
    steps
}
