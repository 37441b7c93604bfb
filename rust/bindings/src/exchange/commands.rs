//! Commands on their way in.

use std::collections::HashSet;

use crossbook_core::exchange::{Batch, Request, Source};
use crossbook_core::wire::{COMMAND_SIZE_MAX, classic, resp, v1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::record::Record;
use super::refused;

#[pyclass(module = "crossbook._core.exchange")]
#[derive(Default)]
pub struct Commands(pub Batch);

#[pymethods]
impl Commands {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __len__(&self) -> usize {
        self.0.requests.len()
    }

    #[staticmethod]
    #[pyo3(signature = (text, action=None))]
    fn parse(text: &[u8], action: Option<&str>) -> PyResult<Self> {
        Ok(Self(vec![v1::command(text, action).map_err(refused)?].into()))
    }

    #[staticmethod]
    fn parse_batch(text: &[u8], length_max: usize) -> PyResult<Self> {
        Ok(Self(v1::batch(text, length_max).map_err(refused)?.into()))
    }

    #[staticmethod]
    fn classic_pair(base: &str, quote: &str) -> PyResult<Self> {
        Ok(Self(vec![classic::add_pair(base, quote).map_err(refused)?].into()))
    }

    #[staticmethod]
    fn from_stream(texts: Vec<PyBackedBytes>, cursor: (u64, u64)) -> Self {
        let requests = texts.iter().map(|text| v1::stream_entry(text)).collect();
        Self(Batch { requests, stream_cursor: Some(cursor) })
    }

    #[staticmethod]
    fn of(record: &Record) -> Self {
        Self(record.0.requests().collect::<Vec<_>>().into())
    }

    fn salvage(&self) -> Self {
        let irreplaceable = self.0.requests.iter().filter(|it| it.source == Source::Channel);
        Self(irreplaceable.cloned().collect::<Vec<_>>().into())
    }

    fn absorb(&mut self, other: &mut Self) {
        self.0.absorb(&mut other.0);
    }

    fn receipt_keys(&self) -> Vec<[u8; 16]> {
        self.0.receipt_keys().collect()
    }

    fn needs_admin(&self) -> bool {
        self.0.requests.iter().any(Request::needs_admin)
    }

    fn origins(&self) -> HashSet<u64> {
        self.0.requests.iter().filter_map(|request| Some(request.address()?.origin)).collect()
    }

    #[pyo3(signature = (origins, *, keep=false))]
    fn discard(&mut self, origins: HashSet<u64>, keep: bool) {
        let is_named = |it: &Request| it.address().is_some_and(|id| origins.contains(&id.origin));
        self.0.requests.retain(|request| is_named(request) == keep);
    }
}

#[pyclass(module = "crossbook._core.exchange")]
#[derive(Default)]
pub struct Subscription(resp::Subscription);

#[pymethods]
impl Subscription {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn feed(&mut self, data: &[u8]) -> PyResult<Commands> {
        let mut requests = Vec::with_capacity(data.len() / 128);
        self.0
            .feed(data, COMMAND_SIZE_MAX, |text| requests.push(classic::message(text)))
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(Commands(requests.into()))
    }
}
