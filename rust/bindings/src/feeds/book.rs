//! A venue's book, shared between its decoder and whatever consolidates it.

use std::ops::Deref;
use std::sync::{Mutex, MutexGuard};

use crossbook_core::venues::{Level, Outcome, Side, Suspension, Tracker, VenueBook};
use pyo3::prelude::*;

use super::amount;

type Rows = Vec<(String, String)>;

#[pyclass(frozen, module = "crossbook._core.feeds")]
#[derive(Default)]
pub struct Book(Mutex<Tracker>);

struct Locked<'a>(MutexGuard<'a, Tracker>);

impl Deref for Locked<'_> {
    type Target = VenueBook;

    fn deref(&self) -> &VenueBook {
        &self.0.book
    }
}

impl Book {
    /// The book itself. Do not call into Python while holding it.
    pub fn lock(&self) -> impl Deref<Target = VenueBook> + '_ {
        Locked(self.tracker())
    }

    pub(super) fn tracker(&self) -> MutexGuard<'_, Tracker> {
        self.0.lock().expect("an update panicked half way")
    }

    /// Changes the book by the caller's own levels, unless one of their numbers is bad.
    fn edit(
        &self,
        change: fn(&mut VenueBook, &[Level], &[Level]),
        [bids, asks]: [Rows; 2],
        received_ns: i64,
        venue_time_ns: Option<i64>,
    ) -> PyResult<()> {
        let (bids, asks) = (levels(&bids)?, levels(&asks)?);
        let book = &mut self.tracker().book;
        change(book, &bids, &asks);
        book.stamp(venue_time_ns, received_ns);
        Ok(())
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
        self.edit(VenueBook::replace, [bids, asks], received_ns, venue_time_ns)
    }

    fn update(&self, bids: Rows, asks: Rows, received_ns: i64) -> PyResult<()> {
        self.edit(VenueBook::update, [bids, asks], received_ns, None)
    }

    fn invalidate(&self, reason: String) {
        self.tracker().fail(reason);
    }

    fn guard(&self, depth: usize) {
        self.tracker().guarded_depth = Some(depth);
    }

    fn check(&self, now_ns: i64) -> bool {
        self.tracker().check(now_ns) != Outcome::Unchanged
    }

    #[getter]
    fn runs_short(&self) -> bool {
        self.tracker().runs_short()
    }

    #[getter]
    fn is_silent(&self) -> bool {
        self.tracker().suspension() == Some(Suspension::Silent)
    }

    #[getter]
    fn is_halted(&self) -> bool {
        self.tracker().suspension() == Some(Suspension::Halted)
    }

    #[getter]
    fn has_diffs(&self) -> bool {
        self.tracker().has_diffs()
    }

    fn restore(
        &self,
        venue: &str,
        body: &[u8],
        depth: Option<usize>,
        received_ns: i64,
    ) -> PyResult<bool> {
        let mut decoder = super::decoder::open(venue, "")?;
        let snapshot = decoder.snapshot(body, depth).map_err(super::value_error)?;
        Ok(self.tracker().restore(&snapshot, received_ns) != Outcome::Unchanged)
    }
}

fn levels(rows: &Rows) -> PyResult<Vec<Level>> {
    let level = |(price, size): &(String, String)| {
        Ok(Level { price: amount("price", price)?, size: amount("size", size)? })
    };
    rows.iter().map(level).collect()
}
