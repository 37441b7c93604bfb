//! Applying rows to a book.

use super::block::{BAD_SHIFT, BLOCK_ROWS, Block, Marks};
use super::cell::{Action, Field, GTD, Grid};
use super::column::Column;
use super::output::Outcome;
use crate::matching::{Book, Options, Order, Plain, Refusal, SelfTrade, Side, TimeInForce};

/// The most characters of a bad value that an error repeats.
const QUOTED_MAX: usize = 60;

/// How many rows' orders are fetched into the cache together. It divides a block.
const PREFETCH_ROWS: usize = 32;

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

        for first in (0..rows).step_by(BLOCK_ROWS) {
            let count = BLOCK_ROWS.min(rows - first);
            self.block.decode(&decoded, first, count);
            let applied = self.apply_block(book, count);
            applied.map_err(|(at, field)| self.explain(columns, first + at, field))?;
        }
        Ok(())
    }

    #[inline(never)]
    fn apply_block(&mut self, book: &mut Book, count: usize) -> Result<(), (usize, Field)> {
        for at in 0..count.min(BLOCK_ROWS) {
            if at % PREFETCH_ROWS == 0 {
                book.prefetch(&self.block.values[Field::OrderId as usize][at..][..PREFETCH_ROWS]);
            }
            let row = Row { block: &self.block, at, marks: self.block.marks[at] };
            match row.fault() {
                None => row.apply(book, &mut self.outcome),
                Some(_) if row.marks == 0 => {}
                Some(field) => return Err((at, field)),
            }
            self.outcome.row += 1;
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

    #[inline(always)]
    fn apply(self, book: &mut Book, outcome: &mut Outcome) {
        if let Some(time) = self.get(Field::Time) {
            book.expire(time, outcome);
        }
        let (id, action) = (self.value(Field::OrderId), self.value(Field::Action));
        // The commonest first, as plain comparisons: a jump table would be slower to mispredict.
        let result = if action == Action::Cancel as u64 {
            book.cancel(id, outcome)
        } else if self.marks as u16 & OPTIONS == 0 && action != Action::Amend as u64 {
            book.submit(&self.order(), outcome)
        } else {
            self.apply_uncommon(book, outcome)
        };
        if let Err(refusal) = result {
            outcome.refusals.push(outcome.row, id, refusal as u8);
        }
    }

    #[inline(always)]
    fn order(self) -> Order<Plain> {
        // GTD is past the end of the list, and so becomes GTC.
        let named = self.get(Field::TimeInForce).and_then(|it| TimeInForce::ALL.get(it as usize));
        Order {
            id: self.value(Field::OrderId),
            side: if self.value(Field::Side) == Side::Buy as u64 { Side::Buy } else { Side::Sell },
            price: (self.value(Field::Action) == Action::Limit as u64)
                .then(|| self.value(Field::Price)),
            quantity: self.value(Field::Quantity),
            time_in_force: named.copied().unwrap_or_default(),
            options: Plain,
        }
    }

    #[inline(never)]
    fn apply_uncommon(self, book: &mut Book, outcome: &mut Outcome) -> Result<(), Refusal> {
        if self.value(Field::Action) == Action::Amend as u64 {
            let (price, quantity) = (self.get(Field::Price), self.get(Field::Quantity));
            return book.amend(self.value(Field::OrderId), price, quantity, outcome);
        }
        let options = Options {
            owner: self.get(Field::Owner),
            self_trade: SelfTrade::ALL[self.get(Field::SelfTrade).unwrap_or(0) as usize],
            post_only: self.get(Field::PostOnly) == Some(1),
            expires_at: self.get(Field::ExpiresAt),
            display: self.get(Field::Display),
            stop_price: self.get(Field::StopPrice),
            worst_price: self.get(Field::WorstPrice),
            spend_cap: self.get(Field::SpendCap).map(u128::from),
        };
        book.submit(&self.order().with(options), outcome)
    }
}
