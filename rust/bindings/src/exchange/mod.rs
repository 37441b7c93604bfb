//! `crossbook._core.exchange`. Its stub holds the documentation.

use crossbook_core::{exchange, wire};
use pyo3::create_exception;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

mod commands;
mod record;
mod state;

create_exception!(crossbook._core.exchange, RefusedError, PyException);
create_exception!(crossbook._core.exchange, DamagedError, PyException);
create_exception!(crossbook._core.exchange, PanickedError, PyException);

fn refused(reason: exchange::Reason) -> PyErr {
    RefusedError::new_err((reason.code(), reason.to_string()))
}

fn damaged(fault: exchange::Damaged) -> PyErr {
    DamagedError::new_err(fault.to_string())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add("COMMAND_SIZE_MAX", wire::COMMAND_SIZE_MAX)?;
    module.add("ID_SIZE_MAX", wire::ID_SIZE_MAX)?;
    module.add("RECEIPT_LIFE_NS", exchange::RECEIPT_LIFE_NS)?;
    module.add("DamagedError", py.get_type::<DamagedError>())?;
    module.add("PanickedError", py.get_type::<PanickedError>())?;
    module.add("RefusedError", py.get_type::<RefusedError>())?;
    module.add_class::<commands::Commands>()?;
    module.add_class::<commands::Subscription>()?;
    module.add_class::<record::Arguments>()?;
    module.add_class::<record::Outcome>()?;
    module.add_class::<record::Record>()?;
    module.add_class::<state::Frozen>()?;
    module.add_class::<state::State>()
}
