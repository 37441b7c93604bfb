//! `OrderBook`.

use std::borrow::Borrow;

use crossbook_core::matching::{
    AMOUNT_MAX, Book, DepthLevel, OpenOrder, Options, Order, Refusal, Rules, SelfTrade, Side,
    State, TimeInForce,
};
use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use super::enums::Member;
use super::gil_cell::GilCell;
use super::records::{COST, DEPTH_LEVEL, OPEN_ORDER, QUEUE_PLACE, UNCROSSING};
use super::report::{Discard, Recorder, Report, Status};

pyo3::import_exception!(crossbook.errors, CrossbookError);

type Object<'py> = Bound<'py, PyAny>;

/// An integer amount. One that `T` cannot hold becomes 0, which the book refuses by name.
#[derive(Clone, Copy)]
struct Amount<T = u64>(T);

impl<'a, 'py, T: FromPyObject<'a, 'py, Error = PyErr> + Default> FromPyObject<'a, 'py>
    for Amount<T>
{
    type Error = PyErr;

    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        match object.extract() {
            Err(error) if PyErr::is_instance_of::<PyOverflowError>(&error, object.py()) => {
                Ok(Self(T::default()))
            }
            other => other.map(Self),
        }
    }
}

/// An order book with price-time priority, on whole numbers of ticks and lots.
///
/// An order that breaks a rule is refused in its `Report`, and changes nothing. A book serves one
/// thread at a time. It can be copied and pickled.
#[pyclass(module = "crossbook.matching", frozen)]
pub struct OrderBook(pub GilCell<Book>);

impl OrderBook {
    #[inline(always)]
    pub fn submit<'py, O: Borrow<Options> + Copy>(
        &self,
        py: Python<'py>,
        order: &Order<O>,
    ) -> PyResult<Bound<'py, Report>> {
        let mut recorder = Recorder::following(order.id, Status::Resting);
        let result = self.0.write(py)?.submit(order, &mut recorder);
        recorder.report(py, result)
    }
}

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "each order option is a keyword argument")]
impl OrderBook {
    #[new]
    #[pyo3(signature = (*, min_quantity=None, max_quantity=None, price_band_bps=None))]
    fn new(
        py: Python<'_>,
        min_quantity: Option<Amount>,
        max_quantity: Option<Amount>,
        price_band_bps: Option<Amount<u32>>,
    ) -> PyResult<Self> {
        let book = Self(GilCell::new(Book::new()));
        book.set_rules(py, min_quantity, max_quantity, price_band_bps)?;
        Ok(book)
    }

    /// Place a limit order. With `display` it is an iceberg, and with `stop_price` a stop-limit.
    #[pyo3(signature = (
        order_id, side, price, quantity, time_in_force=Member(TimeInForce::Gtc), *, owner=None,
        self_trade=Member(SelfTrade::Allow), post_only=false, expires_at=None, display=None,
        stop_price=None,
    ))]
    fn limit<'py>(
        &self,
        py: Python<'py>,
        order_id: u64,
        side: Member<Side>,
        price: Amount,
        quantity: Amount,
        time_in_force: Member<TimeInForce>,
        owner: Option<u64>,
        self_trade: Member<SelfTrade>,
        post_only: bool,
        expires_at: Option<u64>,
        display: Option<Amount>,
        stop_price: Option<Amount>,
    ) -> PyResult<Bound<'py, Report>> {
        let order = Order::limit(order_id, side.0, price.0, quantity.0).with(Options {
            owner,
            self_trade: self_trade.0,
            post_only,
            expires_at,
            display: display.map(|it| it.0),
            stop_price: stop_price.map(|it| it.0),
            ..Options::NONE
        });
        self.submit(py, &Order { time_in_force: time_in_force.0, ..order })
    }

    /// Place a market order, which never rests. With `stop_price` it is a stop-market.
    ///
    /// It trades at no worse than `worst_price`. A buy spends at most `spend_cap`, in ticks x lots.
    #[pyo3(signature = (
        order_id, side, quantity, time_in_force=Member(TimeInForce::Gtc), *, owner=None,
        self_trade=Member(SelfTrade::Allow), worst_price=None, spend_cap=None, stop_price=None,
        expires_at=None,
    ))]
    fn market<'py>(
        &self,
        py: Python<'py>,
        order_id: u64,
        side: Member<Side>,
        quantity: Amount,
        time_in_force: Member<TimeInForce>,
        owner: Option<u64>,
        self_trade: Member<SelfTrade>,
        worst_price: Option<Amount>,
        spend_cap: Option<Amount<u128>>,
        stop_price: Option<Amount>,
        expires_at: Option<u64>,
    ) -> PyResult<Bound<'py, Report>> {
        let order = Order::market(order_id, side.0, quantity.0).with(Options {
            owner,
            self_trade: self_trade.0,
            worst_price: worst_price.map(|it| it.0),
            spend_cap: spend_cap.map(|it| it.0),
            stop_price: stop_price.map(|it| it.0),
            expires_at,
            ..Options::NONE
        });
        self.submit(py, &Order { time_in_force: time_in_force.0, ..order })
    }

    /// Cancel an order, or return False if it is not open. A halted book raises CrossbookError.
    fn cancel(&self, py: Python<'_>, order_id: u64) -> PyResult<bool> {
        match self.0.write(py)?.cancel(order_id, &mut Discard) {
            Ok(()) => Ok(true),
            Err(Refusal::UnknownOrder) => Ok(false),
            Err(refusal) => Err(cannot_cancel(refusal)),
        }
    }

    /// Cancel every order, or those of one owner or side, and return their ids.
    #[pyo3(signature = (*, owner=None, side=None))]
    fn cancel_all(
        &self,
        py: Python<'_>,
        owner: Option<u64>,
        side: Option<Member<Side>>,
    ) -> PyResult<Vec<u64>> {
        let mut recorder = Recorder::default();
        self.0.write(py)?.cancel_all(filter(owner, side), &mut recorder).map_err(cannot_cancel)?;
        Ok(recorder.closed_ids())
    }

    /// Set an order's open quantity, its price, or both.
    ///
    /// A smaller quantity keeps its place. With a larger one or a new price it arrives anew.
    #[pyo3(signature = (order_id, *, quantity=None, price=None))]
    fn amend<'py>(
        &self,
        py: Python<'py>,
        order_id: u64,
        quantity: Option<Amount>,
        price: Option<Amount>,
    ) -> PyResult<Bound<'py, Report>> {
        let mut book = self.0.write(py)?;
        let is_parked = book.order(order_id).is_some_and(|open| open.visible == 0);
        let status = if is_parked { Status::Parked } else { Status::Resting };
        let mut recorder = Recorder::following(order_id, status);
        let (price, quantity) = (price.map(|it| it.0), quantity.map(|it| it.0));
        let result = book.amend(order_id, price, quantity, &mut recorder);
        recorder.report(py, result)
    }

    /// Move the clock forward to `now`, and return the ids of the orders that expired.
    fn expire(&self, py: Python<'_>, now: u64) -> PyResult<Vec<u64>> {
        let mut recorder = Recorder::default();
        self.0.write(py)?.expire(now, &mut recorder);
        Ok(recorder.closed_ids())
    }

    /// Replace all limits on incoming orders. The band is in basis points of the last trade.
    #[pyo3(signature = (*, min_quantity=None, max_quantity=None, price_band_bps=None))]
    fn set_rules(
        &self,
        py: Python<'_>,
        min_quantity: Option<Amount>,
        max_quantity: Option<Amount>,
        price_band_bps: Option<Amount<u32>>,
    ) -> PyResult<()> {
        let rules = Rules {
            min_quantity: min_quantity.map_or(1, |it| it.0),
            max_quantity: max_quantity.map_or(AMOUNT_MAX, |it| it.0),
            price_band_bps: price_band_bps.map(|it| it.0),
        };
        self.0
            .write(py)?
            .set_rules(rules)
            .map_err(|refusal| PyValueError::new_err(refusal.to_string()))
    }

    /// Change the state. Opening the book uncrosses what an auction collected.
    fn set_state<'py>(&self, py: Python<'py>, state: Member<State>) -> PyResult<Object<'py>> {
        let mut recorder = Recorder::default();
        self.0.write(py)?.set_state(state.0, &mut recorder);
        recorder.state_change(py)
    }

    /// Which commands the book accepts.
    #[getter]
    fn state(&self, py: Python<'_>) -> PyResult<Member<State>> {
        Ok(Member(self.0.read(py)?.state()))
    }

    /// The highest price bid.
    #[getter]
    fn best_bid(&self, py: Python<'_>) -> PyResult<Option<u64>> {
        Ok(self.0.read(py)?.best(Side::Buy).map(|level| level.price))
    }

    /// The lowest price asked.
    #[getter]
    fn best_ask(&self, py: Python<'_>) -> PyResult<Option<u64>> {
        Ok(self.0.read(py)?.best(Side::Sell).map(|level| level.price))
    }

    /// The price of the latest trade.
    #[getter]
    fn last_price(&self, py: Python<'_>) -> PyResult<Option<u64>> {
        Ok(self.0.read(py)?.last_price())
    }

    /// The lowest and highest price allowed now, if there is a band and a last trade.
    #[getter]
    fn price_band(&self, py: Python<'_>) -> PyResult<Option<(u64, u64)>> {
        Ok(self.0.read(py)?.price_band().map(|band| band.into_inner()))
    }

    /// When the next order expires.
    #[getter]
    fn next_expiry(&self, py: Python<'_>) -> PyResult<Option<u64>> {
        Ok(self.0.read(py)?.next_expiry())
    }

    /// The visible levels of one side, best first: all of them, or the first `levels`.
    #[pyo3(signature = (side, levels=None))]
    fn depth<'py>(
        &self,
        py: Python<'py>,
        side: Member<Side>,
        levels: Option<usize>,
    ) -> PyResult<Vec<Object<'py>>> {
        let make = |it: DepthLevel| DEPTH_LEVEL.make(py, (it.price, it.quantity, it.orders));
        self.0.read(py)?.depth(side.0).take(levels.unwrap_or(usize::MAX)).map(make).collect()
    }

    /// The visible lots at one price.
    fn quantity_at(&self, py: Python<'_>, side: Member<Side>, price: Amount) -> PyResult<u128> {
        Ok(self.0.read(py)?.visible_at(side.0, price.0))
    }

    /// One order, or None if it is not open.
    fn order<'py>(&self, py: Python<'py>, order_id: u64) -> PyResult<Option<Object<'py>>> {
        self.0.read(py)?.order(order_id).map(|open| open_order(py, open)).transpose()
    }

    /// Open orders: bids, asks, buy stops, then sell stops, each in order of priority.
    #[pyo3(signature = (*, owner=None, side=None))]
    fn orders<'py>(
        &self,
        py: Python<'py>,
        owner: Option<u64>,
        side: Option<Member<Side>>,
    ) -> PyResult<Vec<Object<'py>>> {
        self.0
            .read(py)?
            .orders()
            .filter(filter(owner, side))
            .map(|open| open_order(py, open))
            .collect()
    }

    /// What is ahead of an order at its price, or None if it is not open.
    fn queue_place<'py>(&self, py: Python<'py>, order_id: u64) -> PyResult<Option<Object<'py>>> {
        let place = self.0.read(py)?.queue_place(order_id);
        place.map(|it| QUEUE_PLACE.make(py, (it.orders_ahead, it.quantity_ahead))).transpose()
    }

    /// What a market order would get. Hidden lots count, and the price band does not.
    fn cost_to_fill<'py>(
        &self,
        py: Python<'py>,
        side: Member<Side>,
        quantity: u64,
    ) -> PyResult<Object<'py>> {
        let cost = self.0.read(py)?.cost_to_fill(side.0, quantity);
        COST.make(py, (cost.quantity, cost.cost, cost.worst_price))
    }

    /// What opening the book would trade, or None if it is not crossed.
    fn indicative<'py>(&self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        let Some(it) = self.0.read(py)?.indicative() else { return Ok(None) };
        let fields = (it.price, it.quantity, it.surplus, it.surplus_side.map(Member));
        UNCROSSING.make(py, fields).map(Some)
    }

    /// An independent copy.
    fn copy(&self, py: Python<'_>) -> PyResult<Self> {
        Ok(Self(GilCell::new(self.0.read(py)?.clone())))
    }

    fn __copy__(&self, py: Python<'_>) -> PyResult<Self> {
        self.copy(py)
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, py: Python<'_>, _memo: Object<'_>) -> PyResult<Self> {
        self.copy(py)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<Self>(), (), self.__getstate__(py)?).into_pyobject(py)
    }

    fn __getstate__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.0.read(py)?.snapshot()))
    }

    fn __setstate__(&self, py: Python<'_>, state: &[u8]) -> PyResult<()> {
        *self.0.write(py)? =
            Book::restore(state).map_err(|error| CrossbookError::new_err(error.to_string()))?;
        Ok(())
    }

    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.0.read(py)?.len())
    }

    fn __contains__(&self, order_id: Object<'_>) -> PyResult<bool> {
        let Ok(id) = order_id.extract() else { return Ok(false) };
        Ok(self.0.read(order_id.py())?.order(id).is_some())
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let book = self.0.read(py)?;
        let best = |side| match book.best(side) {
            Some(level) => format!("{} at {}", level.quantity, level.price),
            None => "none".to_owned(),
        };
        let (state, orders) = (book.state().code(), book.len());
        let (bid, ask) = (best(Side::Buy), best(Side::Sell));
        Ok(format!("<OrderBook {state}, orders: {orders}, bid: {bid}, ask: {ask}>"))
    }
}

fn cannot_cancel(refusal: Refusal) -> PyErr {
    CrossbookError::new_err(format!("{refusal}; set its state to cancel_only before you cancel"))
}

fn filter(owner: Option<u64>, side: Option<Member<Side>>) -> impl Fn(&OpenOrder) -> bool {
    move |OpenOrder { order, .. }| {
        owner.is_none_or(|it| order.options.owner == Some(it))
            && side.is_none_or(|it| order.side == it.0)
    }
}

fn open_order(py: Python<'_>, OpenOrder { order, visible }: OpenOrder) -> PyResult<Object<'_>> {
    let Order { id, side, price, quantity, time_in_force, options: it } = order;
    // PyO3 converts tuples of up to twelve items.
    let head = (id, Member(side), price, quantity, visible, Member(time_in_force), it.owner);
    let (mode, stop) = (Member(it.self_trade), it.stop_price);
    let tail = (mode, it.post_only, it.expires_at, it.display, stop, it.worst_price, it.spend_cap);
    let fields = head.into_pyobject(py)?.add(tail)?;
    OPEN_ORDER.make(py, fields.cast_into::<PyTuple>()?)
}
