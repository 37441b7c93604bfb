//! Applying rows to a book.

use std::ops::Range;

use super::block::{BAD_SHIFT, BLOCK_ROWS, Block, Marks};
use super::cell::{Action, Field, GTD, Grid};
use super::column::Column;
use super::output::Outcome;
use crate::cache::prefetch_values;
use crate::matching::{Book, Options, Order, Refusal, SelfTrade, Side, TimeInForce};

/// The most characters of a bad value that an error repeats.
const QUOTED_MAX: usize = 60;

/// Memory is fetched ahead after every so many rows. It divides a block.
const STRIDE_ROWS: usize = 32;

/// A cell that stopped a run. The rows before it have been applied, and its own has not.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("column {}: {problem}", field.code())]
pub struct BadCell {
    /// Its row, counted from the start of the columns that were being run.
    pub index: usize,
    /// Its column.
    pub field: Field,
    /// What is wrong, with the value.
    pub problem: String,
}

const fn bits(fields: &[Field]) -> u16 {
    match fields {
        [] => 0,
        [field, rest @ ..] => field.bit() | bits(rest),
    }
}

const OPTIONS: u16 = !(Field::Owner.bit() - 1);
const CANCEL: u16 = bits(&[Field::Action, Field::OrderId]);
const AMEND: u16 = CANCEL | bits(&[Field::Price, Field::Quantity]);
const MARKET: u16 = CANCEL | bits(&[Field::Side, Field::Quantity]);
const LIMIT: u16 = MARKET | Field::Price.bit();
const OPTIONAL: u16 = OPTIONS | Field::TimeInForce.bit();

/// By [`Action`], the cells that it needs and those that it reads. It ignores the others.
const USES: [(u16, u16); 4] =
    [(LIMIT, LIMIT | OPTIONAL), (MARKET, MARKET | OPTIONAL), (CANCEL, CANCEL), (CANCEL, AMEND)];

/// Runs columns of orders through a book, and gathers what comes of them.
pub struct Runner {
    block: Box<Block>,
    /// What has happened so far.
    pub outcome: Outcome,
}

impl Runner {
    /// A runner that gives its first row the number `first_row`.
    pub fn new(grid: Grid, first_row: u64) -> Self {
        let outcome = Outcome { row: first_row, ..Outcome::default() };
        Self { block: Box::new(Block::new(grid)), outcome }
    }

    /// How amounts are written.
    pub fn grid(&self) -> Grid {
        self.block.grid
    }

    /// Applies `rows` rows, in order. Rows whose cells are all blank are counted and skipped.
    ///
    /// # Panics
    /// If a column does not [hold](Column::holds) that many.
    pub fn run(
        &mut self,
        book: &mut Book,
        columns: &[(Field, Column<'_>)],
        rows: usize,
    ) -> Result<(), BadCell> {
        let has = |wanted| columns.iter().any(|&(field, _)| field == wanted);
        // Until something can expire, times are only labels, and may be written in any way.
        let is_timed = has(Field::Time) && (has(Field::ExpiresAt) || book.next_expiry().is_some());
        let mut decoded = columns.to_vec();
        decoded.retain(|&(field, _)| is_timed || field != Field::Time);

        self.outcome.fills.reserve(rows);
        let mut upcoming = Vec::new();
        for first in (0..rows).step_by(BLOCK_ROWS) {
            let [end, next_end] = [1, 2].map(|blocks| rows.min(first + blocks * BLOCK_ROWS));
            self.block.decode(&decoded, first, end - first);
            upcoming.clear();
            for (_, Column { values, skip, .. }) in &decoded {
                upcoming.extend(values.memory(skip + end..skip + next_end));
            }
            upcoming.retain(|bytes| !bytes.is_empty());
            let applied = self.apply_block(book, end - first, &upcoming);
            applied.map_err(|(at, field)| self.explain(columns, first + at, field))?;
        }
        Ok(())
    }

    /// Meanwhile `upcoming`, the next block's cells, comes into the cache bit by bit.
    fn apply_block(
        &mut self,
        book: &mut Book,
        count: usize,
        upcoming: &[&[u8]],
    ) -> Result<(), (usize, Field)> {
        for start in (0..count).step_by(STRIDE_ROWS) {
            let end = count.min(start + STRIDE_ROWS);
            for bytes in upcoming {
                let [from, to] = [start, end].map(|row| bytes.len() * row / BLOCK_ROWS);
                prefetch_values(&bytes[from..to]);
            }
            book.prefetch(&self.block.values[Field::OrderId as usize][start..end]);
            apply_rows(&self.block, start..end, book, &mut self.outcome)?;
        }
        Ok(())
    }

    #[cold]
    fn explain(&self, columns: &[(Field, Column<'_>)], index: usize, field: Field) -> BadCell {
        let column = columns.iter().find(|column| column.0 == field);
        let text = column.map(|(_, column)| column.text(index)).unwrap_or_default();
        let problem = match field.parse(&text, self.grid()) {
            Err(error) => {
                let text: String =
                    String::from_utf8_lossy(&text).chars().take(QUOTED_MAX).collect();
                format!("{text:?} {error}")
            }
            Ok(Some(_)) => format!("{} is negative", String::from_utf8_lossy(&text)),
            Ok(None) => "this row needs a value here".to_owned(),
        };
        BadCell { index, field, problem }
    }
}

#[inline(never)]
fn apply_rows(
    block: &Block,
    rows: Range<usize>,
    book: &mut Book,
    outcome: &mut Outcome,
) -> Result<(), (usize, Field)> {
    for at in rows.start..rows.end.min(BLOCK_ROWS) {
        let row = Row { block, at, marks: block.marks[at] };
        let id = row.value(Field::OrderId);
        // Comparisons, the commonest first: a jump table would be slower to mispredict.
        let result = if row.is_plain(Action::Cancel, CANCEL, CANCEL) {
            book.cancel(id, outcome)
        } else if row.is_plain(Action::Limit, LIMIT, LIMIT | OPTIONS) && row.is_gtc() {
            let price = row.value(Field::Price);
            book.submit(&Order::limit(id, row.side(), price, row.value(Field::Quantity)), outcome)
        } else if row.is_plain(Action::Market, MARKET, MARKET | OPTIONS) && row.is_gtc() {
            book.submit(&Order::market(id, row.side(), row.value(Field::Quantity)), outcome)
        } else {
            row.apply(book, outcome).map_err(|field| (at, field))?
        };
        if let Err(refusal) = result {
            outcome.refusals.push(outcome.row, id, refusal as u8);
        }
        outcome.row += 1;
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Row<'a> {
    block: &'a Block,
    at: usize,
    marks: Marks,
}

impl Row<'_> {
    #[inline(always)]
    fn value(self, field: Field) -> u64 {
        self.block.values[field as usize][self.at]
    }

    #[inline(always)]
    fn get(self, field: Field) -> Option<u64> {
        (self.marks as u16 & field.bit() != 0).then(|| self.value(field))
    }

    /// The first cell that is bad or missing.
    #[inline(always)]
    fn fault(self) -> Option<Field> {
        let (needs, reads) = USES[self.value(Field::Action) as usize % USES.len()];
        let (present, bad) = (self.marks as u16, (self.marks >> BAD_SHIFT) as u16);
        let mut faults = (needs & !present) | ((reads | Field::Time.bit()) & bad);
        if self.value(Field::TimeInForce) == GTD && reads & present & Field::TimeInForce.bit() != 0
        {
            faults |= Field::ExpiresAt.bit() & !present;
        }
        (faults != 0).then(|| Field::ALL[faults.trailing_zeros() as usize])
    }

    /// Whether it has this action, no time, and of the `reads` cells just those that it `needs`.
    #[inline(always)]
    fn is_plain(self, action: Action, needs: u16, reads: u16) -> bool {
        let examined = Marks::from(reads | Field::Time.bit()) * (1 | 1 << BAD_SHIFT);
        self.value(Field::Action) == action as u64 && self.marks & examined == Marks::from(needs)
    }

    #[inline(always)]
    fn is_gtc(self) -> bool {
        let is_bad = self.marks >> BAD_SHIFT & Marks::from(Field::TimeInForce.bit()) != 0;
        !is_bad && self.value(Field::TimeInForce) == TimeInForce::Gtc as u64
    }

    #[inline(always)]
    fn side(self) -> Side {
        if self.value(Field::Side) == Side::Buy as u64 { Side::Buy } else { Side::Sell }
    }

    /// Applies a row of any kind, unless a cell stops it. A blank row does nothing.
    #[inline(never)]
    fn apply(self, book: &mut Book, outcome: &mut Outcome) -> Result<Result<(), Refusal>, Field> {
        if let Some(field) = self.fault() {
            return if self.marks == 0 { Ok(Ok(())) } else { Err(field) };
        }
        if let Some(time) = self.get(Field::Time) {
            book.expire(time, outcome);
        }
        let id = self.value(Field::OrderId);
        let (price, quantity) = (self.get(Field::Price), self.get(Field::Quantity));
        Ok(match Action::ALL[self.value(Field::Action) as usize] {
            Action::Cancel => book.cancel(id, outcome),
            Action::Amend => book.amend(id, price, quantity, outcome),
            action => {
                // GTD is past the end of the list, and so becomes GTC.
                let named =
                    self.get(Field::TimeInForce).and_then(|it| TimeInForce::ALL.get(it as usize));
                let order = Order {
                    id,
                    side: self.side(),
                    price: price.filter(|_| action == Action::Limit),
                    quantity: self.value(Field::Quantity),
                    time_in_force: named.copied().unwrap_or_default(),
                    options: self.options(),
                };
                book.submit(&order, outcome)
            }
        })
    }

    fn options(self) -> Options {
        Options {
            owner: self.get(Field::Owner),
            self_trade: SelfTrade::ALL[self.get(Field::SelfTrade).unwrap_or(0) as usize],
            post_only: self.get(Field::PostOnly) == Some(1),
            expires_at: self.get(Field::ExpiresAt),
            display: self.get(Field::Display),
            stop_price: self.get(Field::StopPrice),
            worst_price: self.get(Field::WorstPrice),
            spend_cap: self.get(Field::SpendCap).map(u128::from),
        }
    }
}
