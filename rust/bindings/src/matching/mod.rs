//! `crossbook._core.matching`.

use pyo3::prelude::*;

mod book;
mod columns;
pub mod enums;
mod gil_cell;
mod records;
mod report;
mod runs;
mod shortcuts;

/// Where users import these types from, and so what pickles name.
const PUBLIC_MODULE: &str = "crossbook.matching";

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    enums::register(module)?;
    records::register(module)?;
    module.add_class::<report::Report>()?;
    module.add_class::<book::OrderBook>()?;
    runs::register(module)?;
    shortcuts::install(module.py())
}
