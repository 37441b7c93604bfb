//! Taking columns through a book, a block at a time.

use super::block::{BLOCK_ROWS, Block};
use super::cell::{Field, Grid};
use super::column::Column;
use super::output::Outcome;
use super::row::apply_rows;
use crate::cache::prefetch_values;
use crate::matching::Book;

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

        if self.outcome.fills.row.is_empty() {
            self.outcome.fills.reserve(rows);
        }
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
