//! What a call on an `OrderBook` did.

use crossbook_core::matching::{CloseReason, Event, Refusal, Sink};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use super::enums::Member;
use super::records::{CLOSED, FILL, STATE_CHANGE};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Status {
    #[default]
    Resting,
    Parked,
    Filled,
    Cancelled,
    Refused,
}

impl Status {
    pub const ALL: &[Self] =
        &[Self::Resting, Self::Parked, Self::Filled, Self::Cancelled, Self::Refused];

    pub fn code(self) -> &'static str {
        ["resting", "parked", "filled", "cancelled", "refused"][self as usize]
    }
}

/// A sink for calls whose result says it all.
pub struct Discard;

impl Sink for Discard {
    #[inline(always)]
    fn emit(&mut self, _: Event) {}
}

/// Keeps the events that a caller is told of, and follows the status of one order.
#[derive(Default)]
pub struct Recorder {
    order_id: u64,
    status: Status,
    notes: Vec<Note>,
}

/// A `Fill`'s fields.
type Trade = (u64, u64, u64, u64);

#[derive(Clone, Copy)]
enum Note {
    Fill(Trade),
    Triggered(u64),
    Closed(u64, CloseReason, u64),
}

impl Sink for Recorder {
    #[inline(always)]
    fn emit(&mut self, event: Event) {
        let mut follow = |id, status| {
            if id == self.order_id {
                self.status = status;
            }
        };
        match event {
            Event::Rested { id, .. } => follow(id, Status::Resting),
            Event::Parked { id } => follow(id, Status::Parked),
            Event::Closed { id, reason: CloseReason::Filled, .. } => follow(id, Status::Filled),
            Event::Closed { id, reason, left } => {
                follow(id, Status::Cancelled);
                self.notes.push(Note::Closed(id, reason, left));
            }
            Event::Fill(it) => {
                self.notes.push(Note::Fill((it.maker_id, it.taker_id, it.price, it.quantity)))
            }
            Event::Triggered { id } => self.notes.push(Note::Triggered(id)),
            Event::Refilled { .. } | Event::Amended { .. } => {}
        }
    }
}

type Records<'py> = PyResult<Vec<Bound<'py, PyAny>>>;

impl Recorder {
    #[inline(always)]
    pub fn following(order_id: u64, status: Status) -> Self {
        Self { order_id, status, notes: Vec::new() }
    }

    #[inline(always)]
    pub fn report(
        self,
        py: Python<'_>,
        result: Result<(), Refusal>,
    ) -> PyResult<Bound<'_, Report>> {
        // Most orders only rest. They share one report, which names no order.
        static RESTED: PyOnceLock<Py<Report>> = PyOnceLock::new();
        if result.is_ok() && self.status == Status::Resting && self.notes.is_empty() {
            let rested = RESTED.get_or_try_init(py, || Py::new(py, Report::default()))?;
            return Ok(rested.bind(py).clone());
        }
        Bound::new(py, Report { recorded: self, refusal: result.err() })
    }

    pub fn state_change<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        STATE_CHANGE.make(py, (self.fills(py)?, self.triggered(), self.closed(py)?))
    }

    pub fn closed_ids(&self) -> Vec<u64> {
        self.closes().map(|(id, ..)| id).collect()
    }

    fn trades(&self) -> impl Iterator<Item = Trade> {
        self.notes.iter().filter_map(|note| match *note {
            Note::Fill(trade) => Some(trade),
            _ => None,
        })
    }

    fn closes(&self) -> impl Iterator<Item = (u64, &'static str, u64)> {
        self.notes.iter().filter_map(|note| match *note {
            Note::Closed(id, reason, left) => Some((id, reason.code(), left)),
            _ => None,
        })
    }

    fn fills<'py>(&self, py: Python<'py>) -> Records<'py> {
        self.trades().map(|fields| FILL.make(py, fields)).collect()
    }

    fn closed<'py>(&self, py: Python<'py>) -> Records<'py> {
        self.closes().map(|fields| CLOSED.make(py, fields)).collect()
    }

    fn triggered(&self) -> Vec<u64> {
        let id = |note: &Note| if let Note::Triggered(id) = *note { Some(id) } else { None };
        self.notes.iter().filter_map(id).collect()
    }
}

/// What became of an order, and all that it set off.
#[pyclass(module = "crossbook.matching", frozen)]
#[derive(Default)]
pub struct Report {
    recorded: Recorder,
    refusal: Option<Refusal>,
}

/// A report in a pickle: order id, status, refusal, fills, triggered stops and closed orders.
type Saved<T> = (u64, Member<Status>, Option<T>, Vec<Trade>, Vec<u64>, Vec<(u64, T, u64)>);

impl Report {
    fn save(&self) -> Saved<&'static str> {
        let it = &self.recorded;
        let (trades, closes) = (it.trades().collect(), it.closes().collect());
        (
            it.order_id,
            self.status(),
            self.refusal.map(Refusal::code),
            trades,
            it.triggered(),
            closes,
        )
    }
}

#[pymethods]
impl Report {
    /// Where the order stands now.
    #[getter]
    fn status(&self) -> Member<Status> {
        Member(if self.refusal.is_some() { Status::Refused } else { self.recorded.status })
    }

    /// Every trade in order, with those of any stops that were triggered.
    #[getter]
    fn fills<'py>(&self, py: Python<'py>) -> Records<'py> {
        self.recorded.fills(py)
    }

    /// The lots that this order traded during the call.
    #[getter]
    fn filled(&self) -> u128 {
        let id = self.recorded.order_id;
        let own = self.recorded.trades().filter(|&(maker, taker, ..)| id == maker || id == taker);
        own.map(|(.., quantity)| u128::from(quantity)).sum()
    }

    /// The stable code of why the order was refused or cancelled.
    #[getter]
    fn reason(&self) -> Option<&'static str> {
        let own_close = || self.recorded.closes().find(|close| close.0 == self.recorded.order_id);
        self.refusal.map(Refusal::code).or_else(|| Some(own_close()?.1))
    }

    /// The rule that a refused order broke, in words.
    #[getter]
    fn message(&self) -> Option<String> {
        self.refusal.map(|refusal| refusal.to_string())
    }

    /// The ids of the stops that ran, in order.
    #[getter]
    fn triggered(&self) -> Vec<u64> {
        self.recorded.triggered()
    }

    /// The orders that ended with lots untraded, this one included.
    #[getter]
    fn closed<'py>(&self, py: Python<'py>) -> Records<'py> {
        self.recorded.closed(py)
    }

    #[staticmethod]
    fn _restore(saved: Saved<String>) -> PyResult<Self> {
        let (order_id, Member(status), refusal, trades, triggered, closes) = saved;
        let unknown = || PyValueError::new_err("the report needs a newer release of crossbook");
        let mut notes: Vec<_> = trades.into_iter().map(Note::Fill).collect();
        notes.extend(triggered.into_iter().map(Note::Triggered));
        for (id, reason, left) in closes {
            let reason = CloseReason::from_code(reason.as_bytes()).ok_or_else(unknown)?;
            notes.push(Note::Closed(id, reason, left));
        }
        let refusal = refusal.map(|code| Refusal::from_code(code.as_bytes()).ok_or_else(unknown));
        Ok(Self { recorded: Recorder { order_id, status, notes }, refusal: refusal.transpose()? })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<Self>().getattr("_restore")?, (self.save(),)).into_pyobject(py)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.save() == other.save()
    }

    fn __repr__(report: &Bound<'_, Self>) -> PyResult<String> {
        let mut parts = vec![report.get().status().0.code().to_owned()];
        for name in ["reason", "fills", "triggered"] {
            let value = report.getattr(name)?;
            if value.is_truthy()? {
                parts.push(format!("{name}={}", value.repr()?));
            }
        }
        Ok(format!("<Report {}>", parts.join(" ")))
    }
}
