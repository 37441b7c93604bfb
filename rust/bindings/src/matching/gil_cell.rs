//! Checked borrowing with no atomic operation.
//!
//! PyO3's own check is atomic, so each call waits for the writes of the one before it. In a book of
//! millions those writes miss the cache.

use std::cell::{Ref, RefCell, RefMut};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

pub struct GilCell<T>(RefCell<T>);

// SAFETY: a borrow begins only with the GIL, which the module declares that it needs. It ends with
// the GIL too: a guard lives no longer than its token, and is not `Send`, so it cannot move into
// `Python::detach`. A shared borrow can reach another thread through that call, hence `Sync`.
unsafe impl<T: Send + Sync> Sync for GilCell<T> {}

impl<T> GilCell<T> {
    pub fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    #[inline(always)]
    pub fn read<'a>(&'a self, _: Python<'a>) -> PyResult<Ref<'a, T>> {
        self.0.try_borrow().map_err(in_use)
    }

    #[inline(always)]
    pub fn write<'a>(&'a self, _: Python<'a>) -> PyResult<RefMut<'a, T>> {
        self.0.try_borrow_mut().map_err(in_use)
    }
}

#[cold]
fn in_use<E>(_: E) -> PyErr {
    PyRuntimeError::new_err("the book is in use by another thread")
}
