//! `crossbook._core.feeds`.

use crossbook_core::decimal::Fixed;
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
    Ok(amount("amount", text)?.units())
}

/// `text` as a number. An error calls it by `name`.
pub fn decimal(name: &str, text: &str) -> PyResult<Fixed> {
    text.parse().map_err(|error| value_error(format!("the {name} {text:?} {error}")))
}

fn amount(name: &str, text: &str) -> PyResult<Fixed> {
    match decimal(name, text)? {
        value if value >= Fixed::ZERO => Ok(value),
        _ => Err(value_error(format!("the {name} {text:?} is negative"))),
    }
}

fn value_error(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}
