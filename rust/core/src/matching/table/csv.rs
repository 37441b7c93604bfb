//! Cutting a stream of CSV into columns, in bounded memory.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use super::cell::Field;
use super::column::{Column, Values};

/// The longest row, which also ends a quotation that was never closed.
const ROW_BYTES_MAX: usize = 1 << 16;
/// The most cells in a row: as many as a spreadsheet has columns.
const CELLS_MAX: usize = 1 << 14;
/// Rows are handed on in batches of about this much text, or this many rows.
const BATCH_BYTES: usize = 1 << 16;
const BATCH_ROWS: usize = 2048;

/// A row that cannot be cut into its header's cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CsvError {
    /// It passes a limit.
    #[error("the row passes 64 KiB or 16,384 cells; look for an unclosed quotation mark")]
    TooLong,
    /// It would swallow the rows after it.
    #[error("the file ends inside a quotation; look for an unclosed quotation mark above")]
    Unclosed,
    /// Its values may have slipped into the wrong columns.
    #[error("the row has more values than the header has columns; look for a stray separator")]
    TooManyCells,
}

/// Where each cell of a column starts and ends.
type Cells = Vec<(u32, u32)>;

/// Gathers the rows that follow a header. Blank rows are dropped, and short ones padded.
pub struct CsvReader {
    reader: Reader,
    /// How many columns the header has.
    width: usize,
    /// For each known column, its position in a row and its cells in `data`.
    columns: Vec<(Field, usize, Cells)>,
    lines: Vec<u64>,
    /// The batch's unquoted text, up to `row_start`, then the row being read, up to `filled`.
    data: Vec<u8>,
    row_start: usize,
    filled: usize,
    /// Where each of the first `cells` cells of that row ends.
    ends: Vec<usize>,
    cells: usize,
}

impl CsvReader {
    /// A reader for what follows a header on line `header_line`. `None` is a column to ignore.
    pub fn new(separator: u8, header: &[Option<Field>], header_line: u64) -> Self {
        let mut reader = ReaderBuilder::new().delimiter(separator).build();
        reader.set_line(header_line.saturating_add(1));
        let known = header.iter().zip(0..).filter_map(|(&field, at)| Some((field?, at, vec![])));
        Self {
            reader,
            width: header.len(),
            columns: known.collect(),
            lines: Vec::new(),
            data: vec![0; BATCH_BYTES + ROW_BYTES_MAX],
            row_start: 0,
            filled: 0,
            ends: vec![0; CELLS_MAX],
            cells: 0,
        }
    }

    /// Starts a new batch, and fills it from the front of `input` until either runs out.
    ///
    /// An empty `input` ends the file, and must follow a line end. After an error the batch has the
    /// rows before the bad one.
    pub fn read(&mut self, input: &mut &[u8]) -> Result<(), CsvError> {
        self.data.copy_within(self.row_start..self.filled, 0);
        self.filled -= std::mem::take(&mut self.row_start);
        self.lines.clear();
        self.columns.iter_mut().for_each(|(.., spans)| spans.clear());

        let is_end = input.is_empty();
        loop {
            let output = &mut self.data[self.filled..self.row_start + ROW_BYTES_MAX];
            let (result, read, written, ended) =
                self.reader.read_record(input, output, &mut self.ends[self.cells..]);
            let passed_line_end = input[..read].ends_with(b"\n");
            *input = &input[read..];
            self.filled += written;
            self.cells += ended;
            match result {
                ReadRecordResult::Record if is_end => return self.fail(CsvError::Unclosed),
                ReadRecordResult::Record => {
                    self.end_row(self.reader.line() - u64::from(passed_line_end))?
                }
                ReadRecordResult::InputEmpty | ReadRecordResult::End => return Ok(()),
                ReadRecordResult::OutputFull | ReadRecordResult::OutputEndsFull => {
                    return self.fail(CsvError::TooLong);
                }
            }
            if input.is_empty() || self.row_start >= BATCH_BYTES || self.rows() == BATCH_ROWS {
                return Ok(());
            }
        }
    }

    /// How many rows the batch has.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(.., spans)| spans.len())
    }

    /// The batch.
    pub fn columns(&self) -> Vec<(Field, Column<'_>)> {
        let column = |spans| Column {
            values: Values::Spans { spans, data: &self.data },
            validity: None,
            skip: 0,
        };
        self.columns.iter().map(|(field, _, spans)| (*field, column(spans))).collect()
    }

    /// The line on which a row of the batch ends. The row that caused an error follows the last.
    pub fn line_of(&self, row: usize) -> u64 {
        self.lines[row]
    }

    fn fail(&mut self, error: CsvError) -> Result<(), CsvError> {
        self.lines.push(self.reader.line());
        Err(error)
    }

    #[inline]
    fn end_row(&mut self, line: u64) -> Result<(), CsvError> {
        let ends = &self.ends[..std::mem::take(&mut self.cells)];
        let text = &self.data[self.row_start..self.filled];
        if text.trim_ascii_start().is_empty() {
            self.filled = self.row_start;
            return Ok(());
        }
        self.lines.push(line);
        let boundary = |cells: usize| match cells {
            0 => 0,
            _ => ends.get(cells - 1).copied().unwrap_or(text.len()),
        };
        if !text[boundary(self.width)..].trim_ascii_start().is_empty() {
            return Err(CsvError::TooManyCells);
        }
        for (_, at, spans) in &mut self.columns {
            let place = |cells| (self.row_start + boundary(cells)) as u32;
            spans.push((place(*at), place(*at + 1)));
        }
        self.row_start = self.filled;
        Ok(())
    }
}
