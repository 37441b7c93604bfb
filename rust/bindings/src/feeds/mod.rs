//! `crossbook._core.feeds`.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

mod book;
mod capture;
mod decoder;

pub use book::Book;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Book>()?;
    module.add_class::<decoder::Decoder>()?;
    module.add_function(wrap_pyfunction!(capture::parse_records, module)?)?;
    module.add_function(wrap_pyfunction!(to_units, module)?)
}

#[pyfunction]
fn to_units(text: &str) -> PyResult<i128> {
    Ok(book::amount("amount", text)?.units())
}

fn value_error(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}
