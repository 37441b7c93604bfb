//! Records and answers on their way out.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ffi::c_int;
use std::sync::Arc;

use crossbook_core::exchange::{self, Entry, asset_name};
use crossbook_core::wire::{classic, resp, v1};
use pyo3::exceptions::PyIndexError;
use pyo3::ffi;
use pyo3::prelude::*;

use super::damaged;

// Bytes for each event, so that a buffer seldom has to grow.
const MESSAGE_SIZE_USUAL: usize = 160;
const ENTRY_SIZE_USUAL: usize = 400;

#[pyclass(module = "crossbook._core.exchange", frozen)]
pub struct Record(pub Arc<exchange::Record>);

impl Record {
    fn room_for(&self, after: u64, through: u64, event_size: usize) -> resp::Arguments {
        let (first, last) = (self.0.first_sequence(), self.0.last_sequence());
        let events = through.min(last).saturating_sub(after.max(first - 1));
        resp::Arguments::with_capacity(events as usize * event_size)
    }

    fn spell<'a>(
        &'a self,
        entries: impl Iterator<Item = Entry<'a>>,
        public: bool,
    ) -> impl Iterator<Item = (u64, Vec<u8>)> {
        let writer = v1::Writer::new(&self.0);
        entries.filter_map(move |entry| {
            let event = if public { writer.public_trade(&entry)? } else { writer.event(&entry) };
            Some((entry.sequence, event))
        })
    }
}

#[pymethods]
impl Record {
    #[new]
    fn new(data: &[u8]) -> PyResult<Self> {
        Ok(Self(Arc::new(exchange::Record::decode(data.to_vec()).map_err(damaged)?)))
    }

    #[getter]
    fn data(&self) -> &[u8] {
        self.0.data()
    }

    #[getter]
    fn first_sequence(&self) -> u64 {
        self.0.first_sequence()
    }

    #[getter]
    fn last_sequence(&self) -> u64 {
        self.0.last_sequence()
    }

    #[getter]
    fn time_ns(&self) -> u64 {
        self.0.time_ns()
    }

    #[getter]
    fn checksum(&self) -> u32 {
        self.0.checksum()
    }

    #[getter]
    fn previous_checksum(&self) -> u32 {
        self.0.previous_checksum()
    }

    #[pyo3(signature = (after=0, limit=None, *, user=None, pair=None, trades=false, public=false))]
    fn events(
        &self,
        after: u64,
        limit: Option<usize>,
        user: Option<&str>,
        pair: Option<&str>,
        trades: bool,
        public: bool,
    ) -> Vec<(u64, Vec<u8>)> {
        let pair = pair.map(asset_name);
        let filter = v1::Filter { user, pair: pair.as_deref(), trades };
        self.spell(filter.entries(&self.0, after), public)
            .take(limit.unwrap_or(usize::MAX))
            .collect()
    }

    #[pyo3(signature = (sequences, *, public=false))]
    fn events_at(&self, sequences: Vec<u64>, public: bool) -> Vec<(u64, Vec<u8>)> {
        self.spell(sequences.into_iter().filter_map(|it| self.0.entry(it)), public).collect()
    }

    fn pairs(&self) -> Vec<&str> {
        self.0.markets().map(|market| &*market.name).collect()
    }

    fn users(&self) -> HashSet<Cow<'_, str>> {
        let mut users = HashSet::new();
        self.0.entries(0).for_each(|entry| users.extend(entry.users()));
        users.into_iter().map(String::from_utf8_lossy).collect()
    }

    fn closed_order(&self, sequence: u64) -> Option<Vec<u8>> {
        v1::closed_order(&self.0, sequence)
    }

    fn classic_messages(&self, after: u64, through: u64) -> Arguments {
        let mut out = self.room_for(after, through, MESSAGE_SIZE_USUAL);
        classic::messages(&self.0, after, through, &mut out);
        Arguments(out)
    }

    fn stream_entries(&self, after: u64, through: u64) -> Arguments {
        let mut out = self.room_for(after, through, ENTRY_SIZE_USUAL);
        v1::Writer::new(&self.0).stream_entries(after, through, &mut out);
        Arguments(out)
    }
}

#[pyclass(module = "crossbook._core.exchange", frozen)]
pub struct Arguments(resp::Arguments);

#[pymethods]
impl Arguments {
    #[getter]
    fn count(&self) -> usize {
        self.0.count
    }

    unsafe fn __getbuffer__(
        owner: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let data = &owner.get().0.data;
        let (start, size) = (data.as_ptr().cast_mut().cast(), data.len().cast_signed());
        // SAFETY: CPython passes a view to fill. It is read-only, and keeps `owner` alive, which is
        // frozen.
        match unsafe { ffi::PyBuffer_FillInfo(view, owner.as_ptr(), start, size, 1, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(owner.py())),
        }
    }
}

#[pyclass(module = "crossbook._core.exchange", frozen)]
pub struct Outcome(pub exchange::Outcome);

#[pymethods]
impl Outcome {
    #[getter]
    fn record(&self) -> Option<Record> {
        self.0.record.clone().map(Record)
    }

    fn answer(&self, position: usize) -> PyResult<(Option<&'static str>, Vec<u8>)> {
        let (record, entries) =
            self.0.answer(position).ok_or_else(|| PyIndexError::new_err(position))?;
        Ok(v1::answer(record, &entries))
    }
}
