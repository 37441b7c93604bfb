//! A venue's book, shared between its decoder and whatever consolidates it.

use std::ops::DerefMut;
use std::sync::Mutex;

use crossbook_core::decimal::Fixed;
use crossbook_core::venues::{Level, Side, VenueBook};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

type Rows = Vec<(String, String)>;

#[pyclass(frozen, module = "crossbook._core.feeds")]
#[derive(Default)]
pub struct Book(Mutex<VenueBook>);

impl Book {
    /// The book itself. Do not call into Python while holding it.
    pub fn lock(&self) -> impl DerefMut<Target = VenueBook> + '_ {
        self.0.lock().expect("an update panicked half way")
    }
}

#[pymethods]
impl Book {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    #[getter]
    fn state(&self) -> &'static str {
        self.lock().state().name()
    }

    #[getter]
    fn reason(&self) -> String {
        self.lock().reason().to_owned()
    }

    #[getter]
    fn venue_time_ns(&self) -> Option<i64> {
        self.lock().venue_time_ns()
    }

    #[getter]
    fn received_ns(&self) -> i64 {
        self.lock().received_ns()
    }

    fn is_complete(&self, depth: usize) -> bool {
        self.lock().is_complete(depth)
    }

    fn top(&self, depth: usize) -> (Rows, Rows) {
        let book = self.lock();
        let row = |level: Level| (level.price.to_string(), level.size.to_string());
        let rows = |side| book.side(side).iter().take(depth).map(row).collect();
        (rows(Side::Bid), rows(Side::Ask))
    }

    #[pyo3(signature = (bids, asks, received_ns, venue_time_ns=None))]
    fn replace(
        &self,
        bids: Rows,
        asks: Rows,
        received_ns: i64,
        venue_time_ns: Option<i64>,
    ) -> PyResult<()> {
        let (bids, asks) = (levels(&bids)?, levels(&asks)?);
        let mut book = self.lock();
        book.replace(&bids, &asks);
        book.stamp(venue_time_ns, received_ns);
        Ok(())
    }

    #[pyo3(signature = (bids, asks, received_ns, venue_time_ns=None))]
    fn update(
        &self,
        bids: Rows,
        asks: Rows,
        received_ns: i64,
        venue_time_ns: Option<i64>,
    ) -> PyResult<()> {
        let (bids, asks) = (levels(&bids)?, levels(&asks)?);
        let mut book = self.lock();
        book.update(&bids, &asks);
        book.stamp(venue_time_ns, received_ns);
        Ok(())
    }

    fn invalidate(&self, reason: String) {
        self.lock().invalidate(reason);
    }
}

fn levels(rows: &Rows) -> PyResult<Vec<Level>> {
    let amount = |name: &str, text: &str| match text.parse() {
        Ok(value) if value >= Fixed::ZERO => Ok(value),
        Ok(_) => Err(PyValueError::new_err(format!("the {name} {text:?} is negative"))),
        Err(error) => Err(PyValueError::new_err(format!("the {name} {text:?} {error}"))),
    };
    let level = |(price, size): &(String, String)| {
        Ok(Level { price: amount("price", price)?, size: amount("size", size)? })
    };
    rows.iter().map(level).collect()
}
