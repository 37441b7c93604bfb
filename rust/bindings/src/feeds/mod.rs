//! `crossbook._core.feeds`.

use pyo3::prelude::*;

mod book;

pub use book::Book;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Book>()
}
