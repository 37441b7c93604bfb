//! `crossbook._core.consolidation`.

use crossbook_core::consolidation::{self, Amount, Consolidator, Header, Leg, Shape, Source};
use crossbook_core::decimal::Fixed;
use crossbook_core::venues::Side;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::feeds::{Book, decimal};

/// Quantity, notional, best price, worst price, and whether the book was too shallow.
type LegFields = (String, String, Option<String>, Option<String>, bool);

#[pyclass(module = "crossbook._core.consolidation")]
struct View {
    instrument: String,
    sources: Vec<Source>,
    books: Vec<Py<Book>>,
    depth: usize,
    consolidator: Consolidator,
}

#[pymethods]
impl View {
    #[new]
    #[pyo3(signature = (instrument, sources, depth, grouping=None))]
    fn new(
        instrument: String,
        mut sources: Vec<(String, String, Py<Book>)>,
        depth: usize,
        grouping: Option<&str>,
    ) -> PyResult<Self> {
        let grouping = grouping.map(|step| positive("grouping", step)).transpose()?;
        sources.sort_by(|a, b| (&a.0, &a.1).cmp(&(&b.0, &b.1)));
        let (sources, books) = sources
            .into_iter()
            .map(|(venue, symbol, book)| (Source { venue, symbol }, book))
            .unzip();
        let consolidator = Consolidator::new(Shape { depth, grouping });
        Ok(Self { instrument, sources, books, depth, consolidator })
    }

    fn refresh(&mut self) -> bool {
        self.consolidator.refresh(self.books.iter().map(|book| book.get().lock()))
    }

    fn summary(&self) -> Vec<u8> {
        consolidation::encode_summary(self.consolidator.top(), &self.sources)
    }

    #[pyo3(signature = (sequence, time_ns, heartbeat=false))]
    fn message(&self, sequence: u64, time_ns: i64, heartbeat: bool) -> Vec<u8> {
        let header = Header { instrument: &self.instrument, sequence, time_ns, heartbeat };
        consolidation::encode_book(self.consolidator.top(), &self.sources, header)
    }

    fn cells(&self) -> Vec<u8> {
        consolidation::encode_cells(self.consolidator.top(), &self.sources, self.depth)
    }
}

#[pyfunction]
#[pyo3(signature = (books, amount, *, buy, is_total))]
fn route(
    books: Vec<(Py<Book>, String)>,
    amount: &str,
    buy: bool,
    is_total: bool,
) -> PyResult<(Vec<LegFields>, bool)> {
    let amount = match is_total {
        true => Amount::Total(positive("total", amount)?),
        false => Amount::Quantity(positive("quantity", amount)?),
    };
    let mut held = Vec::new();
    for (at, (book, fee)) in books.iter().enumerate() {
        if books[..at].iter().any(|(earlier, _)| earlier.is(book)) {
            return Err(PyValueError::new_err("a book is given twice"));
        }
        let rate = fee_rate(fee)?;
        held.push((book.get().lock(), rate));
    }
    let books: Vec<_> = held.iter().map(|(book, rate)| (&**book, *rate)).collect();
    let side = if buy { Side::Ask } else { Side::Bid };
    let (legs, filled) = consolidation::route(&books, side, amount);
    Ok((legs.iter().map(leg_fields).collect(), filled))
}

#[pyfunction]
fn check_fee(fee: &str) -> PyResult<()> {
    fee_rate(fee).map(drop)
}

fn fee_rate(text: &str) -> PyResult<Fixed> {
    match decimal("fee", text)? {
        rate if (Fixed::ZERO..Fixed::ONE).contains(&rate) => Ok(rate),
        rate => Err(PyValueError::new_err(format!("the fee {rate} is not 0 or more and below 1"))),
    }
}

fn leg_fields(leg: &Leg) -> LegFields {
    (
        format!("{}e-{}", leg.quantity, Fixed::PLACES),
        format!("{}e-{}", leg.notional, 2 * Fixed::PLACES),
        leg.best_price.map(|price| price.to_string()),
        leg.worst_price.map(|price| price.to_string()),
        leg.too_shallow,
    )
}

fn positive(name: &str, text: &str) -> PyResult<Fixed> {
    match decimal(name, text)? {
        value if value > Fixed::ZERO => Ok(value),
        _ => Err(PyValueError::new_err(format!("the {name} {text:?} is not above zero"))),
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<View>()?;
    module.add_function(wrap_pyfunction!(check_fee, module)?)?;
    module.add_function(wrap_pyfunction!(route, module)?)
}
