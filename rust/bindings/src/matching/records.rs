//! The named tuples that an `OrderBook` returns.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyTuple};

use super::PUBLIC_MODULE;

/// A `collections.namedtuple` class.
pub struct Record(PyOnceLock<Py<PyAny>>);

impl Record {
    /// An instance, from a Rust tuple of its fields.
    pub fn make<'py>(
        &self,
        py: Python<'py>,
        fields: impl IntoPyObject<'py, Target = PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        static NEW: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        // The class's own `__new__` is Python code, and several times slower.
        let new = || py.get_type::<PyTuple>().getattr(intern!(py, "__new__")).map(Bound::unbind);
        let class = self.0.get(py).expect("made when the module was imported");
        NEW.get_or_try_init(py, new)?.bind(py).call1((class, fields))
    }

    fn add(&self, module: &Bound<'_, PyModule>, [name, fields, doc]: [&str; 3]) -> PyResult<()> {
        let py = module.py();
        let place = [("module", PUBLIC_MODULE)].into_py_dict(py)?;
        let class =
            py.import("collections")?.call_method("namedtuple", (name, fields), Some(&place))?;
        class.setattr("__doc__", doc)?;
        module.add(name, self.0.get_or_init(py, || class.unbind()))
    }
}

macro_rules! records {
    ($($item:ident = $name:ident($fields:literal): $doc:literal,)*) => {
        $(pub static $item: Record = Record(PyOnceLock::new());)*

        pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $($item.add(module, [stringify!($name), $fields, $doc])?;)*
            Ok(())
        }
    };
}

records! {
    FILL = Fill("maker_id taker_id price quantity"):
        "A trade. In an auction the buyer is named as the taker.",
    CLOSED = Closed("order_id reason quantity"):
        "An order that ended with `quantity` lots untraded, and why.",
    STATE_CHANGE = StateChange("fills triggered closed"):
        "What a change of state set off. The fields are those of a `Report`.",
    DEPTH_LEVEL = DepthLevel("price quantity orders"):
        "The visible lots at one price, and how many orders they belong to.",
    OPEN_ORDER = OpenOrder("order_id side price quantity visible time_in_force owner self_trade \
                            post_only expires_at display stop_price worst_price spend_cap"):
        "A resting order or a parked stop. `quantity` is what is still open.",
    QUEUE_PLACE = QueuePlace("orders_ahead quantity_ahead"):
        "The orders ahead of one at its own price, and their visible lots.",
    COST = Cost("quantity cost worst_price"):
        "The lots that a market order would get, their cost, and the last price reached.",
    UNCROSSING = Uncrossing("price quantity surplus surplus_side"):
        "What an auction would trade now, and the lots at that price that would find no partner.",
}
