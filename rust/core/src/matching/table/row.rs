//! What one decoded row asks of a book.

use std::ops::Range;

use super::block::{BAD_SHIFT, BLOCK_ROWS, Block, Marks};
use super::cell::{Action, Field, GTD};
use super::output::Outcome;
use crate::matching::{Book, Options, Order, Refusal, SelfTrade, Side, TimeInForce};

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

/// Applies rows of a block, until one has a cell that is bad or missing.
#[inline(never)]
pub(super) fn apply_rows(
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
