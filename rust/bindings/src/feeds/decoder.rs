//! Decoding a connection's frames, and handing each message to its market's listeners.

use std::collections::BTreeMap;

use crossbook_core::venues::{self, Message, Outcome, Trade};
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};
use pyo3::{PyTraverseError, PyVisit};

use super::Book;

/// The most spellings of symbols that are remembered, wanted or not.
const SPELLINGS_MAX: usize = 16_384;

/// Something that the caller must act on, and the market or text that it concerns.
type Notice = (&'static str, Py<PyAny>);

pub(super) fn open(venue: &str, url: &str) -> PyResult<venues::Decoder> {
    venues::Decoder::new(venue, url)
        .ok_or_else(|| PyValueError::new_err(format!("no decoder for the venue {venue:?}")))
}

/// The parts of a Python `Market` that messages go to.
struct Route {
    market: Py<PyAny>,
    book: Py<Book>,
    on_book: Py<PyList>,
    on_trade: Py<PyList>,
    on_last_trade_id: Py<PyList>,
}

impl Route {
    fn new(market: Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self {
            book: market.getattr("book")?.extract()?,
            on_book: market.getattr("on_book")?.extract()?,
            on_trade: market.getattr("on_trade")?.extract()?,
            on_last_trade_id: market.getattr("on_last_trade_id")?.extract()?,
            market: market.unbind(),
        })
    }
}

struct Router {
    find: Py<PyAny>,
    /// By the symbol as frames spell it. `None` is a market that nobody wants.
    routes: BTreeMap<Vec<u8>, Option<Route>>,
}

impl Router {
    fn deliver(
        &mut self,
        py: Python<'_>,
        message: Message,
        now_ns: i64,
    ) -> PyResult<Option<Notice>> {
        let symbol = match message {
            Message::Book(symbol, _)
            | Message::Trade(symbol, _)
            | Message::LastTradeId(symbol, _) => symbol,
            Message::Gap => return Ok(Some(("gap", py.None()))),
            Message::Reconnect => return Ok(Some(("reconnect", py.None()))),
            Message::Error => return Ok(Some(("error", py.None()))),
        };
        let route = match self.routes.get(symbol) {
            Some(route) => route,
            None => self.learn(py, symbol)?,
        };
        let Some(route) = route else { return Ok(None) };
        match message {
            Message::Book(_, update) => {
                let outcome = route.book.get().tracker().apply(&update, now_ns);
                match outcome {
                    Outcome::Unchanged => {}
                    Outcome::Updated => {
                        route
                            .on_book
                            .bind(py)
                            .iter()
                            .try_for_each(|tell| tell.call0().map(drop))?;
                    }
                    Outcome::Turned => return Ok(Some(("turned", route.market.clone_ref(py)))),
                }
            }
            Message::Trade(_, Trade { id, price, size, time_ns, taker_bought, fills, block }) => {
                // The two wide numbers are converted once, however many listen.
                let (price, size) =
                    (price.units().into_pyobject(py)?, size.units().into_pyobject(py)?);
                let row = (id, &price, &size, time_ns, taker_bought, fills, block);
                tell_all(route.on_trade.bind(py), row)?;
            }
            Message::LastTradeId(_, id) => {
                tell_all(route.on_last_trade_id.bind(py), (id,))?;
            }
            _ => {}
        }
        Ok(None)
    }

    #[cold]
    fn learn(&mut self, py: Python<'_>, symbol: &[u8]) -> PyResult<&Option<Route>> {
        if self.routes.len() >= SPELLINGS_MAX {
            self.routes.clear();
        }
        let market = self.find.bind(py).call1((PyBytes::new(py, symbol),))?;
        let route = (!market.is_none()).then(|| Route::new(market)).transpose()?;
        Ok(self.routes.entry(symbol.into()).or_insert(route))
    }
}

fn tell_all<'py>(
    listeners: &Bound<'py, PyList>,
    arguments: impl PyCallArgs<'py> + Copy,
) -> PyResult<()> {
    listeners.iter().try_for_each(|tell| tell.call1(arguments).map(drop))
}

#[pyclass(module = "crossbook._core.feeds")]
pub struct Decoder {
    decoder: venues::Decoder,
    router: Router,
    notify: Py<PyAny>,
}

#[pymethods]
impl Decoder {
    #[new]
    fn new(venue: &str, url: &str, find: Py<PyAny>, notify: Py<PyAny>) -> PyResult<Self> {
        Ok(Self {
            decoder: open(venue, url)?,
            router: Router { find, routes: BTreeMap::new() },
            notify,
        })
    }

    #[pyo3(signature = (frame, received_ns, /))]
    fn feed(&mut self, frame: &Bound<'_, PyBytes>, received_ns: i64) -> PyResult<()> {
        let py = frame.py();
        let notify =
            |(what, subject): Notice| self.notify.call1(py, (what, subject, frame)).map(drop);
        let mut told = Ok(());
        let decoded = self.decoder.decode(frame.as_bytes(), |message| {
            if told.is_ok() {
                let notice = self.router.deliver(py, message, received_ns);
                told = notice.and_then(|notice| notice.map_or(Ok(()), notify));
            }
        });
        told?;
        decoded.or_else(|error| notify(("unreadable", error.to_string().into_pyobject(py)?.into())))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        for route in self.router.routes.values().flatten() {
            visit.call(&route.market)?;
            [&route.on_book, &route.on_trade, &route.on_last_trade_id]
                .into_iter()
                .try_for_each(|listeners| visit.call(listeners))?;
        }
        visit.call(&self.router.find)?;
        visit.call(&self.notify)
    }
}
