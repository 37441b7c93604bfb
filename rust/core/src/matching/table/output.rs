//! What a run produces: columns, which can be written as CSV.

use super::cell::Field;
use super::column::Column;
use super::runner::Runner;
use crate::decimal::Step;
use crate::matching::{CloseReason, Event, Refusal, Sink};

/// One entry a fill, in each column.
#[derive(Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Fill`")]
pub struct Fills {
    pub maker_id: Vec<u64>,
    pub taker_id: Vec<u64>,
    pub price: Vec<u64>,
    pub quantity: Vec<u64>,
    /// The row that caused it.
    pub row: Vec<u64>,
}

impl Fills {
    /// Room that is never written to costs little, whereas growing copies and faults in pages.
    pub(super) fn reserve(&mut self, fills: usize) {
        let Self { maker_id, taker_id, price, quantity, row } = self;
        for column in [maker_id, taker_id, price, quantity, row] {
            column.reserve(fills);
        }
    }
}

/// Orders, each with a reason.
#[derive(Debug, Default)]
pub struct Notes {
    /// The row that was being applied.
    pub row: Vec<u64>,
    /// The order concerned.
    pub order_id: Vec<u64>,
    /// A discriminant.
    pub reason: Vec<u8>,
}

impl Notes {
    #[inline(never)]
    pub(super) fn push(&mut self, row: u64, order_id: u64, reason: u8) {
        self.row.push(row);
        self.order_id.push(order_id);
        self.reason.push(reason);
    }
}

/// What rows did.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The number of the next row.
    pub row: u64,
    /// The trades.
    pub fills: Fills,
    /// The rows that changed nothing, each with a [`Refusal`].
    pub refusals: Notes,
    /// The orders that a rule ended with lots untraded, each with a [`CloseReason`].
    pub closed: Notes,
}

impl Sink for Outcome {
    #[inline(always)]
    fn emit(&mut self, event: Event) {
        match event {
            Event::Fill(fill) => {
                self.fills.maker_id.push(fill.maker_id);
                self.fills.taker_id.push(fill.taker_id);
                self.fills.price.push(fill.price);
                self.fills.quantity.push(fill.quantity);
                self.fills.row.push(self.row);
            }
            Event::Closed { reason: CloseReason::Filled | CloseReason::Cancelled, .. } => {}
            Event::Closed { id, reason, .. } => self.closed.push(self.row, id, reason as u8),
            _ => {}
        }
    }
}

impl Runner {
    /// Empties the outcome into lines of CSV. It must come from these `columns`, whose first row
    /// had the number `first_row`.
    ///
    /// A fill is `maker_id,taker_id,price,quantity,row`, and `time` if there is such a column.
    /// A refusal is `row,order_id,reason`.
    pub fn drain_as_csv(
        &mut self,
        columns: &[(Field, Column<'_>)],
        first_row: u64,
        fills_out: &mut Vec<u8>,
        refusals_out: &mut Vec<u8>,
    ) {
        let grid = self.grid();
        let next = Outcome { row: self.outcome.row, ..Outcome::default() };
        let Outcome { fills, refusals, .. } = std::mem::replace(&mut self.outcome, next);
        let times = columns.iter().find(|column| column.0 == Field::Time);

        for (at, &row) in fills.row.iter().enumerate() {
            write_number(fills.maker_id[at], Step::ONE, fills_out);
            write_number(fills.taker_id[at], Step::ONE, fills_out);
            write_number(fills.price[at], grid.tick, fills_out);
            write_number(fills.quantity[at], grid.lot, fills_out);
            Step::ONE.write(row.into(), fills_out);
            if let Some((_, times)) = times {
                fills_out.push(b',');
                write_text(times.text((row - first_row) as usize).trim_ascii(), fills_out);
            }
            fills_out.push(b'\n');
        }
        for (at, &reason) in refusals.reason.iter().enumerate() {
            write_number(refusals.row[at], Step::ONE, refusals_out);
            write_number(refusals.order_id[at], Step::ONE, refusals_out);
            refusals_out.extend(Refusal::ALL[usize::from(reason)].code().as_bytes());
            refusals_out.push(b'\n');
        }
    }
}

fn write_number(count: u64, step: Step, out: &mut Vec<u8>) {
    step.write(count.into(), out);
    out.push(b',');
}

/// Writes a user's text so that neither a spreadsheet nor a terminal acts on it.
fn write_text(text: &[u8], out: &mut Vec<u8>) {
    let is_formula = matches!(text, [b'=' | b'+' | b'-' | b'@', ..]);
    let is_simple = |byte: &u8| matches!(byte, b' '..=b'~') && !b",;\"".contains(byte);
    if !is_formula && text.iter().all(is_simple) {
        return out.extend(text);
    }
    let text = String::from_utf8_lossy(text).replace(char::is_control, " ").replace('"', "\"\"");
    out.extend(format!("\"{}{text}\"", if is_formula { "'" } else { "" }).as_bytes());
}
