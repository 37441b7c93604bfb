//! The exchange itself.

use std::collections::BTreeMap;

use crossbook_core::exchange::{
    self, Exchange, Id, IndexRow, Key, Pair, PairRef, Reason, asset_name,
};
use crossbook_core::wire::{classic, v1};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::commands::Commands;
use super::record::{Outcome, Record};
use super::{PanickedError, damaged, refused};

#[pyclass(module = "crossbook._core.exchange", frozen)]
pub struct Frozen(exchange::Frozen);

#[pymethods]
impl Frozen {
    fn encode(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.encode())
    }
}

#[pyclass(module = "crossbook._core.exchange")]
pub struct State(Exchange);

impl State {
    fn named(&self, name: &str) -> PyResult<&Pair> {
        self.0.pair(&PairRef::Name(asset_name(name))).map_err(refused)
    }

    fn identified(&self, pair_id: &str) -> PyResult<&Pair> {
        let id = Id::parse(pair_id.as_bytes()).ok_or(Reason::UnknownPair);
        id.and_then(|id| self.0.pair(&PairRef::Id(id))).map_err(refused)
    }

    fn order_number(&self, order_id: &str) -> Option<u64> {
        Id::parse(order_id.as_bytes())?.order_number(self.0.origin())
    }
}

#[pymethods]
impl State {
    #[new]
    fn new(origin: u64) -> Self {
        Self(Exchange::new(origin))
    }

    #[staticmethod]
    fn restore(py: Python<'_>, snapshot: &[u8]) -> PyResult<Self> {
        py.detach(|| Exchange::restore(snapshot)).map(Self).map_err(damaged)
    }

    #[getter]
    fn origin(&self) -> u64 {
        self.0.origin()
    }

    #[getter]
    fn sequence(&self) -> u64 {
        self.0.sequence()
    }

    #[getter]
    fn checksum(&self) -> u32 {
        self.0.checksum()
    }

    #[getter]
    fn open_order_count(&self) -> usize {
        self.0.open_order_count()
    }

    #[getter]
    fn stream_cursor(&self) -> (u64, u64) {
        self.0.stream_cursor()
    }

    #[getter]
    fn next_expiry_ns(&self) -> Option<u64> {
        self.0.next_expiry_ns()
    }

    #[getter]
    fn index_is_full(&mut self) -> bool {
        self.0.index().is_full()
    }

    fn apply(
        &mut self,
        commands: &mut Commands,
        now_ns: u64,
        receipts: Vec<PyBackedBytes>,
    ) -> PyResult<Outcome> {
        let receipts = receipts.iter().map(|data| exchange::Record::decode(data.to_vec()));
        let receipts = receipts.collect::<Result<_, _>>().map_err(damaged)?;
        self.0.apply(&mut commands.0, now_ns, receipts).map(Outcome).map_err(|fault| {
            if fault.set_aside {
                PanickedError::new_err(fault.to_string())
            } else {
                PyRuntimeError::new_err("expiry met a fault in the engine")
            }
        })
    }

    fn replay(&mut self, record: &Record) -> PyResult<()> {
        self.0.replay(&record.0).map_err(damaged)
    }

    fn freeze(&mut self) -> Frozen {
        Frozen(self.0.freeze())
    }

    fn take_index(&mut self) -> (Vec<IndexRow>, Vec<IndexRow>) {
        self.0.index().take()
    }

    fn postings(&mut self, key: &[u8]) -> Vec<u8> {
        Key::from_bytes(key).map_or_default(|key| self.0.index().postings(&key))
    }

    fn fills_key(&self, user: &str) -> Vec<u8> {
        Key::Fills(user.into()).bytes()
    }

    fn trades_key(&self, pair: &str) -> PyResult<Vec<u8>> {
        Ok(Key::Trades(self.named(pair)?.market.index).bytes())
    }

    fn closing_key(&self, order_id: &str) -> Option<(Vec<u8>, u64)> {
        self.order_number(order_id).map(|number| (Key::closing(number).bytes(), number))
    }

    #[pyo3(signature = (after=None, limit=None))]
    fn pairs(&self, after: Option<&str>, limit: Option<usize>) -> Vec<Vec<u8>> {
        let after = asset_name(after.unwrap_or_default());
        let pairs = self.0.pairs_by_name(&after).take(limit.unwrap_or(usize::MAX));
        pairs.map(|pair| v1::pair(&self.0, pair)).collect()
    }

    fn pair(&self, name: &str) -> PyResult<Vec<u8>> {
        Ok(v1::pair(&self.0, self.named(name)?))
    }

    #[pyo3(signature = (pair, levels=None))]
    fn depth(&self, pair: &str, levels: Option<usize>) -> PyResult<Vec<u8>> {
        Ok(v1::depth(&self.0, self.named(pair)?, levels.unwrap_or(usize::MAX)))
    }

    fn level_changes(&self, pair: &str, record: &Record) -> PyResult<Option<Vec<u8>>> {
        Ok(v1::level_changes(&self.0, self.named(pair)?, &record.0))
    }

    fn order(&self, order_id: &str) -> Option<Vec<u8>> {
        Some(v1::open_order(&self.0, self.0.order(Id::parse(order_id.as_bytes())?)?))
    }

    #[pyo3(signature = (user, pair=None, after=None, limit=None))]
    fn open_orders(
        &self,
        user: &str,
        pair: Option<&str>,
        after: Option<&str>,
        limit: Option<usize>,
    ) -> PyResult<Vec<Vec<u8>>> {
        let pair = pair.map(|name| self.named(name)).transpose()?.map(|pair| pair.market.index);
        let after = after.map_or(Some(0), |order_id| self.order_number(order_id));
        let not_ours = || refused(Reason::Malformed("`after` is not an id of this engine".into()));
        let orders = self.0.open_orders(
            user,
            pair,
            after.ok_or_else(not_ours)?,
            limit.unwrap_or(usize::MAX),
        );
        Ok(orders.into_iter().map(|order| v1::open_order(&self.0, order)).collect())
    }

    fn open_sums(&self, user: &str) -> BTreeMap<&str, String> {
        let sums = self.0.open_sums(user).into_iter();
        sums.map(|(asset, sum)| (asset, sum.normalized().to_plain_string())).collect()
    }

    fn classic_pairs(&self) -> Vec<u8> {
        classic::pairs(&self.0)
    }

    fn classic_pair(&self, base: &str, quote: &str) -> Option<Vec<u8>> {
        let market = &self.named(&format!("{base}-{quote}")).ok()?.market;
        (market.base == asset_name(base)).then(|| classic::pair(self.0.origin(), market))
    }

    fn classic_book(&self, pair_id: &str) -> PyResult<Vec<u8>> {
        Ok(classic::book(self.identified(pair_id)?))
    }

    fn classic_open_orders(&self, user: &str, pair_id: &str) -> PyResult<Vec<u8>> {
        Ok(classic::open_orders(&self.0, user, &self.identified(pair_id)?.market))
    }
}
