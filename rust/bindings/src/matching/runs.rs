//! Running tables and files. `crossbook.matching` prepares their columns.

use std::mem::take;

use crossbook_core::decimal::Step;
use crossbook_core::matching::table::{
    BadCell, Column, CsvReader, Field, Fills, Grid, Notes, Runner,
};
use crossbook_core::matching::{Book, CloseReason, Refusal};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::book::{CrossbookError, OrderBook};
use super::columns::{InputColumn, OutputColumn, field};

fn grid(tick_size: &str, lot_size: &str) -> PyResult<Grid> {
    let step = |name, text: &str| {
        let error = |error| CrossbookError::new_err(format!("the {name} size {text:?} {error}"));
        text.parse::<Step>().map_err(error)
    };
    Ok(Grid { tick: step("tick", tick_size)?, lot: step("lot", lot_size)?, is_continental: false })
}

fn views(columns: &[InputColumn], rows: usize) -> PyResult<Vec<(Field, Column<'_>)>> {
    columns.iter().map(|column| column.view(rows)).collect()
}

/// A table's run, whose results stay in memory. Rows count from 0.
#[pyclass(module = "crossbook._core.matching")]
struct TableRun(Runner);

#[pymethods]
impl TableRun {
    #[new]
    fn new(tick_size: &str, lot_size: &str) -> PyResult<Self> {
        Ok(Self(Runner::new(grid(tick_size, lot_size)?, 0)))
    }

    /// Apply rows without the GIL. A bad cell stops them, and its row, column and fault return.
    fn apply(
        &mut self,
        py: Python<'_>,
        book: &OrderBook,
        columns: Vec<InputColumn>,
        rows: usize,
    ) -> PyResult<Option<(u64, &'static str, String)>> {
        let columns = views(&columns, rows)?;
        let book = &mut *book.0.write(py)?;
        let bad = py.detach(|| self.0.run(book, &columns, rows)).err();
        Ok(bad.map(|bad| (self.0.outcome.row, bad.field.code(), bad.problem)))
    }

    /// The columns of the fills, the refusals and the closed orders.
    fn take(&mut self) -> ([OutputColumn; 5], [OutputColumn; 3], [OutputColumn; 3]) {
        let outcome = take(&mut self.0.outcome);
        let Fills { maker_id, taker_id, price, quantity, row } = outcome.fills;
        let notes = |it: Notes| [it.row.into(), it.order_id.into(), it.reason.into()];
        let fills = [maker_id, taker_id, price, quantity, row].map(OutputColumn::from);
        (fills, notes(outcome.refusals), notes(outcome.closed))
    }
}

/// A file's run through a book of its own, whose results leave as CSV. Rows count from 1.
#[pyclass(module = "crossbook._core.matching")]
struct FileRun {
    csv: Option<CsvReader>,
    matcher: Matcher,
}

struct Matcher {
    book: Book,
    runner: Runner,
    fills: Vec<u8>,
    refusals: Vec<u8>,
}

impl Matcher {
    fn apply(&mut self, columns: &[(Field, Column<'_>)], rows: usize) -> Result<(), BadCell> {
        let first_row = self.runner.outcome.row;
        let result = self.runner.run(&mut self.book, columns, rows);
        self.runner.drain_as_csv(columns, first_row, &mut self.fills, &mut self.refusals);
        result
    }
}

#[pymethods]
impl FileRun {
    #[new]
    fn new(tick_size: &str, lot_size: &str) -> PyResult<Self> {
        let runner = Runner::new(grid(tick_size, lot_size)?, 1);
        let matcher = Matcher { book: Book::new(), runner, fills: vec![], refusals: vec![] };
        Ok(Self { csv: None, matcher })
    }

    /// How many rows have been applied.
    #[getter]
    fn rows(&self) -> u64 {
        self.matcher.runner.outcome.row - 1
    }

    /// Apply rows from columns.
    fn apply(&mut self, py: Python<'_>, columns: Vec<InputColumn>, rows: usize) -> PyResult<()> {
        let columns = views(&columns, rows)?;
        let result = py.detach(|| self.matcher.apply(&columns, rows));
        result.map_err(|bad| CrossbookError::new_err(format!("row {}, {bad}", self.rows() + 1)))
    }

    /// Expect the CSV that follows a header, in which None is a column to ignore.
    fn start_csv(&mut self, separator: u8, header: Vec<Option<String>>, line: u32) -> PyResult<()> {
        let header = header.iter().map(|name| name.as_deref().map(field).transpose());
        let header = header.collect::<PyResult<Vec<_>>>()?;
        // Spreadsheets separate with semicolons where the comma is the decimal mark.
        let grid = Grid { is_continental: separator == b';', ..self.matcher.runner.grid() };
        self.matcher.runner = Runner::new(grid, 1);
        self.csv = Some(CsvReader::new(separator, &header, line.into()));
        Ok(())
    }

    /// Apply the rows that these bytes complete. Empty bytes, after a line end, end the file.
    fn apply_csv(&mut self, py: Python<'_>, mut data: &[u8]) -> PyResult<()> {
        let Self { csv: Some(csv), matcher } = self else {
            return Err(PyValueError::new_err("no CSV has been started"));
        };
        let applied = py.detach(|| {
            loop {
                let read = csv.read(&mut data);
                let applied = matcher.apply(&csv.columns(), csv.rows());
                applied.map_err(|bad| format!("row {}, {bad}", csv.line_of(bad.index)))?;
                read.map_err(|error| format!("row {}: {error}", csv.line_of(csv.rows())))?;
                if data.is_empty() {
                    return Ok(());
                }
            }
        });
        applied.map_err(|message: String| {
            self.csv = None;
            CrossbookError::new_err(message)
        })
    }

    /// The lines of fills and of refusals since the last call.
    fn take<'py>(&mut self, py: Python<'py>) -> (Bound<'py, PyBytes>, Bound<'py, PyBytes>) {
        let Matcher { fills, refusals, .. } = &mut self.matcher;
        (PyBytes::new(py, &take(fills)), PyBytes::new(py, &take(refusals)))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    fn codes<T: Copy>(all: &[T], code: fn(T) -> &'static str) -> Vec<&'static str> {
        all.iter().copied().map(code).collect()
    }
    module.add("FIELDS", codes(Field::ALL, Field::code))?;
    module.add("REFUSALS", codes(Refusal::ALL, Refusal::code))?;
    module.add("CLOSE_REASONS", codes(CloseReason::ALL, CloseReason::code))?;
    module.add_class::<OutputColumn>()?;
    module.add_class::<TableRun>()?;
    module.add_class::<FileRun>()
}
